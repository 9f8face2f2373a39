import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Slugger from "github-slugger";
import { marked, type Token, type Tokens } from "marked";
import { ROOT } from "../../sandbox/names.ts";

export const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

/** The README and docs/, as paths from the root. */
export const MANUAL = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".md"))
    .map((path) => `docs/${path}`),
];

function tokensOf<T extends Token>(path: string, ...types: T["type"][]): T[] {
  const found: T[] = [];
  marked.walkTokens(marked.lexer(read(path)), (token) => void (types.includes(token.type) && found.push(token as T)));
  return found;
}

export const linksOf = (path: string) =>
  tokensOf<Tokens.Link | Tokens.Image>(path, "link", "image").map(({ href }) => href);

export function anchorsOf(path: string): string[] {
  const slugger = new Slugger();
  return tokensOf<Tokens.Heading>(path, "heading").map(({ text }) => slugger.slug(text));
}

export function blocksOf(path: string, language: string): string[] {
  return tokensOf<Tokens.Code>(path, "code").flatMap(({ lang, text }) => (lang === language ? [text] : []));
}

/** Each `$ command` in a page's console blocks, with the lines that follow it. */
export function sessionOf(path: string): { command: string; output: string[] }[] {
  return blocksOf(path, "console")
    .flatMap((block) => block.split(/^\$ /m).slice(1))
    .map((step) => step.trimEnd().split("\n"))
    .map(([command, ...output]) => ({ command, output }));
}
