// One table through admission, NeedsStatus, why, audit and release. The API server evaluates the chart's and the policies'
// CEL on the way, so a condition that disagrees with `bindings` fails its row.
import { statusRef, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  eventually,
  find,
  isHeld,
  isReady,
  kubeneeds,
  namespace,
  podsOf,
  tryApply,
  untilPods,
  workload,
} from "./support/index.ts";
import { enforce, namespaceUnder, policy } from "./support/policies.ts";

const NEED = "configmap/go";
const tier = { tier: "web" };
const onTemplate = { podAnnotations: { "kubeneeds.io/needs": NEED } };

/** The kind, its options, the policy's spec if there is one, and what must come of them. */
const ROWS = [
  ["Deployment", { needs: NEED }, undefined, "held"],
  ["Deployment", onTemplate, undefined, "held"],
  ["Deployment", { ...onTemplate, mode: "warn" }, undefined, "starts"],
  ["Deployment", { needs: NEED, mode: "reject-pods" }, undefined, "pods refused"],
  ["StatefulSet", { needs: NEED, mode: "reject" }, undefined, "refused"],
  ["Job", { needs: NEED, spec: { activeDeadlineSeconds: 600 } }, undefined, "suspended"],
  ["Pod", { needs: NEED }, undefined, "held"],
  ["Deployment", {}, {}, "held"],
  ["Deployment", { needs: NEED, mode: "warn" }, { scope: "pod" }, "held"],
  ["Deployment", {}, { kinds: ["ReplicaSet"] }, "held"],
  ["Deployment", {}, { kinds: ["Pod"], mode: "reject-pods" }, "pods refused"],
  ["Deployment", {}, { kinds: ["Pod"], mode: "reject" }, "starts"],
  ["Deployment", {}, { kinds: ["Job"] }, "starts"],
  ["Deployment", { labels: tier }, { objectSelector: { matchLabels: tier } }, "held"],
  ["Deployment", {}, { objectSelector: { matchLabels: tier } }, "starts"],
  ["StatefulSet", {}, { mode: "reject-pods" }, "pods refused"],
  ["DaemonSet", {}, { mode: "reject-pods", kinds: ["DaemonSet"] }, "pods refused"],
  ["ReplicaSet", {}, { kinds: ["Deployment"] }, "starts"],
  ["Job", { spec: { activeDeadlineSeconds: 600 } }, { kinds: ["Job"] }, "suspended"],
  ["Job", { spec: { activeDeadlineSeconds: 600 } }, { kinds: ["CronJob"] }, "starts"],
  ["Job", {}, { mode: "reject" }, "refused"],
  ["Pod", {}, { kinds: ["Deployment"] }, "starts"],
  ["Pod", {}, {}, "held"],
] as const;

const made = [];
let why, audit;

beforeAll(async () => {
  const deploy = async ([kind, options, spec, expected], index) => {
    const gate = spec && (await enforce(policy({ needs: [NEED], ...spec })));
    const ns = await (gate ? namespaceUnder(gate) : namespace());
    const manifest = workload(kind, ns, "web", { state: "running", ...options });
    const answer = await tryApply(manifest);
    made[index] = { ns, gate, manifest, answer };
    if (expected === "starts") await untilPods(manifest, isReady);
    else if (expected !== "refused")
      await untilStatus(
        answer.body,
        expected === "pods refused" ? { newPods: "refused", refused: {} } : { heldPods: 1 },
      );
  };
  await Promise.all(ROWS.map(deploy));
  const names = made.flatMap(({ gate }) => gate?.metadata.name ?? []);
  [why, audit] = (await Promise.all([kubeneeds("why -A -o json"), kubeneeds(["audit", ...names, "-o", "json"])])).map(
    ({ stdout }) => JSON.parse(stdout),
  );
}, 120_000);

test.concurrent.each(ROWS.map((row, index) => [...row, index]))(
  "a %s with %j under %j: %s",
  async (kind, _options, _spec, expected, index) => {
    const { ns, gate, manifest, answer } = made[index];
    const source = gate ? `policy/${gate.metadata.name}` : "annotation";
    expect(answer.code).toBe(expected === "refused" ? 403 : 201);
    const pods = { starts: [false], held: [true] }[expected] ?? [];
    expect((await podsOf(manifest)).map(isHeld)).toEqual(pods);

    const stuck = { held: "held", suspended: "held", "pods refused": "refused" }[expected];
    const roots = why.roots.map((id) => why.nodes[id]).filter(({ namespace }) => namespace === ns);
    expect(
      roots.map(({ state, causes }) => [state, causes.map((cause) => [why.nodes[cause.id].title, cause.source])]),
    ).toEqual(stuck ? [[stuck, [[NEED, source]]]] : []);
    const status = (await find(statusRef(manifest)))?.status;
    if (stuck) expect(status.needs).toContainEqual({ need: NEED, source, state: "missing", reason: "not found" });
    else expect([status?.heldPods ?? 0, status?.newPods]).toEqual([0, undefined]);
    const lacking = audit.filter((entry) => entry.namespace === ns && entry.workload && entry.lacks.length > 0);
    expect(lacking.map((entry) => entry.workload)).toEqual(gate && stuck ? [`${kind.toLowerCase()}/web`] : []);

    await apply(configMap(ns, "go"));
    if (expected === "refused") await apply(manifest);
    // A controller that was refused may be backing off, and tries again at any change to its object.
    await eventually(async () => {
      if (expected === "pods refused")
        await apply({
          ...manifest,
          metadata: { ...manifest.metadata, annotations: { ...manifest.metadata.annotations, retry: `${Date.now()}` } },
        });
      expect((await podsOf(manifest)).map(isReady)).toEqual(kind === "DaemonSet" ? [true, true] : [true]);
    });
  },
);
