import type { ObjectNeed } from "./need.ts";
import { formatSelector } from "./selector.ts";
import { quoteWord } from "./words.ts";

/** Completes a need with its canonical line. Use it after changing a field, so that `text` stays true. */
export function withText(need: Omit<ObjectNeed, "text">): ObjectNeed {
  const words = [need.name === undefined ? need.type : `${need.type}/${need.name}`];
  if (need.namespace !== undefined) words.push("-n", need.namespace);
  if (need.allNamespaces) words.push("-A");
  if (need.selector?.length) words.push("-l", quoteWord(formatSelector(need.selector)));
  if (need.fieldSelector) words.push("--field-selector", quoteWord(need.fieldSelector));
  for (const test of need.tests) words.push("--for", quoteWord(test.text));
  if (need.min !== undefined) words.push("--min", String(need.min));
  if (need.optional) words.push("--optional");
  if (need.sameNode) words.push("--same-node");
  if (need.sameImage) words.push("--same-image");
  if (need.priorityClasses) words.push("--priority-class", need.priorityClasses.join(","));
  return { ...need, text: words.join(" ") };
}
