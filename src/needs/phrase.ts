import { isPrintable } from "../util/text.ts";
import { buildNeed } from "./build.ts";
import { readFlags, type Arguments } from "./flags.ts";
import type { Need, Origin } from "./need.ts";
import { GATE_READS_NO_SECRET, readsSecretData } from "./secrets.ts";

/** Slips that would otherwise surface as a baffling "not a valid name". */
const SLIPS: readonly [RegExp, string][] = [
  [/\{\{|<no value>|<nil>|%!\w?\(/, "this holds a template that was not filled in; check the chart's values"],
  [/\$[({A-Za-z]/, "variables are not expanded here; write the value itself"],
  [/\\n/, "\\n is two characters here, not a line break; separate needs with commas, or use a | block"],
  [/;|&&| and /, "separate needs with commas or line breaks"],
  [/^[|>][-+]?( |$)/, "the YAML block sign ended up inside the text; remove it, or the quotes around it"],
];

const PASTED = /^(kubectl wait|kubectl rollout status|(kubectl needs|kubeneeds) (wait|check)) /;

/** The needs in the words of one line. Throws a SyntaxError that gives the cause and the fix. */
export function readPhrase(words: readonly string[], origin: Origin, extra: readonly string[] = []): Need[] {
  if (![...words, ...extra].every(isPrintable))
    throw new SyntaxError("this holds a control or invisible character; type it again");
  if (words.some((word, at) => /^(!=|[<>=])/.test(word) && words[at - 1]?.includes("jsonpath=")))
    throw new SyntaxError("write a comparison with no spaces, as in jsonpath={.status.readyReplicas}>=2");
  try {
    const needs = readNeeds(readFlags([...words, ...extra], origin));
    if (origin === "stored" && needs.some(readsSecretData)) throw new SyntaxError(GATE_READS_NO_SECRET);
    return needs;
  } catch (error) {
    const line = words.filter((word) => !word.includes("jsonpath=")).join(" ");
    const slip = SLIPS.find(([pattern]) => pattern.test(line));
    throw slip ? new SyntaxError(slip[1]) : error;
  }
}

function readNeeds({ positional, flags, flagsAfter }: Arguments): Need[] {
  const command = PASTED.exec(`${positional.join(" ")} `)?.[1];
  const words = positional.slice(command?.split(" ").length ?? 0);
  if (command === "kubectl rollout status") flags.set("--for", ["rollout"]);
  if (words[0] === "kubectl") throw new SyntaxError("write only what follows kubectl wait, as in service/db -n data");
  if (words.length === 0) throw new SyntaxError("no type is named; write TYPE/NAME and its flags on one line");

  const targets = kubectlTargets(words);
  if (targets.length > 1 && command === undefined) {
    const typeAndNames = flags.has("--for") && words.every((word) => !word.includes("/"));
    if (!typeAndNames && words.some((word) => !word.includes("/")))
      throw new SyntaxError("write each need as TYPE/NAME, with a comma or a line break between needs");
    if (!areShared(flagsAfter, words, flags.has("--for")))
      throw new SyntaxError(
        "it is unclear which need the flags belong to; put a comma between needs, put flags that they share first, or use | instead of > in YAML",
      );
  }
  return targets.map((target) => buildNeed(target, flags));
}

/**
 * kubectl gives all flags to all objects. But a folded YAML scalar joins lines with spaces, so flags that follow an
 * object may be its own. They are shared only where the line plainly is one `kubectl wait`.
 */
function areShared(flagsAfter: readonly number[], words: readonly string[], hasTest: boolean): boolean {
  if (flagsAfter.some((count) => count > 0 && count < words.length)) return false;
  const types = new Set(kubectlTargets(words).map((target) => target.split("/")[0]?.toLowerCase()));
  return flagsAfter.length === 0 || flagsAfter[0] === 0 || (hasTest && types.size === 1);
}

/** kubectl reads `TYPE A B` as `TYPE/A TYPE/B`. */
export function kubectlTargets(words: readonly string[]): string[] {
  const [type, ...names] = words;
  if (names.length === 0 || words.some((word) => word.includes("/"))) return [...words];
  return names.map((name) => `${type}/${name}`);
}
