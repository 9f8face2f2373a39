import fc from "fast-check";
import { declare, layerOf } from "../../../src/core/declarations/declaration.ts";
import { declarationOf, workloadOf } from "../../../src/core/workloads/workload.ts";
import { cronJob, deployment, pod, replicaSet } from "../../cluster/support/builders.ts";

const layer = (entries) =>
  layerOf(Object.fromEntries(Object.entries(entries).map(([key, value]) => [`kubeneeds.io/${key}`, value])));
const texts = (declaration) => declaration?.needs.map(({ text }) => text);

describe("settings", () => {
  test.each([
    [{}, { mode: "hold", scope: "pod", onTimeout: "hold", timeoutMs: undefined, updateMode: undefined }],
    [{ mode: " Reject\n" }, { mode: "reject" }],
    [{ mode: "" }, { mode: "hold" }],
    [
      { "update-mode": "DELAY", scope: "revision" },
      { updateMode: "delay", scope: "revision" },
    ],
    [
      { timeout: "1h30m", "on-timeout": "release" },
      { timeoutMs: 5_400_000, onTimeout: "release" },
    ],
    [{ timeout: "10 minutes" }, { timeoutMs: 600_000 }],
    [{ timeout: "1.5S" }, { timeoutMs: 1500 }],
  ])("%j", (settings, expected) => {
    expect(declare("Deployment", [layer({ needs: "cm/a", ...settings })])).toMatchObject({ ...expected, errors: [] });
  });

  test.each([
    [{ mode: "rejct" }, /kubeneeds.io\/mode: "rejct" is not one of .*did you mean reject\?/],
    [{ "update-mode": "hold" }, /is not one of reject, delay/],
    [{ timeout: "600" }, /write a number and a unit/],
    [{ timeout: "10m 5x" }, /not a duration/],
    [{ timeout: "0s" }, /above zero/],
    [{ timeout: "-5m" }, /not a duration/],
    [{ needs: "pod -l a=b --same-node" }, /works only for DaemonSets/],
  ])("%j is malformed", (settings, message) => {
    expect(declare("Deployment", [layer({ needs: "cm/a", ...settings })]).errors).toEqual([
      expect.stringMatching(message),
    ]);
  });

  test("--same-node needs a mode that sees each pod", () => {
    const errors = (mode) => declare("DaemonSet", [layer({ needs: "pod -l a=b --same-node", mode })]).errors;
    expect(errors("hold")).toEqual([]);
    expect(errors("reject")).toEqual([expect.stringContaining("use hold or reject-pods")]);
  });
});

test.each([[{}], [{ needs: "" }], [{ needs: " \n# later\n", mode: "nonsense" }], [{ mode: "reject" }]])(
  "%j declares nothing",
  (entries) => {
    expect(declare("Deployment", [layer(entries)])).toBeUndefined();
  },
);

test("needs add up, and the innermost setting wins", () => {
  const outer = layer({ needs: "cm/a, cm/b", mode: "reject", timeout: "1m" });
  const declaration = declare("Deployment", [outer, layer({ needs: "cm/b, cm/c", mode: "warn", timeout: " " })]);
  expect(texts(declaration)).toEqual(["cm/a", "cm/b", "cm/c"]);
  expect(declaration).toMatchObject({ mode: "warn", timeoutMs: 60_000 });
});

test("the limit counts the layers together", () => {
  const forty = (prefix) => layer({ needs: Array.from({ length: 40 }, (_, n) => `cm/${prefix}${n}`).join("\n") });
  expect(declare("Deployment", [forty("a"), forty("b")]).errors).toEqual([
    expect.stringContaining("80 needs together"),
  ]);
});

test("slips get a warning, and the gate's own marks get none", () => {
  const entries = { needs: "cm/a", timout: "5m", "on-timeout": "release", inherited: "true", "held-by": "x" };
  expect(declare("Pod", [layer(entries)]).warnings).toEqual([
    "unknown annotation kubeneeds.io/timout; did you mean kubeneeds.io/timeout?",
    "kubeneeds.io/on-timeout does nothing without kubeneeds.io/timeout",
  ]);
});

test.each([
  ["Deployment", "hold", false],
  ["Deployment", "delay", true],
  ["Deployment", "reject-pods", true],
  ["Pod", "delay", false],
  ["Pod", "reject", true],
])("a timeout on a %s in mode %s is remarked on: %s", (kind, mode, remarked) => {
  const remark = `kubeneeds.io/timeout limits a hold, and does nothing in mode ${mode}`;
  expect(declare(kind, [layer({ needs: "cm/a", mode, timeout: "5m" })]).warnings).toEqual(remarked ? [remark] : []);
});

describe("a pod", () => {
  const marker = { "kubeneeds.io/inherited": "true" };
  const stale = workloadOf(replicaSet("ns", "web-1", { needs: "cm/old" }));
  const owner = workloadOf(
    deployment("ns", "web", { needs: "cm/new", podAnnotations: { "kubeneeds.io/needs": "cm/next" } }),
  );
  const made = (podAnnotations) => workloadOf(pod("ns", "web-1-x", { podAnnotations }));

  test("with the marker follows its topmost owner, and its own template", () => {
    expect(texts(declarationOf([made({ ...marker, "kubeneeds.io/needs": "cm/own" }), stale, owner]))).toEqual([
      "cm/new",
      "cm/own",
    ]);
  });

  test("without the marker follows nobody", () => {
    expect(declarationOf([made({}), stale, owner])).toBeUndefined();
  });

  test("of a CronJob follows its job template too", () => {
    const nightly = cronJob("ns", "nightly", { needs: "cm/a", mode: "warn" });
    nightly.spec.jobTemplate.metadata = { annotations: { "kubeneeds.io/needs": "cm/b", "kubeneeds.io/mode": "hold" } };
    const declaration = declarationOf([made(marker), workloadOf(nightly)]);
    expect([texts(declaration), declaration.mode]).toEqual([["cm/a", "cm/b"], "hold"]);
  });
});

test("no annotation throws, and no control character comes back", () => {
  const key = fc.oneof(
    fc.constantFrom("needs", "mode", "update-mode", "scope", "timeout", "on-timeout"),
    fc.string({ unit: "binary" }),
  );
  const property = fc.property(fc.dictionary(key, fc.string({ unit: "binary" })), (entries) => {
    const { errors = [], warnings = [] } = declare("Job", [layer({ needs: "cm/a", ...entries })]) ?? {};
    expect([...errors, ...warnings].join("")).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
