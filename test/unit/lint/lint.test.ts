import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { lint } from "../../../src/inspect/lint/lint.ts";
import { RULES } from "../../../src/inspect/lint/rules/index.ts";
import { readManifests } from "../../../src/manifests/files.ts";
import {
  configMap,
  crd,
  db,
  hook,
  inWave,
  NS,
  ours,
  service,
  statefulSet,
  waiting,
  web,
  webhook,
  widget,
} from "./support.ts";

const ROOT = join(import.meta.dirname, "../../..");

test.each(Object.keys(RULES))("the rule %s has a test table and a line in the manual", (name) => {
  expect(existsSync(join(import.meta.dirname, "rules", `${name}.test.ts`))).toBe(true);
  expect(readFileSync(join(ROOT, "docs/reference/commands.md"), "utf8")).toContain(`| \`${name}\` `);
});

const examples = readdirSync(join(ROOT, "examples")).filter((name) => name.endsWith(".yaml"));

test.each([
  ...examples.map((name) => `examples/${name}`),
  "examples/tutorial/shop.yaml",
  "test/unit/lint/layouts/helm.yaml",
  "test/unit/lint/layouts/argo-cd.yaml",
])("%s has no finding", async (path) => {
  const manifests = await readManifests([join(ROOT, path)]);
  expect(manifests.length).toBeGreaterThan(0);
  expect(
    lint(
      manifests.map(({ object }) => object),
      "default",
    ),
  ).toEqual([]);
});

test("a hold on what acts when a pod is created is no finding, since the gate refuses such a pod", () => {
  expect(lint([web("mutatingwebhookconfiguration/mesh, limitrange/sizes, quota")], NS)).toEqual([]);
});

test("a finding points at the field and the line that it is about", () => {
  const objects = [
    configMap(NS, "c"),
    web("job/a", { podAnnotations: { "kubeneeds.io/needs": "# why\njob/\nservcie/b" } }),
  ];
  const path = ["spec", "template", "metadata", "annotations", "kubeneeds.io/needs"];
  expect(lint(objects, NS)).toMatchObject([
    { index: 1, path, inner: 2 },
    { index: 1, path, inner: 3 },
  ]);
});

test("no shape of a field makes it throw", () => {
  const vault = {
    apiVersion: "secrets-store.csi.x-k8s.io/v1",
    kind: "SecretProviderClass",
    metadata: { namespace: NS, name: "vault" },
    spec: { secretObjects: [{ secretName: "login", labels: { a: "b" } }] },
  };
  const mounting = statefulSet(NS, "store", {
    needs: "secret -l a=b\njob/migrate --same-image\nservice/dbbb",
    podSpec: { volumes: [{ csi: { volumeAttributes: { secretProviderClass: "vault" } } }] },
    spec: { volumeClaimTemplates: [{ metadata: { name: "data", labels: { a: "b" } }, spec: {} }] },
  });
  const bundle = [
    web("service/db, job/migrate -l version=1, needset/s, widgets, mutatingwebhookconfiguration/mesh", {
      mode: "reject",
    }),
    ...[
      service(NS, "db"),
      db("pods -l app=web"),
      hook("post-install"),
      webhook("*", "*"),
      waiting("secret/login, service/db", widget()),
      mounting,
      vault,
      crd("acme.io", "Widget"),
    ],
    ...[ours("NeedSet", "s", { needs: ["deploy/db"] }), ours("NeedsPolicy", "p", { needs: ["quota"], mode: "hold" })],
  ];
  // The reader of files vouches for these.
  const vouched = (path) => /^\d+(,(apiVersion|kind|metadata(,name|,namespace)?))?$/.test(String(path));
  const paths = (value, path) => [
    path,
    ...(typeof value === "object" ? Object.keys(value).flatMap((key) => paths(value[key], [...path, key])) : []),
  ];
  const fields = paths(bundle, []).filter((path) => path.length > 0 && !vouched(path));
  fc.assert(
    fc.property(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 2 }), fc.boolean(), (path, value, isForArgo) => {
      const objects = structuredClone(bundle);
      path.slice(0, -1).reduce((parent, key) => parent[key], objects)[path.at(-1)] = value;
      const more = isForArgo ? [inWave(1, configMap(NS, "c"))] : [];
      expect(lint([...objects, ...more], NS).length).toBeGreaterThan(0);
    }),
    { seed: 6, numRuns: 600 },
  );
});
