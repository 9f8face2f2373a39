// Our own commands, and kubernetes-entrypoint.
import { isAddress } from "../../needs/address.ts";
import { parseArguments } from "../../needs/arguments.ts";
import type { Need } from "../../needs/need.ts";
import { formatSelector, fromLabels } from "../../needs/selector.ts";
import { splitPhrases } from "../../needs/words.ts";
import { UsageError } from "../../util/errors.ts";
import { readSettings, type Dependency, type Settings } from "../../manifests/entrypoint-settings.ts";
import { Keep } from "../keep.ts";
import { optionReader } from "../shell/options.ts";
import { isKnown } from "../shell/values.ts";
import type { Target } from "../target.ts";
import type { Call, Client } from "./client.ts";
import { pageAt } from "./health.ts";

const NEED_FLAGS = ["selector", "for", "min", "priority-class", "optional", "same-node", "all"];
const waitOptions = optionReader(
  "n|namespace= selector|l= for= min= priority-class= optional same-node all timeout= o|output=",
);

function targetOf(need: Need, namespace: string | undefined): Target {
  if (isAddress(need)) {
    const port = String(need.port);
    return need.kind === "tcp" ? { check: "port", host: need.host, port } : { ...pageAt(need.text), port };
  }
  const inherited = namespace && need.kind === "object" && !need.namespace ? [`--namespace=${namespace}`] : [];
  return { check: "object", words: [...(splitPhrases(need.text)[0]?.words ?? []), ...inherited] };
}

export const kubeneeds: Client = ([verb, ...args], call) => {
  if (verb === "entrypoint") return entrypoint(args, call);
  if (verb !== "wait" && verb !== "check") throw new Keep("it runs kubeneeds for more than wait or check");
  const dashes = args.includes("--") ? args.indexOf("--") : args.length;
  const options = waitOptions(args.slice(0, dashes));
  const flags = NEED_FLAGS.flatMap((flag) =>
    options.all(flag).map((value) => (value ? `--${flag}=${value}` : `--${flag}`)),
  );
  const { needs, errors } = parseArguments(options.operands, flags);
  if (errors.length > 0) throw new Keep("its needs cannot be read from the input");
  return {
    targets: needs.map((need) => targetOf(need, options.get("n"))),
    retries: verb === "wait",
    then: args.slice(dashes + 1),
  };
};

function settingsOf(call: Call): Settings {
  const names = call.variableNames().filter((name) => /^(DEPENDENCY_|NAMESPACE$|COMMAND$)/.test(name));
  const hidden = [...names, "DEPENDENCY_SERVICE"].find((name) => !isKnown(call.variable(name) ?? ""));
  if (hidden) throw new Keep(`its ${hidden} is not in the input`);
  try {
    const settings = readSettings({
      ...Object.fromEntries(names.map((name) => [name, call.variable(name)])),
      POD_NAME: "pod",
    });
    if (settings.warnings[0]) throw new Keep(settings.warnings[0]);
    return settings;
  } catch (error) {
    throw error instanceof UsageError ? new Keep(error.message) : error;
  }
}

function wordsOf(dependency: Dependency): string[] {
  if (!("namespace" in dependency))
    throw new Keep(`its DEPENDENCY_${dependency.type.toUpperCase()} is about its own pod, which a need cannot be`);
  if (dependency.type === "daemonset")
    throw new Keep("it waits for a DaemonSet's pod only on nodes that have one, which a need cannot say");
  const namespace = `--namespace=${dependency.namespace}`;
  if (dependency.type === "custom") {
    const { apiVersion, kind, name, fields, conditions } = dependency;
    const tests = [
      ...(fields ?? []).map(({ key, value }) => `--for=jsonpath={.${key}}=${value}`),
      ...(conditions ?? []).map(({ type, status }) => `--for=condition=${type}=${status ?? "True"}`),
    ];
    const type = [kind, ...apiVersion.split("/").slice(0, -1)].join(".");
    return [`${type}/${name}`, namespace, ...(tests.length > 0 ? tests : ["--for=create"])];
  }
  if ("name" in dependency && dependency.name) return [`${dependency.type}/${dependency.name}`, namespace];
  const selector = `--selector=${formatSelector(fromLabels("labels" in dependency ? dependency.labels : {}))}`;
  if (dependency.type !== "pod") return ["jobs", namespace, selector];
  return ["pods", namespace, selector, "--min=1", ...(dependency.sameNode ? ["--same-node"] : [])];
}

export const entrypoint: Client = (_, call) => {
  const { dependencies, command } = settingsOf(call);
  return {
    targets: dependencies.map((each) => ({ check: "object", words: wordsOf(each) })),
    retries: true,
    then: command,
  };
};
