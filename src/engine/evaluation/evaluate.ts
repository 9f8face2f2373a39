import { SHARED_WITH } from "../../api/keys.ts";
import { NAMESPACES, NEED_SETS, PODS, sameType, SECRETS } from "../../api/resource.ts";
import { type Finding, outcomeOfSet } from "../../core/binding/finding.ts";
import { type Access, accessAbroad } from "../../core/declarations/access.ts";
import type { Need, ObjectNeed } from "../../needs/need.ts";
import { looksPastMetadata } from "../../needs/secrets.ts";
import { failed, unknown } from "../../readiness/verdict.ts";
import { addressOutcome } from "./addresses.ts";
import type { Context } from "./context.ts";
import { background, podsBehindApi } from "./links.ts";
import { evaluateObjects } from "./objects.ts";
import type { Outcome, Reader } from "./reader.ts";

/** The state of a need. What the asker may not see is left out here, so nothing later can let it slip. */
export function evaluate(need: Need, reader: Reader, context: Context): Finding {
  const report = need.kind === "needset" ? undefined : context.reported?.(need);
  if (!report) return evaluateNeed(need, reader, context);
  const reported: Finding = { need, state: report.state, reason: report.reason, fromGate: true };
  let probed = false;
  const dial = (): Outcome => {
    probed = true;
    return reported;
  };
  const finding = evaluateNeed(need, { ...reader, dial }, context);
  return probed ? reported : finding;
}

function evaluateNeed(need: Need, reader: Reader, context: Context): Finding {
  switch (need.kind) {
    case "object":
      return { need, ...evaluateObject(need, reader, context) };
    case "apiversion":
      return { need, ...clusterWide(evaluateApi(need, reader), context) };
    case "needset":
      return { need, ...clusterWide(evaluateSet(need, reader, context), context) };
    case "tcp":
    case "http":
      return { need, ...addressOutcome(need, reader) };
  }
}

function clusterWide(outcome: Outcome, { trust }: Context): Outcome {
  return trust === "caller" ? outcome : { ...outcome, detail: undefined };
}

function evaluateObject(need: ObjectNeed, reader: Reader, context: Context): Outcome {
  const { value: served, problem } = reader.types((known) => known.resolve(need.type).resource !== undefined);
  if (problem) return clusterWide(problem, context);
  const resolution = served.resolve(need.type);
  if (!resolution.resource) {
    const bare = resolution.state === "missing" && need.text === need.type && !need.type.includes(".");
    const hint = bare ? `; for an object of that name, write TYPE/${need.type}` : "";
    return { state: resolution.state, reason: resolution.reason + hint };
  }
  const type = resolution.resource;

  if ((need.sameNode || need.priorityClasses) && !sameType(type, PODS))
    return unknown("--same-node and --priority-class select pods only");
  if (need.sameNode && !context.node) return unknown("--same-node needs the dependent's node, which is not known");
  if (need.sameImage && !context.images?.length)
    return unknown("--same-image needs the dependent's images, which are not known");
  if (sameType(type, SECRETS) && context.secrets === false)
    return unknown("the gate may not look at Secrets; set the chart value secrets.enabled");
  const withData = sameType(type, SECRETS) && need.tests.some(looksPastMetadata);
  if (withData && !context.secretData)
    return unknown("only a Secret's metadata is read; check and wait can test its keys");

  const namespace = type.namespaced ? (need.namespace ?? context.namespace) : undefined;
  if (namespace === "")
    return failed("a cluster-scoped object has no namespace to look in; add -n NAMESPACE to the need");
  const access = accessTo(namespace, reader, context);
  if (typeof access === "object") return clusterWide(access, context);
  const share = `annotate Namespace ${namespace} with ${SHARED_WITH}: ${context.namespace || '"*"'}`;
  if (access === "none") return unknown(`its namespace is not shared with this one; ${share}`);
  // A tenant could learn a field of an object outside its namespace by trying values or bounds until the need is met.
  if (access === "state" && context.trust === "annotation" && need.tests.some(({ kind }) => kind === "jsonpath")) {
    return unknown(
      namespace
        ? `jsonpath cannot look into another namespace; ${share}`
        : "jsonpath cannot look at a cluster-scoped object from an annotation; use a NeedSet",
    );
  }
  const outcome = evaluateObjects(need, withData ? { ...type, withData } : type, reader, context);
  return access === "full" ? outcome : { ...outcome, detail: undefined };
}

function accessTo(namespace: string | undefined, reader: Reader, context: Context): Access | Outcome {
  if (context.trust === "caller" || namespace === context.namespace) return "full";
  if (namespace === undefined) return "state";
  const { value, problem } = background(reader, NAMESPACES, namespace);
  return (
    problem ?? accessAbroad(context.trust, context.namespace, value?.sharedWith, context.strictNamespaces ?? false)
  );
}

function evaluateApi(need: Extract<Need, { kind: "apiversion" }>, reader: Reader): Outcome {
  const outcome = reader.probe(need);
  if (outcome.state === "missing" && need.optional) return { state: "ready", reason: "optional, and not served" };
  return outcome.state === "waiting" ? { ...outcome, providers: podsBehindApi(need, reader) } : outcome;
}

function evaluateSet(need: Extract<Need, { kind: "needset" }>, reader: Reader, context: Context): Outcome {
  const { value, problem } = reader.list({ resource: NEED_SETS, name: need.name });
  if (problem) return problem;
  const set = value[0]?.needSet;
  if (!set)
    return need.optional
      ? { state: "ready", reason: "optional, and not found" }
      : { state: "missing", reason: "not found" };
  if (set.errors.length > 0) return { state: "unknown", reason: "the NeedSet is malformed", detail: set.errors[0] };
  // Only the platform team can write a NeedSet, whoever refers to it.
  const trust = context.trust === "annotation" ? "policy" : context.trust;
  return outcomeOfSet(set.needs.map((member) => evaluate(member, reader, { ...context, trust })));
}
