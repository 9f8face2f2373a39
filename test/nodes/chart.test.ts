import { afterAll } from "@jest/globals";
import * as nodes from "./support/index.ts";

const { apply, create, deployment, gatePods, isHeld, isReady, job, namespace, pod } = nodes;
const { ref, RELEASE, running, sandbox, service, serving, tryCreate, untilPods } = nodes;

afterAll(() => sandbox.install());

test("no apply fails or passes unchecked during a rolling restart, which leaves a replica on each node", async () => {
  const ns = await namespace();
  await apply(nodes.configMap(ns, "present"));
  // The scheduler now prefers node-2, unless the chart's spreading works on nodes that have no zone.
  const container = { resources: { requests: { cpu: "500m" } } };
  await untilPods(await create(pod(ns, "large", serving({ node: "node-1", container }))), isReady);
  const before = (await gatePods()).map(({ metadata }) => metadata.name);
  const answers = { present: new Set<string>(), absent: new Set<string>() };
  let [rolling, applies] = [true, 0];
  async function load(need: keyof typeof answers): Promise<void> {
    while (rolling) {
      const options = serving({ needs: `configmap/${need}`, mode: "reject", replicas: 0 });
      const { code, message } = await nodes.tryApply(deployment(ns, `app-${applies++}`, options), { dryRun: true });
      answers[need].add(message.includes("configmap/absent") ? "refused for its need" : `${code} ${message}`.trim());
    }
  }
  const loads = Promise.all([load("present"), load("absent")]);
  try {
    expect((await nodes.kubectl(`rollout restart deployment/${RELEASE} -n ${RELEASE}`)).code).toBe(0);
    await sandbox.gateReady();
  } finally {
    rolling = false;
    await loads;
  }
  expect((await gatePods()).filter(({ metadata }) => before.includes(metadata.name))).toEqual([]);
  expect((await gatePods()).map(({ spec }) => spec.nodeName).sort()).toEqual(nodes.NODES);
  expect(applies).toBeGreaterThan(20);
  expect([[...answers.present], [...answers.absent]]).toEqual([["201"], ["refused for its need"]]);
});

test("a tcp/ need is refused until its address is allowed, and then waits for the port", async () => {
  const ns = await namespace();
  const address = `db.${ns}.svc.cluster.local:8080`;
  const web = deployment(ns, "web", serving({ needs: `tcp/${address}` }));
  expect((await tryCreate(web)).message).toContain("probes.allow");

  await sandbox.install([`probes.allow={${address}}`]);
  await apply(service(ns, "db"), web);
  await untilPods(web, isHeld);
  // Not `unknown`: the gate has resolved the name through the cluster's DNS, and kube-proxy has refused the connection.
  await nodes.eventually(async () => {
    const { status } = await nodes.get(ref("kubeneeds.io/v1alpha1", "NeedsStatus", ns, "deployment-web"));
    expect(JSON.stringify(status)).toMatch(/refused/i);
  });
  await apply(deployment(ns, "db", serving()));
  await untilPods(web, isReady);
});

test("the uninstall hook starts every held pod and suspended Job", async () => {
  const ns = await namespace();
  const needs = "configmap/never";
  const web = await apply(deployment(ns, "web", serving({ needs, replicas: 2 })));
  const bare = await create(pod(ns, "bare", serving({ needs })));
  const report = await create(job(ns, "report", running("true", { needs, spec: { activeDeadlineSeconds: 600 } })));
  expect([isHeld(bare), report.spec.suspend]).toEqual([true, true]);
  await untilPods(web, isHeld, 2);

  const { code, stderr } = await nodes.helm(`uninstall ${RELEASE} -n ${RELEASE}`);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  await untilPods(web, isReady, 2);
  await untilPods(bare, isReady);
  await untilPods(report, ({ status }) => status.phase === "Succeeded");
  for (const kind of ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]) {
    expect(await nodes.list(ref("admissionregistration.k8s.io/v1", kind))).toEqual([]);
  }
});
