import { parseAllDocuments } from "yaml";
import { CHART, get, helm, metrics, namespace, ref, RELEASE, tryCreate } from "./support/index.ts";

async function rendered(args: string): Promise<string> {
  const { code, stdout, stderr } = await helm(["template", RELEASE, CHART, ...args.split(" ")]);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

test("the gate and the uninstall hook meet the restricted Pod Security Standard", async () => {
  const restricted = await namespace({ labels: { "pod-security.kubernetes.io/enforce": "restricted" } });
  const hooks = parseAllDocuments(await rendered("--show-only templates/disarm.yaml")).map((one) => one.toJS());
  const workloads = [
    await get(ref("apps/v1", "Deployment", RELEASE, RELEASE)),
    hooks.find(({ kind }) => kind === "Job"),
  ];
  for (const workload of workloads) {
    const spec = { ...workload.spec.template.spec, serviceAccountName: "default" };
    const answer = await tryCreate({ ...ref("v1", "Pod", restricted, "gate"), spec }, { dryRun: true });
    expect([answer.code, answer.message]).toEqual([201, ""]);
  }
});

test("alerts and panels name only metrics that the gate has", async () => {
  const text = await rendered("--set monitoring.alerts.enabled=true,monitoring.dashboard.enabled=true");
  const names = new Set([...text.matchAll(/((?:kubeneeds|process)_\w+?)(?:_bucket)?\{/g)].map(([, name]) => name));
  const [scrape] = (await metrics()).texts;
  expect([...names]).toContain("kubeneeds_held_pods");
  expect([...names].filter((name) => !scrape!.includes(`# TYPE ${name} `))).toEqual([]);
});
