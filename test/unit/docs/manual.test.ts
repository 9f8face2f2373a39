import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseAllDocuments } from "yaml";
import { valuesPage } from "../../../scripts/docs/values.ts";
import { ROOT } from "../../sandbox/names.ts";
import { run } from "../../sandbox/processes.ts";
import { anchorsOf, blocksOf, linksOf, MANUAL, read, sessionOf } from "./markdown.ts";

const localLinksOf = (page: string) => linksOf(page).filter((href) => !/^https?:/.test(href));
const targetOf = (page: string, href: string) => (href.startsWith("#") ? page + href : join(dirname(page), href));

function leadsSomewhere(target: string): boolean {
  const [path, anchor] = target.split("#");
  return existsSync(join(ROOT, path)) && (anchor === undefined || anchorsOf(path).includes(anchor));
}

function filesIn(...folders: string[]): string[] {
  return folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
      .filter((path) => /\.(tsx?|js|ya?ml|tpl|txt|sh)$/.test(path))
      .map((path) => join(folder, path)),
  );
}

test.each([...MANUAL, "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md", "certs/README.md"])(
  "the links in %s lead somewhere",
  (page) => {
    expect(localLinksOf(page).filter((href) => !leadsSomewhere(targetOf(page, href)))).toEqual([]);
  },
);

test("the README links to every page", () => {
  expect(["README.md", ...localLinksOf("README.md")]).toEqual(expect.arrayContaining(MANUAL));
});

test("the pages that code, the chart and the examples name exist", () => {
  const named = filesIn("src", "test", "scripts", "helm", "examples").flatMap((file) =>
    (read(file).match(/(?<![\w/])docs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []).map((target) => ({ file, target })),
  );
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter(({ target }) => !leadsSomewhere(target))).toEqual([]);
});

test.each(["docs/architecture.md", "CONTRIBUTING.md"])("the files and folders that %s names exist", (page) => {
  const named = read(page).match(/(?<=`)(src|test|helm|scripts|docs)\/[^`\s]+(?=`)/g);
  expect(named.filter((path) => !path.includes("NAME") && !existsSync(join(ROOT, path)))).toEqual([]);
});

test("the architecture page has every folder of src", () => {
  const folders = readdirSync(join(ROOT, "src"), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(folders.filter(({ name }) => !read("docs/architecture.md").includes(`\`src/${name}\``))).toEqual([]);
});

test("every YAML example parses", () => {
  const broken = MANUAL.flatMap((page) => blocksOf(page, "yaml")).filter((block) =>
    parseAllDocuments(block).some(({ errors }) => errors.length > 0),
  );
  expect(broken).toEqual([]);
});

test("the README's session is part of the tutorial's, which a cluster test runs", () => {
  const commandsOf = (page: string) => sessionOf(page).map(({ command }) => command);
  expect(commandsOf("README.md").length).toBeGreaterThan(0);
  expect(commandsOf("docs/tutorial.md")).toEqual(expect.arrayContaining(commandsOf("README.md")));
});

test("every alert has its row and its section", () => {
  const alerts = read("helm/kubeneeds/templates/alerts.yaml").match(/(?<=alert: )\w+/g);
  expect(alerts.filter((name) => !read("docs/reference/monitoring.md").includes(name))).toEqual([]);
  expect(anchorsOf("docs/guides/on-call.md")).toEqual(expect.arrayContaining(alerts.map((name) => name.toLowerCase())));
});

test("the generated reference is current", async () => {
  const check = await run(process.execPath, ["--import=tsx", "scripts/docs/main.ts", "--check"], { cwd: ROOT });
  expect(check).toMatchObject({ code: 0, stderr: "" });
}, 60_000);

test("a chart value gets its comment's first sentence, and must have one", () => {
  expect(valuesPage("a:\n  # Takes *.x | y. More.\n  b: [1]\n")).toContain("| `a.b` | `[1]` | Takes \\*.x \\| y |");
  expect(() => valuesPage("a:\n  # One.\n  b: 1\n  c: 2\n")).toThrow("a.c has no comment");
});
