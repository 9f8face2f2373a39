import type { Need } from "../needs/need.ts";
import { at, listAt } from "../readiness/fields.ts";
import { cached } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { deadlocksAmong, leadsInto, waitedFor } from "./deadlocks.ts";
import { Environment, scalar } from "./environment.ts";
import { resolveHost } from "./hosts.ts";
import { nameOf, podSpecOf, type Input } from "./input.ts";
import { mentionsIn, type Mention } from "./mentions.ts";
import { mountedFiles } from "./mounts.ts";
import type { Draft } from "./proposals.ts";
import { serviceNeed } from "./site.ts";

export interface Suggestion {
  need: string;
  /** Where the Service was first seen. It never holds the value. */
  from: string;
  /** With the other suggestions, it would close a cycle. */
  cycle?: true;
}

interface Setting {
  key: string;
  text: string;
  from: string;
}

/** The input's Services that each workload's settings name. */
export function suggest(drafts: ReadonlyMap<Item, Draft>, input: Input): Map<Item, Suggestion[]> {
  const names = new Set(input.bundle.items.filter(({ kind }) => kind === "Service").map(({ name }) => name));
  const known = new Map<string, Map<string, Mention[]>>();
  const mentions = ({ key, text }: Setting) =>
    cached(
      cached(known, key, () => new Map()),
      text,
      () => [...mentionsIn(text, key, (label) => names.has(label))],
    );

  const found = new Map<Item, Map<Item, { need: Need; located: Need; from: string }>>();
  for (const workload of [...drafts.keys()].filter((item) => item.workload)) {
    const services = cached(found, workload, () => new Map());
    for (const setting of settingsOf(workload, input)) {
      for (const mention of mentions(setting)) {
        const host = resolveHost(mention.host, workload, input);
        if (host.kind !== "service" || !host.service || services.has(host.service) || !isAddress(mention, host.service))
          continue;
        const located = serviceNeed(host.name, host.service.namespace, workload);
        if (input.bundle.runners(located, workload.namespace).some((runners) => runners.includes(workload))) continue;
        services.set(host.service, {
          need: serviceNeed(host.name, host.namespace, workload),
          located,
          from: printable(setting.from),
        });
      }
    }
  }

  const suggested = (item: Item) => [...(found.get(item)?.values() ?? [])];
  const waits = (item: Item) => [
    ...waitedFor(item, drafts.get(item), input),
    ...suggested(item).map(({ located }) => located),
  ];
  const groups = deadlocksAmong(found.keys(), waits, input).groups.map((members) => new Set(members));
  const groupOf = new Map(groups.flatMap((group) => [...group].map((item) => [item, group] as const)));
  return new Map(
    [...found.keys()].map((item) => [
      item,
      suggested(item).map(({ need, located, from }) => {
        const group = groupOf.get(item);
        return {
          need: need.text,
          from,
          ...(group && leadsInto(group, located, item, input) && { cycle: true as const }),
        };
      }),
    ]),
  );
}

function isAddress({ host, port, certain, whole }: Mention, { object, namespace }: Item): boolean {
  if (certain || host.includes(".svc")) return true;
  const ports = listAt(object.spec, "ports").flatMap((each) => [at(each, "port"), at(each, "targetPort")].map(scalar));
  // A small number is more likely an image's tag.
  if (port !== undefined) return Number(port) >= 80 || ports.includes(port);
  // `redis.conf` is a file, and `redis` alone may be a kind of cache. `orders-db` is neither.
  return whole && (host.includes(".") ? host.endsWith(`.${namespace}`) : /-|.(service|svc)$/.test(host));
}

function* settingsOf(workload: Item, input: Input): Generator<Setting> {
  const spec = podSpecOf(workload);
  for (const container of [...listAt(spec, "containers"), ...listAt(spec, "initContainers")]) {
    const environment = new Environment(container, workload, input);
    const of = `of container ${nameOf(container)}`;
    for (const [key, { value, configMap }] of environment.variables)
      yield { key, text: value, from: `env ${key} ${of}${configMap ? `, from configmap/${configMap}` : ""}` };
    for (const field of ["command", "args"]) {
      const words = listAt(container, field).map((word) => environment.expand(scalar(word)));
      for (const [index, word] of words.entries()) {
        const [, flag, value] = /^(--?[\w.-]+)=(.*)$/s.exec(word) ?? [];
        const previous = /^--?[\w.-]+$/.exec(words[index - 1] ?? "")?.[0];
        // A word with no flag may be a subcommand. Under the key `name`, it counts only if it looks like an address.
        yield { key: flag ?? previous ?? "name", text: value ?? word, from: `${field} ${of}` };
      }
    }
    const files = listAt(container, "volumeMounts").flatMap((mount) => mountedFiles(mount, workload, input));
    for (const { configMap, key, text } of files) yield { key, text, from: `key ${key} of configmap/${configMap}` };
  }
}
