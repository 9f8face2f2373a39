import { kubectlTargets } from "../../needs/phrase.ts";
import { Keep } from "../keep.ts";
import { optionReader, type Options } from "../shell/options.ts";
import type { ObjectWait } from "../target.ts";
import { fieldReply, isFailureField, jsonReply, tableReply } from "./api-objects.ts";
import type { Call, Client, Probe } from "./client.ts";

const kubectlOptions = optionReader(`n|namespace= l|selector= for= timeout= request-timeout= all o|output= w|watch?
  no-headers? ignore-not-found? v=`);

function waitsFor(operands: readonly string[], options: Options, tests: string[]): ObjectWait[] {
  const flags = [
    ...options
      .all("n")
      .slice(-1)
      .map((name) => `--namespace=${name}`),
    ...options
      .all("l")
      .slice(-1)
      .map((terms) => `--selector=${terms}`),
  ];
  return kubectlTargets(operands).map((target) => ({ check: "object", words: [target, ...flags], tests }));
}

function get(operands: readonly string[], options: Options, call: Call): Probe {
  const targets = waitsFor(operands, options, ["--for=create"]);
  const [wait] = targets;
  if (!wait || options.has("w")) throw new Keep("it watches objects for ever");
  // A list that is empty is no error, so only what kubectl prints can end such a loop.
  const down = { status: wait.words[0]?.includes("/") && !options.has("ignore-not-found") ? 1 : 0 };
  const [, format = "", path = ""] = /^([^=]*)=?(.*)$/s.exec(options.get("o") ?? "") ?? [];
  if (format === "jsonpath" && isFailureField(wait, path)) return { targets: [] };
  wait.field = path;
  const reply =
    format === "jsonpath"
      ? fieldReply(wait, path)
      : format === "json"
        ? jsonReply(wait)
        : /^(name|wide|)$/.test(format)
          ? tableReply(wait)
          : {};
  return { targets, up: { stdout: `${call.reply(targets.length === 1 ? reply : {})}\n` }, down };
}

function waitFor(operands: readonly string[], options: Options): Probe {
  const tests = options.all("for");
  const targets = waitsFor(
    operands,
    options,
    tests.map((test) => `--for=${test}`),
  );
  // An address among a Service's Endpoints is what `service/NAME` asks for.
  const path = /^jsonpath=(\{\.subsets.*\})$/.exec(tests.join(" "))?.[1];
  if (path) for (const target of targets) fieldReply(target, path).present?.();
  return { targets, retries: true };
}

export const kubectl: Client = (args, call) => {
  if (!args.some((arg) => /^(wait|get|status)$/.test(arg))) throw notAWait();
  const options = kubectlOptions(args);
  const [verb, ...operands] = options.operands;
  if (verb === "get") return get(operands, options, call);
  if (verb === "wait") return waitFor(operands, options);
  if (verb !== "rollout" || operands[0] !== "status") throw notAWait();
  const up = { stdout: "successfully rolled out\n" };
  return {
    targets: waitsFor(operands.slice(1), options, ["--for=rollout"]),
    retries: options.get("w") !== "false",
    up,
  };
};

function notAWait(): Keep {
  return new Keep("it runs kubectl for more than wait, get or rollout status");
}

const waitForOptions = optionReader("n|namespace= l|selector=");
/** k8s-wait-for's kinds. `-we` also takes a failure, and `-wr` asks for one success among failures. */
const KINDS = new Map([
  ["job", []],
  ["job-wr", []],
  ["job-we", ["--for=finished"]],
  ["pod", []],
  ["pod-wr", ["--min=1"]],
  ["service", []],
]);

export const k8sWaitFor: Client = (args) => {
  const options = waitForOptions(args.flatMap((arg) => (/^-[ln] /.test(arg) ? arg.split(/ +/) : arg)));
  const [kind = "", ...names] = options.operands;
  const tests = KINDS.get(kind);
  if (!tests) throw new Keep("it waits in a way that a need cannot say");
  const targets = waitsFor(
    [kind.replace(/-.*/, ""), ...names],
    options,
    kind === "pod-wr" && names.length > 0 ? [] : tests,
  );
  return { targets: targets.map((target) => ({ ...target, everyPod: kind === "service" })), retries: true };
};
