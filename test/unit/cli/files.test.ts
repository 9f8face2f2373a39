import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readManifests } from "../../../src/manifests/files.ts";

const root = mkdtempSync(join(tmpdir(), "kubeneeds-files-"));
afterAll(() => rmSync(root, { recursive: true }));

function folderOf(files) {
  const folder = mkdtempSync(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const read = (content) => readManifests([join(folderOf({ "in.yaml": content }), "in.yaml")]);
const pod = (name) => ({ apiVersion: "v1", kind: "Pod", metadata: { name } });
const yaml = (name) => `apiVersion: v1\nkind: Pod\nmetadata:\n  name: ${name}\n`;
const json = (value) => JSON.stringify(value, null, "\t");

test.each([
  ["CRLF and a byte order mark", `\ufeff${yaml("a")}---\n${yaml("b")}`.replaceAll("\n", "\r\n")],
  ["files joined with their marks", `\ufeff${yaml("a")}\ufeff---\n${yaml("b")}`],
  ["comments and empty documents", `# top\n---\n---\n${yaml("a")}--- # next\n# none\n---\n${yaml("b")}...\n`],
  ["what helm prints before a chart", `Pulled: charts/x:1\n---\n${yaml("a")}---\n${yaml("b")}`],
  ["empty fields", `${yaml("a")}  namespace:\n  annotations:\n---\n${yaml("b")}`],
  [
    "anchors",
    "apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- <<: *a\n  metadata: {name: b}",
  ],
  [
    "a typed list",
    json({ apiVersion: "v1", kind: "PodList", items: [{ metadata: { name: "a" } }, { metadata: { name: "b" } }] }),
  ],
  ["a JSON array", json([pod("a"), pod("b")])],
  ["JSON objects in a row", `${json(pod("a"))}\n${JSON.stringify(pod("b"))}\n`],
])("%s", async (_name, content) => {
  expect((await read(content)).map(({ object }) => object)).toEqual([pod("a"), pod("b")]);
});

test("scalars are read as Kubernetes reads them, and an object may have no name", async () => {
  const [{ object }] = await read("apiVersion: v1\nkind: Pod\nspec: {served: yes, day: 2024-01-01, quoted: 'no'}");
  expect(object.spec).toEqual({ served: true, day: "2024-01-01", quoted: "no" });
});

test("knows the line of an object, a field and a line within a block", async () => {
  const [, second] = await read(`${yaml("a")}---\n# b\n${yaml("b")}  annotations:\n    k: |\n      one\n      two\n`);
  const key = ["metadata", "annotations", "k"];
  expect([second.line, second.lineOf(key), second.lineOf(key, 2), second.lineOf(["metadata", "absent"])]).toEqual([
    7, 12, 14, 9,
  ]);
  expect((await read(json([pod("a"), pod("b")])))[1].lineOf(["kind"])).toBe(11);
});

test("a folder is read in order, with its subfolders, and without what is not Kubernetes", async () => {
  const folder = folderOf({
    "b.yml": yaml("b"),
    "a.json": json(pod("a")),
    "c/d.YAML": yaml("d"),
    "Chart.yaml": "apiVersion: v2\nname: x",
    "list.yaml": "- one\n- two",
    "README.md": "# {{ not yaml",
    ".git/x.yaml": yaml("hidden"),
  });
  expect((await readManifests([folder])).map(({ object }) => object.metadata.name)).toEqual(["a", "b", "d"]);
});

const bomb = [..."bcdefgh"].map((name, index) => `${name}: &${name} [${`*${"abcdefg"[index]},`.repeat(9)}]`).join("\n");

test.each([
  [`${yaml("a")}\tlabels: {}`, /in\.yaml:5: not valid YAML/],
  [`${yaml("a")}${yaml("b")}`, /in\.yaml:6: kind appears twice; put a --- line/],
  [
    `${yaml("a")}  annotations:\n    kubeneeds.io/needs: a\n    kubeneeds.io/needs: b`,
    /:7: kubeneeds.io\/needs appears twice/,
  ],
  [yaml("{{ .Release.Name }}"), /:4: .*helm template/],
  [yaml("*nowhere"), /:4: the alias \*nowhere/],
  [`${yaml("a")}spec: &self\n  again: *self`, /:6: the alias \*self/],
  [`a: &a [x]\n${bomb}`, /:1: .*alias/],
  [yaml("123"), /:4: metadata.name must be text/],
  ["\nkind: Pod\nmetadata: {name: a}", /:2: the object has no apiVersion/],
  ["```yaml\n" + yaml("a") + "```", /:1: remove the Markdown fence/],
  [`${yaml("a")}\u00a0\u00a0annotations: {}`, /:5: this line has a no-break/],
  [yaml("a").replace("kind: ", "kind:\u00a0"), /:2: this line has a no-break/],
  [json(pod("a")).replace('"metadata"', '// mine\n"metadata"'), /:4: neither JSON nor YAML has/],
  [Buffer.from(yaml("a"), "utf16le"), /:1: this is binary, or UTF-16 with no byte order mark/],
  ["just words", /:1: this is not a Kubernetes object/],
  ["# nothing", /no Kubernetes object/],
])("broken input %# is refused with its place", async (content, message) => {
  await expect(read(content)).rejects.toMatchObject({ exitCode: 2, message: expect.stringMatching(message) });
});

test.each([
  ["little-endian", (bytes) => bytes],
  ["big-endian", (bytes) => bytes.swap16()],
])("%s UTF-16, as PowerShell writes it, reads as UTF-8 does", async (_name, order) => {
  const text = `${yaml("a")}  annotations: {note: größe 𝄞}\n`.replaceAll("\n", "\r\n");
  const [{ object }] = await read(order(Buffer.from(`\ufeff${text}`, "utf16le")));
  expect(object.metadata).toEqual({ name: "a", annotations: { note: "größe 𝄞" } });
});
