// What a script learns by reading an object from the API server, and the need that asks the same.
import type { Match, Reply } from "../shell/values.ts";
import type { ObjectWait } from "../target.ts";
import type { Call } from "./client.ts";

/** Values that a script looks for in order to go on waiting, or to give up. */
const NOT_READY = /^(false|0|null|<none>|pending|failed|error|unknown|crashloopbackoff)$/i;
const JOB_DONE = /^\.status\.(succeeded|completionTime|conditions\[\?\(@\.type=="Complete"\)\]\.status)$/;
const JOB_FAILED = /^\.status\.(failed|conditions\[\?\(@\.type=="Failed"\)\]\.status)$/;
const ADDRESSES = /^\.subsets(\[[0*]?\]\.addresses(\[[0*]?\](\.ip)?)?)$/;
const CONDITION = /^\.status\.conditions\[\?\(@\.type=="([\w./-]+)"\)\]\.status$/;
const ALL_CONTAINERS_READY = /^\.status\.containerStatuses\[[0*]\]\.ready$/;
/** A field that holds one word or number, so that a script which finds its value in the field has found all of it. */
const STATE = /^\.status\b.*\.(status|state|phase|health|ready|type|succeeded|\w*[rR]eplicas)$/;

const isJob = ({ words }: ObjectWait) => /^jobs?(\.|\/|$)/i.test(words[0] ?? "");

/** Whether this field only tells a script that the Job has failed. A need notices that too. */
export function isFailureField(wait: ObjectWait, path: string): boolean {
  return isJob(wait) && JOB_FAILED.test(normalised(path));
}

function normalised(path: string): string {
  return path
    .replaceAll("'", '"')
    .replace(/\s/g, "")
    .replace(/^\{(.*)\}$/, "$1");
}

/** Whether `FIELD=VALUE` is met when the script's comparison is. A need has no test for a part of a field. */
function isWholeValue(path: string, value: string, match: Match): boolean {
  if (match !== "part") return match === "whole";
  // A phase is capitalised. A word in lower case is out of a sentence, such as "Cluster in healthy state".
  return value === "true" || (STATE.test(path) && !(path.endsWith(".phase") && /^[a-z]/.test(value)));
}

/** The reply for one field. Comparing it sets `wait.tests`, so a script that ignores it waits only for the object. */
export function fieldReply(wait: ObjectWait, typed: string): Reply {
  const [, items, path = ""] = /^(\.items\[[0*]?\]|\.(?=\.))?(.*)$/s.exec(normalised(typed)) ?? [];
  const initialTests = wait.tests;
  const require = (...tests: string[]) => {
    const all = [...tests, ...(items === ".items[0]" ? ["--min=1"] : [])];
    if (wait.tests !== initialTests && wait.tests?.join() !== all.join()) return undefined;
    wait.tests = all;
    return true;
  };
  const present = () => {
    if (isJob(wait) && JOB_DONE.test(path) && !CONDITION.test(path)) return require();
    if (path === ".metadata.name") return require("--for=create");
    if (!/^(ep|endpoints?)\//.test(wait.words[0] ?? "")) return require(`--for=jsonpath={${path}}`);
    if (!ADDRESSES.test(path)) return undefined;
    wait.words = [`service/${wait.words[0]?.split("/")[1]}`, ...wait.words.slice(1)];
    return require();
  };
  const is = (text: string, match: Match = "whole") => {
    const value = text.replace(/^\^|\$$/g, "");
    wait.excludesValue ||= NOT_READY.test(value) && !/^(0|null|<none>)$/.test(value);
    if (NOT_READY.test(value)) {
      wait.unreadyValue = value;
      return value === "0" ? (present() ? false : undefined) : false;
    }
    if (!/^[\w.-]+$/.test(value)) return undefined;
    if (isJob(wait) && ((JOB_DONE.test(path) && /^(1|true)$/i.test(value)) || value === "Complete")) return require();
    const condition = ALL_CONTAINERS_READY.test(path) ? "Ready" : CONDITION.exec(path)?.[1];
    if (condition) return /^true$/i.test(value) ? require(`--for=condition=${condition}`) : undefined;
    if (path.includes("*") || !isWholeValue(path, value, match)) return undefined;
    return require(`--for=jsonpath={${path}}=${value}`);
  };
  const atLeast = (count: number) =>
    /\*|\.\.|\?/.test(path) || items ? undefined : require(`--for=jsonpath={${path}}>=${count}`);
  return { present, is, atLeast, select: (filter) => (filter === "length" ? { present } : undefined) };
}

/** The reply for a whole object as JSON, from which `jq` takes a field. */
export function jsonReply(wait: ObjectWait): Reply {
  return {
    select(filter) {
      const [, path = "", counted] = /^(\.[\w.[\]]+?)\??(?: *\/\/ *(?:0|empty))?( *\| *length)?$/.exec(filter) ?? [];
      if (!path) return undefined;
      const reply = fieldReply(wait, path);
      return counted ? reply.select?.("length") : reply;
    },
  };
}

/** The reply for kubectl's table, in which scripts look for a status. */
export function tableReply(wait: ObjectWait): Reply {
  const isPod = /^(po|pods?)(\/|$)/.test(wait.words[0] ?? "");
  const any = wait.words[0]?.includes("/") ? "" : ".items[0]";
  return {
    present: fieldReply(wait, ".metadata.name").present,
    is(text) {
      if (isJob(wait) && /^(1\/1|Complete)$/.test(text)) return fieldReply(wait, `${any}.status.succeeded`).is?.("1");
      if (isPod && text === "Running") return fieldReply(wait, `${any}.status.phase`).is?.(text);
      if (isPod && /^(\d)\/\1$/.test(text))
        return fieldReply(wait, `${any}.status.containerStatuses[*].ready`).is?.("true");
      return undefined;
    },
  };
}

const API_URL =
  /^https:\/\/kubernetes(?:\.default[\w.]*)?(?::[^/]*)?\/(?:api\/v1|apis\/(?:apps|batch)\/v1)\/namespaces\/([-\w]+)\/([a-z]+)\/([-\w.]+?)(?:\/status)?$/;

/** A GET of one object with curl or wget. Its exit status says nothing certain, so the script must read a field. */
export function apiRequest(url: string, call: Call): { target: ObjectWait; body: string } | undefined {
  const [, namespace, type, name] = API_URL.exec(url) ?? [];
  if (!namespace) return undefined;
  const target: ObjectWait = {
    check: "object",
    words: [`${type}/${name}`, `--namespace=${namespace}`],
    tests: ["--for=create"],
  };
  return { target, body: call.reply(jsonReply(target)) };
}
