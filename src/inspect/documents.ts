import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
  type ScalarTag,
} from "yaml";
import type { FieldPath } from "../policy/field-error.ts";
import { describeError, UsageError } from "../util/errors.ts";

export type { FieldPath };

export interface SourceDocument {
  value: unknown;
  /** The line of a field, or of the nearest field above it that exists. `inner` is a line within its text. */
  lineOf(path: FieldPath, inner?: number): number;
}

/** Kubernetes reads YAML 1.1, where these words are booleans. */
const OLD_BOOLEAN: ScalarTag = {
  tag: "tag:yaml.org,2002:bool",
  default: true,
  test: /^(?:[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/,
  resolve: (text) => /^(yes|on)$/i.test(text),
};

/** The documents in a YAML or JSON text. A syntax error names the file and the line. */
export function parseDocuments(text: string, file: string): SourceDocument[] {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return parseYaml(text, file);
  }
  // A cluster dump is large, and the YAML parser is slow: run it only when a line is asked for.
  let located: SourceDocument | undefined;
  return [{ value, lineOf: (path, inner) => (located ??= parseYaml(text, file)[0])?.lineOf(path, inner) ?? 1 }];
}

function parseYaml(typed: string, file: string): SourceDocument[] {
  // Files joined with `cat` keep their byte order marks.
  let text = typed.replace(/\r\n?/g, "\n").replace(/^\ufeff/gm, "");
  // kubectl also takes JSON objects one after another, as jq prints them.
  if (text.trimStart().startsWith("{")) text = text.replace(/(\}\s*\n)\{/g, "$1--- {");
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  const options = {
    lineCounter,
    merge: true,
    stringKeys: true,
    uniqueKeys: false,
    prettyErrors: false,
    customTags: [OLD_BOOLEAN],
  };

  return parseAllDocuments(text, { ...options, logLevel: "error" }).map((document) => {
    const problem = firstProblem(document, text);
    if (problem) throw new UsageError(`${file}:${lineAt(problem.offset)}: ${problem.message}`);
    try {
      const value: unknown = document.toJS({ maxAliasCount: 10_000 });
      return { value, lineOf: (path, inner) => locate(document, path, inner, lineAt) };
    } catch (error) {
      throw new UsageError(`${file}:${lineAt(document.contents?.range[0])}: ${describeError(error)}`);
    }
  });
}

/** What pasting leaves behind, and the parser's own words do not name. */
const SLIPS: readonly [RegExp, string][] = [
  [/^```/m, "remove the Markdown fence (```)"],
  [/^ *[\u00a0\u3000]|:[\u00a0\u3000]/m, "this line has a no-break or wide space; type an ordinary one"],
  [/^[ \t]*\/[/*] /m, "neither JSON nor YAML has // comments; remove it"],
];

function slipIn(text: string): { offset: number; message: string } | undefined {
  const slip = SLIPS.find(([pattern]) => pattern.test(text));
  return slip && { offset: text.search(slip[0]), message: slip[1] };
}

function firstProblem(document: Document.Parsed, text: string): { offset?: number; message: string } | undefined {
  const [error] = document.errors;
  if (error) {
    const source = text.slice(document.range[0], document.range[2]);
    const slip = slipIn(source);
    if (slip) return { ...slip, offset: document.range[0] + slip.offset };
    const hint = /\{\{[- .]/.test(source) ? "; if this is a chart, render it first with helm template" : "";
    const message = error.code === "NON_STRING_KEY" ? "A key must be plain text" : error.message;
    return { offset: error.pos[0], message: `not valid YAML or JSON: ${message}${hint}` };
  }
  let problem: { offset?: number; message: string } | undefined;
  visit(document, {
    Alias(_, alias, ancestors) {
      const target = alias.resolve(document);
      if (target && !ancestors.includes(target)) return;
      problem ??= {
        offset: alias.range?.[0],
        message: `the alias *${alias.source} needs an anchor that is complete before it, in the same document`,
      };
    },
    // Charts repeat keys harmlessly, and the last one wins. But these would lose an object or a need.
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        const name = String(key.value);
        // These parse, but as part of the key, so that the field would be lost.
        const slip = key.type === "PLAIN" ? slipIn(name) : undefined;
        if (slip) problem ??= { ...slip, offset: key.range?.[0] };
        const twoObjects = map === document.contents && name === "kind";
        if (seen.has(name) && (twoObjects || name.startsWith("kubeneeds.io/"))) {
          problem ??= {
            offset: key.range?.[0],
            message: `${name} appears twice; ${twoObjects ? "put a --- line between objects" : "merge the two"}`,
          };
        }
        seen.add(name);
      }
    },
  });
  return problem;
}

function locate(
  document: Document.Parsed,
  path: FieldPath,
  inner: number | undefined,
  lineAt: (offset?: number) => number,
): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range[0];
  for (const step of path) {
    const pair = isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.value === step) : undefined;
    const child = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? child;
    if (!isNode(start)) return lineAt(offset);
    offset = start.range?.[0];
    node = isAlias(child) ? child.resolve(document) : child;
  }
  // Only a `|` block keeps its lines as they are in the file.
  return inner && isScalar(node) && node.type === "BLOCK_LITERAL" ? lineAt(node.range?.[0]) + inner : lineAt(offset);
}
