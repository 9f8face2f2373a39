import { MODE, NEEDS } from "../api/keys.ts";
import type { Labels } from "../api/object.ts";
import type { Need } from "../needs/need.ts";
import { checksPods } from "../core/declarations/requirement.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { printable } from "../util/text.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { mountersOf } from "../inspect/lint/mounts.ts";
import { canBeAnnotated, writtenSetting } from "./changes.ts";
import { Container } from "./container.ts";
import { nameOf, ownerOf, podSpecOf } from "./input.ts";
import { Keep } from "./keep.ts";
import { checkMounts } from "./mounts.ts";
import { knownNeeds, replacementsFor, type Replacement } from "./needs.ts";
import type { Site } from "./site.ts";
import { readWaits } from "./waits.ts";
import type { Additions } from "./with-file.ts";

const WRITES = /\b(apply|create|scale|patch|replace|restart|label|annotate|exec|install|upgrade)\b/;

/** What is to become of one init container. */
export interface Proposal {
  container: string;
  /** Why it stays. */
  kept?: string;
  replacements: Replacement[];
  /** What it waits for if it stays. */
  blockedOn(): Need[];
  givesUp?: boolean;
  usesApi?: boolean;
  /** It stays only because `--add-probes` was not given. */
  lacksProbe?: boolean;
}

/** A workload in the input, and all that is to be done to it. */
export interface Draft {
  workload: Item;
  proposals: Proposal[];
  additions?: Additions;
  /** The mode that adopt is to write, where the workload and the `--with` file give none. */
  mode?: string;
  notes: string[];
}

export function converted({ proposals }: Draft): Proposal[] {
  return proposals.filter(({ kept }) => kept === undefined);
}

/** `mode` is what `--mode` chose. */
export function draftOf(site: Site, additions: Additions | undefined, mode: string): Draft {
  const own = writtenSetting(site.workload, MODE) ?? additions?.settings[MODE];
  const proposals = propose(site, additions, (own ?? mode) === "init");
  // hold is the gate's default, and an annotation that said so would restart the pods for nothing.
  return { workload: site.workload, proposals, additions, mode: own || mode === "hold" ? undefined : mode, notes: [] };
}

/** The settings that adopt writes beside the needs. */
export function settingsOf(draft: Draft): Labels {
  const { mode, additions } = draft;
  const gainsNeeds = additions?.needs.length || converted(draft).some(({ replacements }) => replacements.length > 0);
  return { ...(mode && gainsNeeds && { [MODE]: mode }), ...additions?.settings };
}

/** With `onNode`, the pod will wait in an init container, and otherwise before it is scheduled. */
function propose(site: Site, additions: Additions | undefined, onNode: boolean): Proposal[] {
  const containers = listAt(podSpecOf(site.workload), "initContainers");
  const names = containers.map(nameOf);
  const obstacle = containers.length > 0 ? obstacleOf(site.workload, onNode) : undefined;
  /** The last container so far that stays and has a Kubernetes client. */
  let earlier: { container: string; writes: boolean } | undefined;

  return containers.map((spec): Proposal => {
    const container = nameOf(spec);
    const bare = { container, replacements: [], blockedOn: () => [] };
    if (additions?.remove.includes(container)) return bare;
    if (container === "" || names.indexOf(container) !== names.lastIndexOf(container))
      return { ...bare, kept: "it has no name of its own" };
    const reader = new Container(spec, site.workload, site.input);
    const { targets, givesUp, kept } = readWaits(reader);
    const blockedOn = () => knownNeeds(targets, site);
    const usesApi = targets.some(({ check }) => check === "object");
    try {
      if (kept) throw kept;
      const replacements = replacementsFor(targets, site);
      if (obstacle) throw new Keep(obstacle);
      checkMounts(spec, site.workload);
      const { bundle } = site.input;
      const ownMount = ({ located }: Replacement) =>
        mountersOf(located, site.workload.namespace, bundle)?.items.includes(site.workload);
      if (!onNode && replacements.some(ownMount))
        throw new Keep("what it waits for comes about only once the pod is on a node; use mode init");
      const isAbsent = ({ located }: Replacement) => bundle.targets(located, site.workload.namespace).length === 0;
      // A need is waited for before every init container, so one that creates or scales the object would never run.
      if (earlier && (earlier.writes || replacements.some(isAbsent)))
        throw new Keep(`what it waits for may be made by ${earlier.container}, which runs before it`);
      return { container, replacements, blockedOn, givesUp, usesApi };
    } catch (thrown) {
      if (!(thrown instanceof Keep)) throw thrown;
      if (kept && /\b(kubectl|oc|helm)\b/.test(`${textAt(spec, "image")} ${reader.commandLine}`))
        earlier = { container, writes: earlier?.writes || WRITES.test(reader.commandLine) };
      return { ...bare, blockedOn, kept: thrown.reason };
    }
  });
}

/** Why no need on this workload would hold its pods as an init container does. */
function obstacleOf(item: Item, onNode: boolean): string | undefined {
  const { kind, namespace } = item;
  const owner = ownerOf(item);
  if (!item.workload) return `adopt does not know how the pods of a ${printable(kind)} are made`;
  if (owner)
    return `the workload belongs to ${printable(`${owner.kind} ${owner.name}`)}, which would put the container back`;
  if (namespace === "kube-system") return "the gate is never called for kube-system";
  if (!onNode && at(podSpecOf(item), "nodeName")) return "a pod with a nodeName cannot be held; use mode init";
  if (!canBeAnnotated(item))
    return `the workload's annotations have a mistake, so ${NEEDS} cannot be added to; run kubeneeds lint`;
  return undefined;
}

/** Why the workload's own mode, which counts once it has needs, would not hold its pods as an init container does. */
export function weakMode({ source: { settings } }: Item): string | undefined {
  if (!settings || checksPods(settings)) return undefined;
  return `the workload's mode is ${settings.mode}, which does not keep each pod from starting`;
}
