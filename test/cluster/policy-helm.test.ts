import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { apply, configMap, deployment, isReady, remove, tenant, untilPods } from "./support/index.ts";
import { enforce, heldBy, namespaceUnder, policy } from "./support/policies.ts";

const chart = mkdtempSync(join(tmpdir(), "kubeneeds-chart-"));
mkdirSync(join(chart, "templates"));
writeFileSync(join(chart, "Chart.yaml"), stringify({ apiVersion: "v2", name: "shop", version: "1.0.0" }));
writeFileSync(
  join(chart, "templates", "web.yaml"),
  stringify(deployment("{{ .Release.Namespace }}", "web", { image: "app:{{ .Values.tag }}" })),
);
afterAll(() => rmSync(chart, { recursive: true }));

async function releaseUnder(mode) {
  const gate = await enforce(policy({ needs: ["configmap/open"], mode, message: "Ask the platform team." }));
  const ns = await namespaceUnder(gate);
  const { helm } = await tenant(ns);
  const install = (flags) => helm(["upgrade", "--install", "shop", chart, "-n", ns, ...flags.split(" ")]);
  return { gate, ns, install };
}

test.concurrent("under hold, helm --wait ends when the need is met", async () => {
  const { gate, ns, install } = await releaseUnder("hold");
  const installing = install("--set tag=1 --wait --timeout 60s");
  await heldBy(gate, deployment(ns, "web"));
  await apply(configMap(ns, "open"));
  const { code, stdout, stderr } = await installing;
  expect(stdout + stderr).toContain("will be held for configmap/open");
  expect(code).toBe(0);
});

test.concurrent("under reject, Helm prints the refusal, and an unchanged upgrade passes", async () => {
  const { ns, install } = await releaseUnder("reject");
  await apply(configMap(ns, "open"));
  expect(await install("--set tag=1")).toMatchObject({ code: 0 });
  await untilPods(deployment(ns, "web"), isReady);
  await remove(configMap(ns, "open"));
  expect(await install("--set tag=1")).toMatchObject({ code: 0 });
  expect(await install("--set tag=2")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Ask the platform team"),
  });
});
