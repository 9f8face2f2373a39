import { CLAIMS, STORAGE_CLASSES } from "../api/resource.ts";
import { shortList } from "../core/status/needs-status.ts";
import { quote, textAt } from "../readiness/fields.ts";
import type { State } from "../readiness/verdict.ts";
import { cached } from "../util/maps.ts";
import { kubectl, rightTo } from "./commands.ts";
import { type Evidence, HIDDEN } from "./evidence.ts";
import { link, type Node } from "./graph.ts";

/** The claims that wait for each absent StorageClass. */
const askers = new WeakMap<Node, Set<string>>();

/** A claim that keeps a pod from being scheduled, and why. Undefined if the claim is not at fault. */
export async function brokenClaim(evidence: Evidence, namespace: string, name: string): Promise<Node | undefined> {
  const claim = await evidence.read({ resource: CLAIMS, namespace, name });
  if (claim === HIDDEN) return undefined;
  const command = claim
    ? kubectl("Read its Events", rightTo("get", CLAIMS, namespace), "describe", `pvc/${name}`)
    : kubectl("See which claims exist", rightTo("list", CLAIMS, namespace), "get", "pvc");
  const make = (state: State, reason: string): Node =>
    Object.assign(evidence.node(CLAIMS, name, namespace, state, reason), { commands: [command] });
  if (!claim) return make("missing", "not found");
  if (claim.metadata?.deletionTimestamp) return make("failed", "it is being deleted");
  const phase = textAt(claim.status, "phase");
  if (phase === "Bound") return undefined;
  if (phase === "Lost") return make("failed", "it has lost its volume");

  const { "volume.beta.kubernetes.io/storage-class": older, "volume.kubernetes.io/selected-node": placed } =
    claim.metadata?.annotations ?? {};
  const volume = textAt(claim.spec, "volumeName");
  const className = volume ? "" : (older ?? textAt(claim.spec, "storageClassName"));
  const storageClass = className ? await evidence.read({ resource: STORAGE_CLASSES, name: className }) : HIDDEN;
  const [event] = await evidence.events(claim, "involvedObject.kind=PersistentVolumeClaim");
  const said = textAt(event, "message");
  const absent = storageClass === HIDDEN ? said.includes(`"${className}" not found`) : !storageClass;
  // Such a claim is bound only after its pod is scheduled, so it is not what the scheduler waits for.
  const late = [textAt(storageClass, "volumeBindingMode"), textAt(event, "reason")].includes("WaitForFirstConsumer");
  if (late && !placed && !absent) return undefined;

  const source = volume ? `it names the volume ${volume}` : `its StorageClass is ${className || "not set"}`;
  const node = make("waiting", `not Bound; ${source}${said && !absent ? `: ${quote(said, 400)}` : ""}`);
  if (!absent) return node;
  const missing = evidence.node(STORAGE_CLASSES, className, undefined, "missing", "not found");
  const waiting = [...cached(askers, missing, () => new Set()).add(node.title)].sort();
  missing.reason = `not found, so ${shortList(waiting)} cannot be bound`;
  missing.commands = [
    kubectl("See which StorageClasses exist", rightTo("list", STORAGE_CLASSES), "get", "storageclass"),
  ];
  link(node, missing);
  return node;
}
