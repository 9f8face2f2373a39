import { kubectlTargets } from "../../needs/phrase.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import { Keep } from "../keep.ts";
import { optionReader, type Options } from "../shell/options.ts";
import { OPAQUE } from "../shell/values.ts";
import type { ObjectWait } from "../target.ts";
import { fieldReply, isFailureField, jsonReply, tableReply } from "./api-objects.ts";
import type { Call, Client, Probe } from "./client.ts";

const kubectlOptions = optionReader(
  `n|namespace= l|selector= for= timeout= request-timeout= all o|output= w|watch?
  no-headers? ignore-not-found? v=`,
  { shortEquals: true },
);

function waitsFor(operands: readonly string[], options: Options, tests: string[], call: Call): ObjectWait[] {
  if (call.stated("KUBERNETES_SERVICE_HOST") || call.stated("KUBERNETES_MASTER"))
    throw new Keep("it sets the API server's address, so it may ask another cluster");
  // In a pod, kubectl takes POD_NAMESPACE for its default namespace.
  const [namespace, selector] = [options.get("n") || call.stated("POD_NAMESPACE"), options.get("l")];
  const flags = [...(namespace ? [`--namespace=${namespace}`] : []), ...(selector ? [`--selector=${selector}`] : [])];
  return kubectlTargets(operands).map((target) => ({ check: "object", words: [target, ...flags], tests }));
}

function get(operands: readonly string[], options: Options, call: Call): Probe {
  const [only = "", ...more] = operands;
  // Listing a custom type fails until its CRD is served, and then succeeds with or without objects.
  if (
    more.length === 0 &&
    /^[a-z\d]+s\.(?!v\d)[-\w]+(\.[-\w]+)+$/.test(only) &&
    !isBuiltIn(only.replace(/^\w+\./, "")) &&
    !options.has("o")
  )
    return {
      targets: [{ check: "object", words: [`crd/${only}`], mustBeInInput: true }],
      up: { stdout: `${OPAQUE}\n` },
    };
  const targets = waitsFor(operands, options, ["--for=create"], call);
  const [wait] = targets;
  if (!wait || options.has("w")) throw new Keep("it watches objects for ever");
  // A list that is empty is no error, so only what kubectl prints can end such a loop.
  const down = { status: wait.words[0]?.includes("/") && !options.has("ignore-not-found") ? 1 : 0 };
  const [, format = "", path = ""] = /^([^=]*)=?(.*)$/s.exec(options.get("o") ?? "") ?? [];
  if (format === "jsonpath" && isFailureField(wait, path))
    return { targets: [], up: { stdout: call.instead !== "Failed" ? "" : path.includes("conditions") ? "True" : "1" } };
  const showsState = call.instead !== undefined && /\.(phase|state|type)\W*$/.test(path);
  wait.field = path;
  const reply =
    format === "jsonpath"
      ? fieldReply(wait, path)
      : format === "json"
        ? jsonReply(wait)
        : /^(name|wide|)$/.test(format)
          ? tableReply(wait)
          : {};
  return {
    targets,
    up: { stdout: `${call.reply(targets.length === 1 ? reply : {})}\n` },
    down: showsState ? { stdout: call.instead, status: 0 } : down,
  };
}

function waitFor(operands: readonly string[], options: Options, call: Call): Probe {
  const tests = options.all("for");
  if (tests.length > 1) throw new Keep("it has several --for, of which some versions of kubectl test only the last");
  const targets = waitsFor(
    operands,
    options,
    tests.map((test) => `--for=${test}`),
    call,
  );
  // An address among a Service's Endpoints is what `service/NAME` asks for.
  const path = /^jsonpath=(\{\.subsets.*\})$/.exec(tests.join(" "))?.[1];
  if (path) for (const target of targets) fieldReply(target, path).present?.();
  const isReached = call.instead !== undefined && new RegExp(`=${call.instead}(=true)?$`, "i").test(tests.join());
  return { targets, retries: true, down: { status: Number(!isReached) } };
}

export const kubectl: Client = (args, call) => {
  if (!args.some((arg) => /^(wait|get|status)$/.test(arg))) throw notAWait();
  const options = kubectlOptions(args);
  const [verb, ...operands] = options.operands;
  if (verb === "get") return get(operands, options, call);
  if (verb === "wait") return waitFor(operands, options, call);
  if (verb !== "rollout" || operands[0] !== "status") throw notAWait();
  const up = { stdout: "successfully rolled out\n" };
  return {
    targets: waitsFor(operands.slice(1), options, ["--for=rollout"], call),
    retries: options.get("w") !== "false",
    up,
  };
};

function notAWait(): Keep {
  return new Keep("it runs kubectl for more than wait, get or rollout status");
}

const waitForOptions = optionReader("n|namespace= l|selector=", { shortEquals: true });
/** k8s-wait-for's kinds. `-we` also takes a failure, and `-wr` asks for one success among failures. */
const KINDS = new Map([
  ["job", []],
  ["job-wr", []],
  ["job-we", ["--for=finished"]],
  ["pod", []],
  ["pod-wr", ["--min=1"]],
  ["service", []],
]);

export const k8sWaitFor: Client = (args, call) => {
  // The script passes its second argument to kubectl whole, and splits those after it at spaces.
  const options = waitForOptions(args.flatMap((arg, index) => (index < 2 ? arg : arg.split(/\s+/).filter(Boolean))));
  const [kind = "", ...names] = options.operands;
  const tests = KINDS.get(kind);
  if (!tests) throw new Keep("it waits in a way that a need cannot say");
  const targets = waitsFor(
    [kind.replace(/-.*/, ""), ...names],
    options,
    kind === "pod-wr" && names.length > 0 ? [] : tests,
    call,
  );
  const manner = { everyPod: kind === "service", acceptsCompleted: kind.startsWith("pod") };
  return { targets: targets.map((target) => ({ ...target, ...manner })), retries: true };
};
