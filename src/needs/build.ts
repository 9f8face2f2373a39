import { cut, quoted } from "../util/text.ts";
import { addressNeed, isAddress } from "./address.ts";
import { only, type Arguments } from "./flags.ts";
import { parseTests } from "./for.ts";
import { withText } from "./format.ts";
import { isDnsLabel, isDnsSubdomain } from "./names.ts";
import type { Need, ObjectNeed, Selector } from "./need.ts";
import { matches, parseSelector } from "./selector.ts";
import { checkTarget, specialNeed } from "./target.ts";

const POD = /^(po|pods?)(\.v1)?\.?$/;
const JOB = /^jobs?((\.v1)?\.batch)?\.?$/;

/** One `TYPE[/NAME]` and its flags. Throws a SyntaxError that gives the cause and the fix. */
export function buildNeed(target: string, flags: Arguments["flags"]): Need {
  const [typed, name] = cut(target, "/");
  const type = typed.toLowerCase();
  const optional = only(flags, "--optional") === "true";
  const special = addressNeed(target) ?? specialNeed(type, name, optional);
  if (special) {
    const extra = [...flags.keys()].find((flag) => flag !== "--optional" || isAddress(special));
    const what = special.kind === "http" ? "a URL" : `${special.kind}/`;
    if (extra) throw new SyntaxError(`${extra} does not apply to ${what}; remove it`);
    return special;
  }

  checkTarget(type, name);
  const namespace = only(flags, "--namespace");
  const selector = only(flags, "--selector");
  const fields = only(flags, "--field-selector");
  const everywhere = only(flags, "--all-namespaces") === "true";
  const min = only(flags, "--min");
  const classes = flags.get("--priority-class");
  if (namespace !== undefined && !isDnsLabel(namespace)) {
    throw new SyntaxError(`${quoted(namespace)} is not a namespace; use at most 63 lower-case letters, digits and "-"`);
  }
  if (name !== undefined && only(flags, "--all") === "true")
    throw new SyntaxError("--all contradicts a name; keep one");
  if (name !== undefined && (everywhere || fields !== undefined))
    throw new SyntaxError(
      `${everywhere ? "-A" : "--field-selector"} chooses among objects, and a name picks one; keep one`,
    );
  if (everywhere && namespace !== undefined) throw new SyntaxError("-A contradicts -n; keep one");
  const need = withText({
    kind: "object",
    type,
    ...(name !== undefined && { name }),
    ...(namespace !== undefined && { namespace }),
    ...(selector !== undefined && { selector: satisfiable(parseSelector(selector)) }),
    ...(everywhere && { allNamespaces: true }),
    ...(fields !== undefined && { fieldSelector: fieldSelector(fields) }),
    tests: parseTests(flags.get("--for") ?? []),
    ...(min !== undefined && { min: count(min) }),
    optional,
    sameNode: only(flags, "--same-node") === "true",
    ...(only(flags, "--same-image") === "true" && { sameImage: true }),
    ...(classes && { priorityClasses: priorityClasses(classes) }),
  });
  checkCombination(need);
  return need;
}

function checkCombination({ type, name, tests, min, sameNode, sameImage, priorityClasses }: ObjectNeed): void {
  if (min !== undefined && name !== undefined) {
    throw new SyntaxError(
      "--min counts objects, and a name picks one; write pods -l SELECTOR --min N to count a workload's pods",
    );
  }
  if (min !== undefined && tests.some((test) => test.kind === "delete")) {
    throw new SyntaxError("--min contradicts --for delete, which asks that none is left; keep one");
  }
  if (sameImage && tests.some((test) => test.kind === "delete"))
    throw new SyntaxError("--same-image contradicts --for delete, which asks that no Job is left; keep one");
  const jobFlag = sameImage ? "--same-image" : tests.some((test) => test.kind === "finished") && "--for finished";
  if (jobFlag && !JOB.test(type)) throw new SyntaxError(`${jobFlag} works on Jobs only; write job/NAME, or remove it`);
  const podFlag = sameNode ? "--same-node" : priorityClasses && "--priority-class";
  if (podFlag && !POD.test(type))
    throw new SyntaxError(`${podFlag} chooses among pods; write pods -l SELECTOR in place of ${type}`);
}

function count(text: string): number {
  if (/^0+$/.test(text))
    throw new SyntaxError("--min 0 is always met; use --optional for something that may not exist");
  if (!/^\d{1,6}$/.test(text))
    throw new SyntaxError(`--min takes a whole number from 1 to 999999, not ${quoted(text)}`);
  return Number(text);
}

/** The API server knows which fields a type offers, so only the form is checked here. */
function fieldSelector(text: string): string {
  const terms = text.split(/(?<!\\),/).filter(Boolean);
  if (terms.length > 0 && terms.every((term) => /^[-\w./]+(==?|!=)/.test(term))) return terms.join(",");
  throw new SyntaxError(
    `cannot read the field selector ${quoted(text)}; write FIELD=VALUE or FIELD!=VALUE, joined by commas`,
  );
}

function priorityClasses(values: readonly string[]): string[] {
  const names = values.flatMap((value) => value.split(",")).map((name) => name.trim());
  const bad = names.find((name) => !isDnsSubdomain(name));
  if (bad === undefined) return [...new Set(names)];
  throw new SyntaxError(
    `${quoted(bad)} is not a PriorityClass name; put a space after a comma that starts another need`,
  );
}

/** `app=a,app=b` reads like "either", but matches nothing: beside `--optional` it would always be met. */
function satisfiable(selector: Selector): Selector {
  if (selector.length > 32) throw new SyntaxError("the selector has more than 32 terms");
  for (const { key, operator, values } of selector) {
    const same = selector.filter((term) => term.key === key);
    const listed = same.flatMap((term) => term.values);
    const candidates = operator === "In" ? values : operator === "Exists" ? ["\0", ...listed] : undefined;
    if (candidates && !candidates.some((value) => matches(same, { [key]: value }))) {
      throw new SyntaxError(
        `no object can match all that the selector asks of ${quoted(key)}; for either of two values, write '${key} in (A,B)'`,
      );
    }
  }
  return selector;
}
