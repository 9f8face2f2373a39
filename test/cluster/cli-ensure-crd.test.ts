import {
  apply,
  configMap,
  crd,
  eventually,
  waitFor,
  find,
  get,
  kubectl,
  kubeneeds,
  namespace,
  patch,
  ref,
  remove,
  unique,
} from "./support/index.ts";

const ensure = (objects, flags = "") => kubeneeds(`ensure-crd -f - ${flags}`, { input: JSON.stringify(objects) });
const newGroup = () => `${unique("crds")}.example`;
const renamed = (object, names) => ({ ...object, spec: { ...object.spec, names: { ...object.spec.names, ...names } } });
const conditions = async (object) =>
  Object.fromEntries((await get(object)).status.conditions.map(({ type, status }) => [type, status]));

test.concurrent("creates, leaves alone and updates a CRD, keeping what others added", async () => {
  const widget = crd(newGroup(), "Widget");
  const title = `crd/${widget.metadata.name}`;
  try {
    expect(await ensure([widget], "--dry-run")).toMatchObject({ code: 0, stdout: `${title} created (dry run)\n` });
    expect(await ensure([widget])).toMatchObject({
      code: 0,
      stdout: `${title} created (established, and served as v1)\n`,
    });
    await patch(widget, { metadata: { labels: { owner: "helm" } } });
    expect((await ensure([widget])).stdout).toContain(`${title} unchanged`);
    widget.spec.versions.push({ ...widget.spec.versions[0], name: "v2", storage: false });
    expect((await ensure([widget])).stdout).toBe(`${title} updated (established, and served as v1, v2)\n`);
    expect((await get(widget)).metadata.labels).toEqual({ owner: "helm" });
  } finally {
    await remove(widget);
  }
});

test.concurrent("an update gets through while someone else keeps writing", async () => {
  const widget = crd(newGroup(), "Widget");
  await apply(widget);
  let ended = false;
  const run = ensure([renamed(widget, { shortNames: ["wd"] })]).finally(() => (ended = true));
  for (let turn = 0; turn < 300 && !ended; turn++)
    await patch(widget, { metadata: { annotations: { turn: String(turn) } } });
  expect(await run).toMatchObject({ code: 0, stderr: "" });
  expect((await get(widget)).status.acceptedNames.shortNames).toEqual(["wd"]);
});

test.concurrent(
  "a name conflict removes only the CRD that this run created and that never became Established",
  async () => {
    const group = newGroup();
    const [owner, good] = [crd(group, "Widget"), crd(group, "Good")];
    const [fresh, old] = ["Fresh", "Old"].map((kind) => renamed(crd(group, kind), { kind: "Widget" }));
    await apply(owner);
    await waitFor(async () => (await conditions(owner)).Established === "True");
    await apply(old);
    try {
      const { code, stdout, stderr } = await ensure([fresh, old, good], "-o json");
      expect(JSON.parse(stdout)).toMatchObject([
        { action: "removed", state: "failed" },
        { action: "unchanged", state: "failed" },
        { action: "created", state: "ready" },
      ]);
      expect(stderr).toMatch(/freshs\..*name conflict.*already in use/);
      expect(code).toBe(1);
      await eventually(async () => expect(await find(fresh)).toBeUndefined());
      expect(await conditions(old)).toMatchObject({ NamesAccepted: "False" });
      expect(await ensure([crd(group, "Old")])).toMatchObject({ code: 0 });

      // The old names stay Established, which must not pass for success.
      const clash = await ensure([renamed(good, { shortNames: ["widgets"] })]);
      expect(clash).toMatchObject({ code: 1, stderr: expect.stringContaining("so it is kept") });
      expect(await conditions(good)).toMatchObject({ Established: "True" });
    } finally {
      await remove(good);
    }
  },
);

test.concurrent("a CRD that the API server refuses is bad input, with its file and line", async () => {
  const widget = crd(newGroup(), "Widget");
  widget.spec.versions[0].subresource = {};
  expect(await ensure([widget])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/<stdin>:1: .*unknown field.*subresource/),
  });
  expect(await find(widget)).toBeUndefined();
});

test.concurrent("takes the CRDs out of a whole bundle, in silence", async () => {
  const [ns, group] = [await namespace(), newGroup()];
  const [widget, settings] = [crd(group, "Widget"), configMap(ns, "settings")];
  try {
    expect(await ensure([settings, ref(`${group}/v1`, "Widget", ns, "a"), widget])).toMatchObject({
      code: 0,
      stderr: "",
    });
    expect(await find(settings)).toBeUndefined();
    const misspelt = await ensure([widget, { ...crd(group, "Other"), kind: "CustomResourcedefinition" }]);
    expect(misspelt).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("write kind: CustomResourceDefinition"),
    });
  } finally {
    await remove(widget);
  }
});

/** The same CRD with these versions, of which the first is stored. */
const inVersions = ({ spec, ...rest }, ...names) => ({
  ...rest,
  spec: { ...spec, versions: names.map((name, index) => ({ ...spec.versions[0], name, storage: index === 0 })) },
});

test.concurrent("retires a version that was once stored, when the kind has no objects", async () => {
  const widget = crd(newGroup(), "Widget");
  try {
    await ensure([inVersions(widget, "v1beta1")]);
    expect(await ensure([widget], "--dry-run")).toMatchObject({ code: 0, stdout: expect.stringContaining("updated") });
    expect((await get(widget)).status.storedVersions).toEqual(["v1beta1"]);
    expect(await ensure([widget])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/updated .*served as v1\)/),
    });
    expect(await get(widget)).toMatchObject({
      spec: { versions: [{ name: "v1" }] },
      status: { storedVersions: ["v1"] },
    });
  } finally {
    await remove(widget);
  }
});

test.concurrent("with objects it changes nothing, and the steps that it gives retire the version", async () => {
  const [ns, group] = [await namespace(), newGroup()];
  const widget = crd(group, "Widget");
  await apply(inVersions(widget, "v1beta1"), { ...ref(`${group}/v1beta1`, "Widget", ns, "a"), spec: { size: 3 } });
  const { code, stderr } = await ensure([widget]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("(1) apply a definition that still lists v1beta1")]);
  expect((await get(widget)).spec.versions).toMatchObject([{ name: "v1beta1", storage: true }]);

  await ensure([inVersions(widget, "v1", "v1beta1")]);
  const [, read, write, record] = /: kubectl (get .*?) \| kubectl (.*?) \(3\).*: kubectl (patch .*?) \(4\)/.exec(
    stderr,
  );
  expect((await kubectl(write, { input: (await kubectl(read)).stdout })).code).toBe(0);
  expect((await kubectl(record.replaceAll("'", ""))).code).toBe(0);
  expect((await ensure([widget])).code).toBe(0);
  expect((await get(ref(`${group}/v1`, "Widget", ns, "a"))).spec).toEqual({ size: 3 });
});
