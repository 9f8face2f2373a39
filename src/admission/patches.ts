import { CHECKED, GATE, HELD, INIT, VERDICT, WAITS_FOR } from "../api/keys.ts";
import { annotationsOf, type Marks } from "../core/held/hold-record.ts";
import type { Pod } from "../core/workloads/pod.ts";
import { at } from "../readiness/fields.ts";
import { containerPatch, type InitOptions } from "./init-container.ts";
import type { Patch } from "./review.ts";

function pointer(path: readonly string[]): string {
  return path.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

/** Sets the entries of the map at `path`, making it if need be. An undefined value removes its key. */
export function setEntries(
  object: unknown,
  path: readonly string[],
  entries: Record<string, string | undefined>,
): Patch {
  const changed = Object.entries(entries).filter(([key, value]) => at(object, ...path, key) !== value);
  if (changed.length === 0) return [];
  const missing = path.findIndex((_, index) => !at(object, ...path.slice(0, index + 1)));
  if (missing < 0) {
    return changed.map(([key, value]) => ({
      op: value === undefined ? "remove" : "add",
      path: pointer([...path, key]),
      value,
    }));
  }
  const value = path
    .slice(missing + 1)
    .reduceRight<object>((inner, key) => ({ [key]: inner }), Object.fromEntries(changed));
  return [{ op: "add", path: pointer(path.slice(0, missing + 1)), value }];
}

/** For a pod in mode `init`. Its marks are written even if it does not wait now, since it may after a node's restart. */
export interface OnNode extends InitOptions {
  marks: Marks;
  waits: boolean;
  needs: string;
}

/** Makes a new pod's scheduling gate, waiting container and marks say exactly this, whatever its author put there. */
export function podPatch(pod: Pod, marks: Marks | undefined, checked?: string, onNode?: OnNode): Patch {
  const held = marks !== undefined;
  const gates = pod.spec?.schedulingGates ?? [];
  const others = gates.filter(({ name }) => name !== GATE);
  const wanted = held ? [...others, { name: GATE }] : others;
  return [
    ...(wanted.length === gates.length ? [] : [{ op: "add", path: "/spec/schedulingGates", value: wanted } as const]),
    ...containerPatch(pod, onNode),
    ...setEntries(pod, ["metadata", "labels"], { [HELD]: held ? "true" : undefined, [INIT]: onNode && "true" }),
    ...setEntries(pod, ["metadata", "annotations"], {
      ...annotationsOf(marks ?? onNode?.marks),
      [CHECKED]: checked,
      [VERDICT]: onNode && (onNode.waits ? "wait" : "go"),
      [WAITS_FOR]: onNode?.needs,
    }),
  ];
}
