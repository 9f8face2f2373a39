import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { editedFiles } from "../../../src/adopt/output/files.ts";
import { convertedStream } from "../../../src/adopt/output/stream.ts";
import { replaceFiles } from "../../../src/adopt/output/write.ts";
import { planAdoption } from "../../../src/adopt/plan.ts";
import { parseDocuments } from "../../../src/manifests/documents.ts";
import { manifestsOf, waiting } from "./support.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-adopt-"));
afterAll(() => rmSync(scratch, { recursive: true }));

async function convert(text: string) {
  const manifests = await manifestsOf(text);
  const plan = planAdoption(
    manifests.map(({ object }) => object),
    { mode: "hold" },
  );
  return {
    edited: editedFiles(manifests, plan).get(manifests[0].file)?.after,
    stream: convertedStream(manifests, plan),
  };
}

const HEAD = " apiVersion: apps/v1\n kind: Deployment\n metadata: {name: web}\n spec:\n   template:\n";
const WAIT = "{name: wait, command: [wait-for-it, 'db:80']}";

/** In each diff, the first column says whether a line is in the input (-), the result (+) or both. */
const DIFFS = {
  "comments and quoting": `${HEAD}     metadata:
       labels: {app: "web"}  # who
+      annotations:
+        kubeneeds.io/needs: service/db
     # the pod
     spec:
       initContainers:
-      -   # first
-        name: wait
-        command:
-        - sh
-        - -c
-        - |
-          # inside
-          wait-for-it db:80
 
       # still needed
       - name: copy
         command: [cp, a, b]
       volumes: [{name: v, configMap: {defaultMode: 0755}}]
`,
  "no metadata": `${HEAD}+    metadata:
+      annotations:
+        kubeneeds.io/needs: service/db
     spec:
       containers: []
-      initContainers:
-        - ${WAIT}
`,
  "empty annotations": `${HEAD}     metadata:
       annotations: # none
+        kubeneeds.io/needs: service/db
     spec:
-      initContainers: [${WAIT}]
       containers: []
`,
  "annotations in braces": `${HEAD}     metadata:
-      annotations: {}
+      annotations:
+        kubeneeds.io/needs: service/db
-    spec: {initContainers: [${WAIT}], containers: []}
+    spec: {containers: []}
`,
  "a declaration in a block": `${HEAD}     metadata:
       annotations:
         kubeneeds.io/needs: |
             job/a # why
+            service/db
     spec:
-      initContainers: [{name: a}, ${WAIT}]
+      initContainers: [{name: a}]
`,
  "a declaration on one line": `${HEAD}     metadata:
       annotations:
-        kubeneeds.io/needs: job/a # why
+        kubeneeds.io/needs: | # why
+          job/a
+          service/db
     spec:
-      initContainers: [${WAIT}]
       containers: []
`,
  "an anchor in the container that goes": `${HEAD}     metadata:
       annotations:
         a: &kept b
+        kubeneeds.io/needs: service/db
     spec:
-      initContainers:
-        - name: wait
-          command: [wait-for-it, "$(HOST):80"]
-          env: &env
-            - {name: HOST, value: db}
       containers:
         - name: *kept
-          env: *env
+          env: &env
+            - name: HOST
+              value: db
         - env: *env
`,
  "annotations that the workload shares": ` apiVersion: apps/v1
 kind: Deployment
 metadata:
   name: web
   annotations: &notes
     a: b
 spec:
   template:
     metadata:
-      annotations: *notes
+      annotations:
+        a: b
+        kubeneeds.io/needs: service/db
     spec:
-      initContainers: [${WAIT}]
       containers: []
`,
  "a List that shares a template": ` apiVersion: v1
 kind: List
 items:
 - &base
   apiVersion: v1
   kind: Pod
   metadata:
     name: a
+    annotations:
+      kubeneeds.io/needs: service/db
   spec: &spec
-    initContainers: [${WAIT}]
     containers: []
 - apiVersion: v1
   kind: Pod
   metadata:
     name: b
+    annotations:
+      kubeneeds.io/needs: service/db
   spec: *spec
`,
};

const side = (diff: string, other: string) =>
  diff.replace(new RegExp(`^\\${other}.*\n`, "gm"), "").replace(/^[-+ ]/gm, "");
const OTHER = "# first\napiVersion:   v1\nkind: ConfigMap\nmetadata: {name: c}\n--- # second\n";

describe.each(["\n", "\r\n"])("--write, with lines that end in %j", (ending) => {
  test.each(Object.entries(DIFFS))("%s", async (_, diff) => {
    const [before, after] = ["+", "-"].map((other) => (OTHER + side(diff, other)).replaceAll("\n", ending));
    expect((await convert(before)).edited).toBe(after);
    expect((await convert(after)).edited).toBeUndefined();
  });
});

test.each([
  ["indented", (objects) => JSON.stringify(objects, null, 2)],
  ["on one line", (objects) => JSON.stringify(objects)],
  ["one after another", (objects) => objects.map((object) => JSON.stringify(object, null, 2)).join("\n")],
])("JSON that is %s stays JSON, and becomes documents for Helm", async (_, write) => {
  const { edited, stream } = await convert(write(["a", "b"].map((name) => waiting(name, "wait-for-it db:80"))));
  const objects = JSON.parse(edited.startsWith("[") ? edited : `[${edited.replace("}\n{", "},{")}]`);
  expect(objects.map(({ spec }) => [spec.template.metadata.annotations, spec.template.spec.initContainers])).toEqual(
    Array(2).fill([{ "kubeneeds.io/needs": "service/db" }, undefined]),
  );
  expect(parseDocuments(stream, "stream").map(({ value }) => value)).toEqual(objects);
});

test("-o yaml passes other documents on as they are, and keeps what kubectl reads from each scalar", async () => {
  const scalars = `[0755, yes, "yes", "y", "1_000", "0o7", "1e3", 2024-01-01, "", ~, "<<"]`;
  const pod = `# Source: pod.yaml\n{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {initContainers: [${WAIT}], x: ${scalars}}}`;
  const { stream } = await convert(OTHER + pod);
  expect(stream).toContain(
    "# first\napiVersion:   v1\nkind: ConfigMap\nmetadata: {name: c}\n---\n# Source: pod.yaml\n",
  );
  expect(parseDocuments(stream, "stream")[1].value).toHaveProperty("spec", {
    x: parseDocuments(scalars, "scalars")[0].value,
  });
});

test("if one file has changed since it was read, none is replaced", async () => {
  const folder = mkdtempSync(join(scratch, "write-"));
  const files = ["a", "b"].map((name) => join(folder, name));
  for (const file of files) writeFileSync(file, file === files[0] ? "old" : "edited meanwhile");
  await expect(replaceFiles(new Map(files.map((file) => [file, { before: "old", after: "new" }])))).rejects.toThrow(
    "nothing was written",
  );
  expect([readdirSync(folder), readFileSync(files[0], "utf8")]).toEqual([["a", "b"], "old"]);
});
