import * as keys from "../api/keys.ts";
import type { Need, ObjectNeed } from "../needs/need.ts";
import { parseNeedList, parseNeeds } from "../needs/parse.ts";
import { matches } from "../needs/selector.ts";
import type { FieldError, FieldPath } from "../core/declarations/field-error.ts";
import { readSettings, SETTING_KEYS } from "../core/declarations/requirement.ts";
import { isFields, listAt, textAt } from "../readiness/fields.ts";
import { UsageError } from "../util/errors.ts";
import { cached } from "../util/maps.ts";
import { didYouMean, printable, quoted } from "../util/text.ts";
import { parseDocuments } from "../manifests/documents.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { canBeAnnotated, writtenSetting } from "./changes.ts";
import { scalar } from "./environment.ts";
import { nameOf, podSpecOf, type Input } from "./input.ts";

export interface WithEntry {
  match: ObjectNeed;
  needs: Need[];
  remove: string[];
  /** By annotation. */
  settings: Record<string, string>;
  /** `FILE:LINE` of one of its fields. */
  where(...path: FieldPath): string;
}

/** What the `--with` file says of one workload. */
export interface Additions extends Pick<WithEntry, "needs" | "remove" | "settings"> {
  origin: string;
  warnings: string[];
}

const SETTINGS = keys.DECLARATION_KEYS.filter((key) => key !== keys.NEEDS).map((key) => key.slice(keys.PREFIX.length));
const FIELDS = ["match", "needs", "remove", ...SETTINGS];
const EXAMPLE = '"- match: deployment/web", with needs or remove below it';

/** Throws a UsageError that names the line. */
export function readWithFile(text: string, file: string): WithEntry[] {
  return parseDocuments(text, file).flatMap((document) => {
    if (!Array.isArray(document.value))
      throw new UsageError(`${file}:${document.lineOf([])}: write a list of entries, each ${EXAMPLE}`);
    return document.value.map((entry, index) =>
      readEntry(entry, (...path) => `${file}:${document.lineOf([index, ...path])}`),
    );
  });
}

function readEntry(entry: unknown, where: WithEntry["where"]): WithEntry {
  const refuse = (problem: string, ...path: FieldPath) => new UsageError(`${where(...path)}: ${problem}`);
  if (!isFields(entry)) throw refuse(`an entry is ${EXAMPLE}`);
  const settings: Record<string, string> = {};
  for (const [key, value] of Object.entries(entry)) {
    // A policy spells these onTimeout and updateMode.
    const name = key.replace(keys.PREFIX, "").replace(/(?<=[a-z])[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
    if (!FIELDS.includes(key) && !SETTINGS.includes(name))
      throw refuse(
        `unknown field ${quoted(key)}${didYouMean(key, FIELDS) || `; the fields are ${FIELDS.join(", ")}`}`,
        key,
      );
    if (!SETTINGS.includes(name) || value === null) continue;
    const problem = typeof value === "object" ? `${key} must be text` : settingProblem(name, scalar(value));
    if (problem) throw refuse(problem, key);
    settings[keys.PREFIX + name] = scalar(value).trim();
  }
  const list = (field: string): string[] => {
    const items = [entry[field] ?? []].flat();
    const index = items.findIndex((item) => typeof item !== "string");
    if (index >= 0) throw refuse(`${field} must be a list of text; put this item in quotes`, field, index);
    return items.map(String);
  };

  const parsed = parseNeeds(textAt(entry, "match"));
  const [match, ...more] = parsed.needs;
  if (parsed.errors[0]) throw refuse(`match: ${parsed.errors[0].message}`, "match");
  if (match?.kind !== "object" || more.length > 0 || match.tests.length > 0)
    throw refuse("match takes one TYPE/NAME or TYPE -l SELECTOR, and perhaps -n NAMESPACE", "match");
  const { needs, errors } = parseNeedList(list("needs"));
  if (errors[0]) throw refuse(errors[0].message, "needs", errors[0].line - 1);
  const remove = list("remove").flatMap((names) => names.split(",").map((name) => name.trim()));
  return { match, needs, remove, settings, where };
}

function settingProblem(name: string, value: string): string | undefined {
  const errors: FieldError[] = [];
  readSettings(
    (key) => ({ name, path: [], text: SETTING_KEYS[key] === keys.PREFIX + name ? value : undefined }),
    "pod",
    errors,
  );
  return errors[0]?.message;
}

/** Throws a UsageError for an entry that matches nothing, or that names a container which none of its workloads has. */
export function additionsFor(
  entries: readonly WithEntry[],
  workloads: readonly Item[],
  input: Input,
): Map<Item, Additions> {
  const byName = new Map<string, Item[]>();
  for (const item of entries.length > 0 ? workloads : []) cached(byName, item.name, () => []).push(item);
  const all = new Map<Item, Additions>();
  for (const entry of entries) {
    const { match, where } = entry;
    const matched = matching(match, match.name === undefined ? workloads : (byName.get(match.name) ?? []), input);
    if (matched.length === 0) {
      const guess = didYouMean(
        match.text,
        workloads.map(({ title }) => title),
      );
      throw new UsageError(`${where("match")}: ${match.text} matches no workload in the input${guess}`);
    }
    const broken = matched.find((item) => !canBeAnnotated(item));
    if (broken)
      throw new UsageError(
        `${where("match")}: ${broken.title} has a malformed pod template or annotation; run kubeneeds lint`,
      );
    checkContainers(entry, matched);
    for (const item of matched)
      add(
        entry,
        item,
        cached(all, item, () => ({ needs: [], remove: [], settings: {}, origin: where(), warnings: [] })),
      );
  }
  return all;
}

/** Without `-n`, a name means the default namespace's workload if there is one, and else any. */
function matching(
  { type, name, namespace, selector = [] }: ObjectNeed,
  workloads: readonly Item[],
  input: Input,
): Item[] {
  const kind = input.bundle.types.resolve(type)?.kind;
  const all = workloads.filter(
    (item) => item.workload && item.kind === kind && matches(selector, item.object.metadata?.labels),
  );
  const here = all.filter((item) => item.namespace === (namespace ?? input.namespace));
  return namespace !== undefined || (name !== undefined && here.length > 0) ? here : all;
}

function checkContainers({ match, needs, remove, where }: WithEntry, matched: readonly Item[]): void {
  const names = new Set(matched.flatMap((item) => listAt(podSpecOf(item), "initContainers").map(nameOf)));
  const index = remove.findIndex((name) => !names.has(name));
  const declares = ({ source }: Item) => needs.every(({ text }) => source.needs.some(({ need }) => need.text === text));
  // After --write the containers are gone and the needs are there, and the same command must still succeed.
  if (index < 0 || (needs.length > 0 && matched.every(declares) && !remove.some((name) => names.has(name)))) return;
  const name = remove[index] ?? "";
  const hint = didYouMean(name, names) || (names.size > 0 ? `; it has ${printable([...names].join(", "))}` : "");
  throw new UsageError(`${where("remove", index)}: ${match.text} has no init container ${quoted(name)}${hint}`);
}

function add({ needs, remove, settings }: WithEntry, item: Item, additions: Additions): void {
  additions.needs.push(...needs);
  additions.remove.push(...remove);
  for (const [key, value] of Object.entries(settings)) {
    const written = writtenSetting(item, key);
    if (written === undefined) additions.settings[key] = value;
    else if (written !== value) additions.warnings.push(`${item.title} keeps its own ${key} of ${quoted(written)}`);
  }
}
