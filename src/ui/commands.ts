import { PODS } from "../api/resource.ts";
import { type Command, kubectl, type Right, rightTo } from "../diagnosis/commands.ts";
import type { Node } from "../diagnosis/graph.ts";

/** Only a policy's hold takes a right of its own. A tenant may release what its own annotation holds. */
function rightToRelease({ namespace, causes }: Node): Right {
  const byPolicy = causes.some(({ sources }) => sources?.some(({ source }) => source.startsWith("policy/")));
  return byPolicy
    ? { verb: "release", group: "kubeneeds.io", resource: "holds", namespace }
    : rightTo("patch", PODS, namespace);
}

/** The commands for any node of its sort. Reading what the page has just read takes no further right. */
function usualCommands(node: Node): Command[] {
  const { type, title, namespace, need, resource, state, workload, heldPods } = node;
  const where = namespace ? ["-n", namespace] : [];
  const command = (purpose: string, ...args: string[]): Command => ({ purpose, args: [...args, ...where] });
  if (type === "object" && node.commands) return [];
  if (type !== "need") {
    const release = command(
      heldPods ? "Start its pods anyway" : "Let it roll out anyway",
      "kubeneeds",
      "release",
      title,
    );
    return [
      ...(workload ? [command("Trace it in a terminal", "kubeneeds", "why", title)] : []),
      command("See it in full", "kubectl", "describe", title),
      ...(state === "held" ? [{ ...release, right: rightToRelease(node) }] : []),
    ];
  }
  if (node.fromGate) return [];
  if (!need)
    return title.startsWith("policy/") ? [command("See the policy", "kubectl", "describe", `needs${title}`)] : [];
  const check = command("Check it again", "kubeneeds", "check", title);
  if (need.kind !== "object" || !resource) return [check];
  if (need.name !== undefined && state !== "missing")
    return [command("See it in full", "kubectl", "describe", `${need.type}/${need.name}`), check];
  const list = kubectl(`See which ${resource.plural} exist`, rightTo("list", resource, namespace), "get", need.type);
  return node.commands ? [check] : [list, check];
}

/** What to type next. The commands that `why` gives come first, since they fit the diagnosis. */
export function commandsOf(node: Node): Command[] {
  const own = node.commands ?? [];
  return [...own, ...usualCommands(node).filter(({ args }) => !own.some((each) => String(each.args) === String(args)))];
}
