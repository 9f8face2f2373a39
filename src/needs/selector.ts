import { quoted } from "../util/text.ts";
import { isLabelKey, isLabelValue } from "./names.ts";
import type { Labels, Selector, SelectorTerm } from "./need.ts";

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: readonly { key: string; operator: string; values?: readonly string[] }[];
}

/** Reads what `kubectl -l` reads, but for `<` and `>`. Throws a SyntaxError that is safe to print. */
export function parseSelector(text: string): Selector {
  if (text.trim() === "") return [];
  const terms = splitTerms(text).map((term) => parseTerm(term.trim()));
  return [...new Map(terms.map((term) => [formatTerm(term), term])).values()];
}

function splitTerms(text: string): string[] {
  const terms: string[] = [];
  let start = 0;
  let inSet = false;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === "(" || text[at] === ")") inSet = text[at] === "(";
    if (text[at] !== "," || inSet) continue;
    terms.push(text.slice(start, at));
    start = at + 1;
  }
  return [...terms, text.slice(start)];
}

function parseTerm(text: string): SelectorTerm {
  if (text === "") throw new SyntaxError("the selector has an empty term; remove the extra comma");
  if (text.startsWith("!")) return checked(text.slice(1).trim(), "DoesNotExist", []);
  const end = text.search(/[\s=!]|$/);
  const key = text.slice(0, end);
  const rest = text.slice(end).trim();
  if (/[<>]/.test(text)) throw new SyntaxError("a selector cannot use < or >; list the values, as in 'tier in (1,2)'");
  if (key.includes(":")) throw new SyntaxError(`write the label ${quoted(text)} as KEY=VALUE`);
  if (rest === "") return checked(key, "Exists", []);

  const sign = /^(==?|!=)/.exec(rest)?.[0];
  if (sign) return checked(key, sign === "!=" ? "NotIn" : "In", [rest.slice(sign.length).trim()]);
  const set = /^(in|notin)\s*\(([^()]*)\)$/.exec(rest);
  if (!set)
    throw new SyntaxError(
      `cannot read the selector term ${quoted(text)}; write KEY=VALUE, KEY!=VALUE, KEY, !KEY or 'KEY in (A,B)'`,
    );
  const values = (set[2] ?? "").split(",").map((value) => value.trim());
  return checked(key, set[1] === "in" ? "In" : "NotIn", [...new Set(values)]);
}

function checked(key: string, operator: SelectorTerm["operator"], values: string[]): SelectorTerm {
  const rule = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
  if (!isLabelKey(key))
    throw new SyntaxError(`${quoted(key)} is not a label key; use an optional "domain/" and ${rule}`);
  const bad = values.find((value) => !isLabelValue(value));
  if (bad !== undefined) throw new SyntaxError(`${quoted(bad)} is not a label value; use ${rule}`);
  return { key, operator, values };
}

/** The form that the API takes as `labelSelector`. */
export function formatSelector(selector: Selector): string {
  return selector.map(formatTerm).filter(Boolean).join(",");
}

function formatTerm({ key, operator, values }: SelectorTerm): string {
  if (operator === "Exists") return key;
  if (operator === "DoesNotExist") return `!${key}`;
  // The API reads `in ()` as the set of the empty string, so an empty set needs another spelling.
  if (values.length === 0) return operator === "In" ? `${key},!${key}` : "";
  if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
}

export function matches(selector: Selector, labels: Labels | undefined): boolean {
  return selector.every(({ key, operator, values }) => {
    const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (operator === "Exists") return value !== undefined;
    if (operator === "DoesNotExist") return value === undefined;
    return (value !== undefined && values.includes(value)) === (operator === "In");
  });
}

export function fromLabels(labels: Labels | undefined): Selector {
  return Object.entries(labels ?? {}).map(([key, value]) => ({ key, operator: "In", values: [value] }));
}

/** No selector matches everything. An operator that Kubernetes does not have matches nothing. */
export function fromLabelSelector(selector: LabelSelector | undefined): Selector {
  const expressions = (selector?.matchExpressions ?? []).map(({ key, operator, values }): SelectorTerm => {
    if (operator === "In" || operator === "NotIn") return { key, operator, values: values ?? [] };
    return { key, operator: operator === "Exists" || operator === "DoesNotExist" ? operator : "In", values: [] };
  });
  return [...fromLabels(selector?.matchLabels), ...expressions];
}
