import { holdingPolicy, needSet, untilCondition, untilEvent, untilStatus } from "./support/holds.ts";
import {
  apply,
  as,
  create,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  isReady,
  job,
  kubeneeds,
  namespace,
  pod,
  podsOf,
  ref,
  service,
  statefulSet,
  tenant,
  unique,
  untilPods,
} from "./support/index.ts";
import { readerOf } from "./support/reader.ts";

const ageless = (text) => text.replace(/(held|refused) for \d+s/g, "$1").replace(/ {3,}through/g, " through");

test.concurrent("why follows a Service to its workload and on to the Job that failed", async () => {
  const ns = await namespace();
  await apply(job(ns, "init", { state: "failed" }), service(ns, "db"));
  const db = await apply(statefulSet(ns, "db", { needs: "job/init" }));
  const api = await apply(deployment(ns, "api", { needs: "service/db", replicas: 2 }));
  const small = await apply(pod(ns, "small", { needs: "cm/settings" }));
  await Promise.all([
    untilStatus(db, { state: "failed", heldPods: 1 }),
    untilPods(api, isHeld, 2),
    untilPods(small, isHeld),
  ]);

  const [tree, all, json] = await Promise.all([
    kubeneeds(`why deploy api -n ${ns}`),
    kubeneeds(`why -n ${ns}`),
    kubeneeds("why -A -o json"),
  ]);
  const failure = "job/init: failed (FAILURE)";
  const plain = ({ stdout }) =>
    ageless(stdout)
      .replace(/\(.*BackoffLimitExceeded.*container app ended with exit code 1.*\)/g, "(FAILURE)")
      .replace(/logs init-\w+/, "logs POD")
      .split("\n");
  expect(tree.code).toBe(1);
  expect(plain(tree)).toEqual([
    "deployment/api: 2 pods held",
    "└─ service/db: waiting (no ready endpoint)",
    "   └─ statefulset/db: 1 pod held",
    `      └─ ${failure}`,
    "",
    `Root cause: ${failure}`,
    `  try: kubectl logs POD -c app -n ${ns}`,
    "",
  ]);
  expect(plain(all)).toEqual([
    failure,
    `  try: kubectl logs POD -c app -n ${ns}`,
    "  stops 2 workloads, with 3 pods held:",
    "    deployment/api   2 pods held through service/db -> statefulset/db",
    "    statefulset/db   1 pod held",
    "",
    "cm/settings: missing (not found)",
    "  stops 1 workload, with 1 pod held:",
    "    pod/small   1 pod held",
    "",
    "3 workloads, 4 held pods, 2 root causes",
    "",
  ]);
  const { nodes, rootCauses } = JSON.parse(json.stdout);
  const here = rootCauses.filter(({ id }) => nodes[id].namespace === ns);
  expect(here.map(({ id, heldPods }) => [nodes[id].title, heldPods])).toEqual([
    ["job/init", 3],
    ["cm/settings", 1],
  ]);
});

test.concurrent(
  "why ends at an unready pod, a Service that selects nothing, and a workload whose pods are refused",
  async () => {
    const ns = await namespace();
    await apply(service(ns, "cache"), service(ns, "typo"), service(ns, "mesh"));
    const cache = await apply(deployment(ns, "cache", { state: "unready" }));
    const mesh = await apply(deployment(ns, "mesh", { needs: "configmap/certs", mode: "reject-pods" }));
    const api = await apply(deployment(ns, "api", { needs: "svc/cache, svc/typo, svc/mesh" }));
    const [[unready]] = await Promise.all([
      untilPods(cache, ({ status }) => status.phase === "Running"),
      untilPods(api, isHeld),
      untilStatus(mesh, { state: "missing" }),
    ]);
    const { stdout } = await kubeneeds(`why deployment/api -n ${ns}`);
    expect(stdout).toContain(`│     └─ pod/${unready.metadata.name}: waiting (not ready`);
    expect(stdout).toContain("no workload makes pods with the labels app=typo");
    expect(ageless(stdout)).toContain(
      "   └─ deployment/mesh: refused (its new pods are refused)\n      └─ configmap/certs: missing",
    );
    expect(stdout.match(/(?<=^Root cause: )[^:]+/gm).sort()).toEqual([
      "configmap/certs",
      `pod/${unready.metadata.name}`,
      "svc/typo",
    ]);
  },
);

test.concurrent("why gives a cycle's path, also to a tenant who can see half of it", async () => {
  const [a, b] = await Promise.all([namespace(), namespace()]);
  await apply(service(a, "a"), service(b, "b"));
  const [first, , user] = await Promise.all([
    apply(deployment(a, "a", { needs: `service/b -n ${b}` })),
    apply(deployment(b, "b", { needs: `service/a -n ${a}` })),
    tenant(a),
  ]);
  await untilStatus(first, { cycle: expect.any(String) });
  const [whole, half] = await Promise.all([kubeneeds, user.kubeneeds].map((run) => run(`why deployment/a -n ${a}`)));
  expect(whole.stdout).toContain(
    `Root cause: a cycle: deployment/a -> service/b -n ${b} -> deployment/b -n ${b} -> service/a -> deployment/a\n`,
  );
  expect(half.stdout).toContain(`└─ service/b -n ${b}: waiting (no ready endpoint), as the gate last reported`);
  expect(half.stdout).toContain(`a cycle: deployment/a -> service/b -n ${b} -> (another namespace) -> deployment/a\n`);
});

test.concurrent("why shows policies and NeedSets, as far as each caller may know them", async () => {
  const [ns, platform] = await Promise.all([namespace(), namespace()]);
  const set = `needset/${(await needSet([`configmap/mesh -n ${platform}`])).metadata.name}`;
  const policy = await holdingPolicy(ns, { needs: [set, "service/proxy"], message: "Ask the platform team" });
  const source = `policy/${policy.metadata.name}`;
  const [web, user, reader] = await Promise.all([
    apply(deployment(ns, "web", { needs: "secret/token" })),
    tenant(ns),
    readerOf(ns, ["pods"]),
    apply({ ...ref("v1", "Secret", ns, "token") }),
  ]);
  const [held] = await untilPods(web, isHeld);
  await Promise.all([untilStatus(web, { heldPods: 1 }), untilCondition(held, { status: "False" })]);
  const [admin, own, bare, everywhere] = await Promise.all([
    kubeneeds(`why deployment/web -n ${ns}`),
    user.kubeneeds(`why deployment/web -n ${ns}`),
    reader.kubeneeds(`why pod/${held.metadata.name} -n ${ns}`),
    user.kubeneeds("why -A"),
  ]);
  expect(admin.stdout).toContain(`configmap/mesh -n ${platform}: missing (not found) [${source}, ${set}]`);
  expect(admin.stdout).toContain(`${source}: Ask the platform team`);
  // The caller can see the Secret. The gate cannot, and that is what holds the pod.
  expect(admin.stdout).toContain("secret/token: unknown (the gate may not look at Secrets");
  expect(own.stdout).toContain(
    `configmap/mesh -n ${platform}: missing (not found), as the gate last reported [${source}]`,
  );
  expect(own.stdout).toContain(`service/proxy: missing (not found) [${source}]`);
  expect(own.stdout).toContain(`${source}: Ask the platform team\n`);
  expect(bare).toMatchObject({ code: 1, stdout: expect.stringMatching(/condition says: .*service\/proxy: missing/) });
  expect(everywhere).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining("forbidden") });
});

test.concurrent("why tells a tenant of a policy that refuses its pods, which it may not read", async () => {
  const ns = await namespace();
  const policy = await holdingPolicy(ns, { mode: "reject-pods", needs: ["configmap/a", "job/b"], message: "Ask us" });
  const source = `policy/${policy.metadata.name}`;
  const [user] = await Promise.all([tenant(ns), apply(deployment(ns, "web"), statefulSet(ns, "db"))]);
  const lines = [
    `configmap/a: missing (not found) [${source}]`,
    `job/b: missing (not found) [${source}]`,
    `${source}: Ask us`,
  ];
  for (const target of ["deployment/web", "statefulset/db", ""]) {
    await eventually(async () => {
      const { code, stdout } = await user.kubeneeds(`why -n ${ns} ${target}`.trim());
      for (const text of [`${target}: refused`, ...lines]) expect(stdout).toContain(text);
      expect(code).toBe(1);
    });
  }
});

test.concurrent("release frees one workload, from our gate only, and says who did it", async () => {
  const ns = await namespace();
  const podSpec = { schedulingGates: [{ name: "example.com/other" }] };
  const [web, other, user] = await Promise.all([
    apply(deployment(ns, "web", { needs: "configmap/never", replicas: 2, podSpec })),
    apply(deployment(ns, "other", { needs: "configmap/never" })),
    tenant(ns),
  ]);
  const [[held]] = await Promise.all([untilPods(web, isHeld, 2), untilPods(other, isHeld)]);
  await untilCondition(held, { status: "False" });
  const [dry, absent] = await Promise.all([
    kubeneeds("release -A --dry-run -o json"),
    kubeneeds(`release deployment/wbe -n ${ns}`),
  ]);
  const rehearsed = { namespace: ns, outcome: "released", dryRun: true, heldBy: ["annotation"] };
  expect(JSON.parse(dry.stdout).filter(({ namespace }) => namespace === ns)).toMatchObject(Array(3).fill(rehearsed));
  expect(absent).toMatchObject({ code: 2, stderr: `error: there is no deployment/wbe in namespace ${ns}\n` });
  expect((await podsOf(web)).map(isHeld)).toEqual([true, true]);

  expect(await user.kubeneeds(`release deployment/web -n ${ns}`)).toMatchObject({
    stderr: "",
    code: 0,
    stdout: expect.stringContaining("released 2 of 2 held pods\n"),
  });
  expect((await podsOf(web)).map(({ spec }) => spec.schedulingGates)).toEqual(Array(2).fill(podSpec.schedulingGates));
  expect(await untilEvent(held, "ReleasedByHand")).toMatchObject({
    type: "Warning",
    message: expect.stringContaining(user.user),
  });
  // The stock roles cannot write a pod's status, so the gate turns the condition.
  await untilCondition(held, { status: "True", reason: "ReleasedByHand" });
  await untilStatus(web, { heldPods: 0 });
  expect((await podsOf(other)).map(isHeld)).toEqual([true]);
});

test.concurrent("release tells a tenant why a policy's hold stays, and lifts it for whoever is on call", async () => {
  const ns = await namespace();
  const policy = await holdingPolicy(ns, { needs: ["configmap/never"] });
  const onCall = as(unique("on-call"));
  const [web, user] = await Promise.all([apply(deployment(ns, "web")), tenant(ns)]);
  await create({
    ...ref("rbac.authorization.k8s.io/v1", "RoleBinding", ns, onCall.user),
    roleRef: { kind: "ClusterRole", name: "kubeneeds-on-call" },
    subjects: [{ kind: "User", name: onCall.user }],
  });
  const [[held]] = await Promise.all([untilPods(web, isHeld), waitFor(() => onCall.list(ref("v1", "Pod", ns)))]);
  const refusals = await Promise.all(
    ["", "--dry-run=server"].map((flag) => user.kubeneeds(`release deploy/web -n ${ns} ${flag}`)),
  );
  const reason = `stays held: policy/${policy.metadata.name} holds it, and lifting that takes the verb release`;
  for (const refusal of refusals) expect(refusal).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
  expect(isHeld(await get(held))).toBe(true);

  expect(await onCall.kubeneeds(`release --all -n ${ns}`)).toMatchObject({ code: 0, stderr: "" });
  await untilPods(web, isReady);
});

test("release -A leaves no pod held", async () => {
  const pods = await Promise.all([1, 2].map(async () => apply(pod(await namespace(), "bare", { needs: "cm/never" }))));
  expect(pods.map(isHeld)).toEqual([true, true]);
  expect((await kubeneeds("release -A")).code).toBe(0);
  expect((await Promise.all(pods.map(get))).map(isHeld)).toEqual([false, false]);
});
