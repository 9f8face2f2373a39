import { withText } from "../needs/format.ts";
import type { Need } from "../needs/need.ts";
import { readPhrase } from "../needs/phrase.ts";
import { allowEntryFor } from "../engine/probes/allow-list.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { groupBy } from "../util/maps.ts";
import { quoted } from "../util/text.ts";
import { resolveHost, type ServiceHost } from "./hosts.ts";
import { podSpecOf } from "./input.ts";
import { checkRendered, Keep } from "./keep.ts";
import { checkLogins } from "./logins.ts";
import { outsideNeed } from "./outside.ts";
import type { NewProbe } from "./probes.ts";
import { checkObject, checkService } from "./providers.ts";
import { isKnown } from "./shell/values.ts";
import { serviceNeed, type Site } from "./site.ts";
import type { Address, ObjectWait, Target } from "./target.ts";

export interface Replacement {
  need: Need;
  /** The need as the input would meet it. It differs when an object's namespace is only assumed. */
  located: Need;
  /** What `probes.allow` must list. */
  allow: string[];
  /** Without these, the need would be met before the provider answers. */
  probes?: NewProbe[];
}

/** The needs that say what a container's checks say. Throws a Keep if they would say less, or could never be met. */
export function replacementsFor(targets: readonly Target[], site: Site): Replacement[] {
  const all = targets.flatMap((target) =>
    target.check === "object" ? forObject(target, site) : forAddress(target, targets, site),
  );
  if (all.length === 1) return all;
  const subject = (need: Need) =>
    need.kind === "object" ? withText({ ...need, tests: [], min: undefined }).text : need.text;
  const onlyExists = (need: Need) =>
    need.kind === "object" && need.tests.length === 1 && need.tests[0]?.kind === "create";
  const isGone = (need: Need) => need.kind === "object" && need.tests.some(({ kind }) => kind === "delete");
  const gone = new Set(all.filter(({ need }) => isGone(need)).map(({ need }) => subject(need)));
  const back = all.find(({ need }) => !isGone(need) && gone.has(subject(need)));
  if (back)
    throw new Keep(`it waits for ${subject(back.need)} both to go and to be there, and needs must all be met at once`);
  const stricter = new Set(all.filter(({ need }) => !onlyExists(need)).map(({ need }) => subject(need)));
  const needed = all.filter(({ need }) => !onlyExists(need) || !stricter.has(subject(need)));
  return [...groupBy(needed, ({ need }) => need.text).values()].map((same) =>
    same.reduce((first, other) => ({ ...first, probes: [...(first.probes ?? []), ...(other.probes ?? [])] })),
  );
}

/** What a container that stays is known to wait for. It can still be part of a deadlock. */
export function knownNeeds(targets: readonly Target[], site: Site): Need[] {
  return targets.flatMap((target) => {
    if (target.check === "dns") return [];
    if (target.check !== "object") {
      const host = resolveHost(target.host, site.workload, site.input);
      return host.kind === "service" && host.service
        ? serviceNeed(host.name, host.service.namespace, site.workload)
        : [];
    }
    try {
      return readObjectWait(target, site);
    } catch (thrown) {
      if (thrown instanceof Keep) return [];
      throw thrown;
    }
  });
}

function readObjectWait({ words, tests = [] }: ObjectWait, { workload, input }: Site): Need[] {
  if (!isKnown([...words, ...tests].join(""))) throw new Keep("the name of what it waits for is not in the input");
  try {
    return readPhrase([...words, ...tests], "stored").map((need) => {
      if (need.kind !== "object") return need;
      const known = input.bundle.types.resolve(need.type);
      const isBuiltIn = known !== undefined && /^(\w*|apiextensions\.k8s\.io)$/.test(known.group);
      const type = isBuiltIn ? (known.spellings[need.name === undefined ? 1 : 0] ?? need.type) : need.type;
      const home =
        need.namespace === workload.namespace || (known && !input.bundle.types.isNamespaced(known.group, known.kind));
      return withText({ ...need, type, namespace: home ? undefined : need.namespace });
    });
  } catch (error) {
    throw error instanceof SyntaxError ? new Keep(`a need cannot say what it waits for (${error.message})`) : error;
  }
}

function forObject(wait: ObjectWait, site: Site): Replacement[] {
  return readObjectWait(wait, site).map((need) => {
    const tests = need.kind === "object" ? need.tests : [];
    if (
      wait.excludesValue &&
      tests.some((test) => test.kind === "create" || (test.kind === "jsonpath" && test.value === undefined))
    )
      throw new Keep("it waits for a field to differ from a value, which adopt does not convert");
    if (
      need.kind === "object" &&
      /^secrets?$/.test(need.type) &&
      tests.some(({ text }) => /^jsonpath=\{(?!\.metadata)/.test(text))
    )
      throw new Keep("it waits for the data of a Secret, which the gate does not read");
    checkObject(wait, need, site);
    return { need, located: need, allow: [] };
  });
}

function forAddress(address: Address, all: readonly Target[], site: Site): Replacement[] {
  const { workload, input } = site;
  checkRendered(address.host, address.port ?? "");
  if (!isKnown(address.host))
    throw new Keep("its host comes from a Secret, or from something else that is not in the input");
  // With its variable unset, `nc -z $HOST 5432` takes the port for the host.
  if (/^\d*$/.test(address.host)) throw new Keep("it names no host that is in the input");
  const name = () => quoted(address.host);
  if (address.check !== "dns") checkPort(address);
  const spec = podSpecOf(workload);
  const aliased = listAt(spec, "hostAliases").some((alias) => listAt(alias, "hostnames").includes(address.host));
  const host = resolveHost(address.host, workload, input);
  if (host.kind === "local" || aliased) throw new Keep(`${name()} is an address that only the pod itself can check`);
  if (host.kind === "unclear")
    throw new Keep(`it is unclear whether ${name()} is a Service; write it as NAME.NAMESPACE.svc`);
  if (host.kind !== "service") {
    checkLogins(address.logins ?? [], [], input);
    const need = outsideNeed(address, all, site.external);
    return need ? [{ need, located: need, allow: [allowEntryFor(need)] }] : [];
  }

  if (host.name === "kubernetes" || /^(kube-dns|coredns)$/.test(host.name))
    throw new Keep("it checks the pod's own network, which a need cannot");
  if (
    !host.service &&
    !address.host.includes(".") &&
    (at(spec, "dnsConfig", "searches") || /^(None|Default)$/.test(textAt(spec, "dnsPolicy")))
  )
    throw new Keep(`the pod has DNS settings of its own, so ${name()} may not be a Service`);
  if (host.pod !== undefined && !host.pod.endsWith("-0"))
    throw new Keep(`it waits for the pod ${host.pod}, and service/${host.name} would be met by any other`);
  const need = serviceNeed(host.name, host.namespace, workload);
  const { namespace } = host.service ?? host;
  const located = namespace === host.namespace ? need : serviceNeed(host.name, namespace, workload);
  if (textAt(host.service?.object.spec, "type") === "ExternalName")
    return [{ need, located, allow: externalName(address, host, site) }];
  return [{ need, located, allow: [], probes: checkService(address, host, located, site) }];
}

/** A client with no port to connect to fails for ever, where a need on its host would be met. */
function checkPort({ host, port }: Address): void {
  if (!port) throw new Keep(`it gives no port for ${quoted(host)}`);
  if (isKnown(port) && !(/^\d+$/.test(port) && Number(port) >= 1 && Number(port) <= 65_535))
    throw new Keep(`it gives ${quoted(port)} as the port of ${quoted(host)}, which is no port number`);
}

function externalName(
  { check, port, logins = [] }: Address,
  { service, name }: ServiceHost,
  { external, input }: Site,
): string[] {
  checkLogins(logins, [], input);
  const ports = listAt(service?.object.spec, "ports").map((port) => Number(at(port, "port")));
  if (check === "http" || ports.length === 0)
    throw new Keep(`service/${name} is an ExternalName Service, so the need would check less`);
  // The need probes every port that the Service lists, and no other.
  if (check === "dns" || ports.some((each) => String(each) !== port))
    throw new Keep(`service/${name} is an ExternalName Service, whose ports are not just the one that it checks`);
  if (!external) throw new Keep(`service/${name} is an ExternalName Service; --external converts this`);
  return ports.map((port) => allowEntryFor({ host: textAt(service?.object.spec, "externalName"), port }));
}
