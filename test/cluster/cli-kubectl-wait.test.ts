import {
  apply,
  configMap,
  crd,
  daemonSet,
  deployment,
  eventually,
  get,
  isReady,
  job,
  kubectl,
  kubeneeds,
  namespace,
  NODES,
  patchStatus,
  pod,
  remove,
  sandbox,
  setState,
  unique,
  untilPods,
} from "./support/index.ts";
import { startKubeneeds } from "./support/running.ts";

const group = `${unique("parity")}.example`;
const team = unique("team");
let ns: string, other: string, hasForCreate: boolean;

beforeAll(async () => {
  [ns, other] = await Promise.all([namespace(), namespace()]);
  const labels = { team };
  const gadget = (name: string, metadata = {}) => ({
    apiVersion: `${group}/v1`,
    kind: "Gadget",
    metadata: { namespace: ns, name, ...metadata },
  });
  const ready = (observedGeneration?: number) => [{ type: "Ready", status: "True", observedGeneration }];
  const web = await apply(crd(group, "Gadget"), deployment(ns, "web", { labels }));
  const idle = await apply(daemonSet(ns, "idle", { podSpec: { nodeSelector: { absent: "true" } } }));
  const done = await apply(job(ns, "done", { labels }));
  const broken = await apply(job(ns, "broken", { state: "failed" }));
  const slow = await apply(pod(other, "slow", { labels, state: "unready", podSpec: { nodeName: NODES[0] } }));
  await apply({ apiVersion: "v1", kind: "Secret", metadata: { namespace: ns, name: "key" }, stringData: { a: "b" } });
  const statuses = {
    good: {
      phase: "Up",
      count: 3,
      on: true,
      text: "up\n",
      none: [],
      ports: [{ ip: "a" }, { ip: "b" }],
      conditions: ready(),
    },
    stale: { observedGeneration: 0, conditions: ready() },
    current: { observedGeneration: 0, conditions: ready(1) },
    nested: { parents: [{ conditions: ready() }], copies: ["x", "x"] },
    leaving: { conditions: ready() },
  };
  for (const [name, status] of Object.entries(statuses))
    await patchStatus(
      await apply(gadget(name, name === "leaving" ? { finalizers: ["test.example/keep"] } : {})),
      status,
    );
  await remove(gadget("leaving"));
  await eventually(async () => {
    expect((await get(web)).status.availableReplicas).toBe(1);
    expect((await get(idle)).status.observedGeneration).toBe(1);
    expect((await get(done)).status.completionTime).toBeDefined();
    expect((await get(broken)).status.conditions).toContainEqual(expect.objectContaining({ type: "Failed" }));
    expect((await get(slow)).status.phase).toBe("Running");
  });
  hasForCreate = (await kubectl("wait --help")).stdout.includes("--for=create");
});

afterAll(() =>
  sandbox.api.patch(`/apis/${group}/v1/namespaces/${ns}/gadgets/leaving`, { metadata: { finalizers: null } }, "merge"),
);

/** Whether each program finds the line met. */
async function both(line: string) {
  const args = line.includes(" -A") ? `wait ${line}` : `wait ${line} -n ${ns}`;
  // kubectl's --for=create polls, and gets no look at all with a timeout of 0.
  const timeout = line.includes("=create") ? "10s" : "0";
  const [theirs, ours] = await Promise.all([kubectl(`${args} --timeout=${timeout}`), kubeneeds(`${args} --timeout=0`)]);
  return {
    kubectl: theirs.code === 0,
    kubeneeds: ours.code === 0,
    ours: ours.stdout,
    theirs: theirs.stdout + theirs.stderr,
  };
}

const fill = (line: string) =>
  line.replaceAll("TEAM", team).replaceAll("gadget/", `gadget.${group}/`).replaceAll("GROUP", group);

test.concurrent.each([
  ["--for=condition=available deployment web", true],
  ["--for=condition=Available=false deployments.v1.apps/web", false],
  ["--for condition=established crd/gadgets.GROUP crd/needsets.kubeneeds.io", true],
  ["--for=condition=Ready gadget/stale", false],
  ["--for=condition=Ready gadget/current", true],
  ["--for=condition=Failed job/done", false],
  ["--for=condition=Failed job/broken", true],
  ["--for=jsonpath={.status.count}=3 gadget/good", true],
  ["--for=jsonpath=status.on=true gadget/good", true],
  ["--for=jsonpath={.status.text}=up gadget/good", true],
  ["--for=jsonpath={.status.phase}=up gadget/good", false],
  ["--for=jsonpath={.status.ports[].ip}=a gadget/good", true],
  ['--for=jsonpath={..conditions[?(@.type=="Ready")].status}=True gadget/good', true],
  ["--for=jsonpath={.status.absent} gadget/good", false],
  ["--for=jsonpath={.status.succeeded} jobs --all=true", false],
  ["--for=jsonpath={.metadata.uid} deploy,jobs -l team=TEAM", true],
  ["--for=jsonpath={.status.phase}=Succeeded pods -l job-name=done", true],
  ["--for=delete pods -l job-name=done", false],
  ["--for=delete pods -l app=absent", true],
  ["--for=delete gadget/leaving", false],
  ["--for=create pods -l job-name=done", true],
  ["--for=condition=Ready pods -A -l team=TEAM,app!=done", false],
  ["--for=condition=Ready pods -A -l team=TEAM --field-selector status.phase=Running,metadata.name!=slow", true],
  ["--for=jsonpath={.data.a} secret/key", true],
  ["--for=delete pods --field-selector status.phase=Failed", false],
  ["--for=delete pods --field-selector status.phase=Pending", true],
])("kubectl wait and kubeneeds wait agree: %s is %s", async (line, met) => {
  // kubectl 1.30 has no --for=create.
  const known = hasForCreate || !line.includes("=create");
  // The words show that neither program merely refused the line.
  expect(await both(fill(line))).toEqual({
    kubectl: met && known,
    kubeneeds: met,
    theirs: expect.stringMatching(!known ? /unrecognized/ : met ? /^(.* condition met\n)*$/ : /condition not met/),
    ours: expect.stringMatching(/: (ready|waiting|missing|failed) \(/),
  });
});

// Each of these is a row of the table in docs/migrating.md.
test.concurrent.each([
  ["a terminating object", "--for=condition=Ready gadget/leaving", false],
  ["an empty field", "--for=jsonpath={.status.none} gadget/good", false],
  ["one of several types with no match", "--for=jsonpath={.metadata.uid} deploy,sts -l team=TEAM", false],
  ["finished pods among others", "--for=condition=Ready pods --all", true],
  ["a path with several values", "--for=jsonpath={.status.copies[*]}=x gadget/nested", true],
  ["a nested condition", "--for=condition=Ready gadget/nested", true],
])("they differ on purpose for %s", async (_name, line, met) => {
  expect(await both(fill(line))).toMatchObject({ kubectl: !met, kubeneeds: met });
});

test.concurrent("--optional is met by a DaemonSet that selects no node", async () => {
  const { code, stdout } = await kubeneeds(["check", "ds/idle --optional", "ds/idle", "-n", ns]);
  expect(stdout).toBe(
    "ds/idle --optional: ready (optional, and runs on no node)\nds/idle: waiting (runs on no node)\n",
  );
  expect(code).toBe(1);
});

test.concurrent("a field that the API server cannot select by is bad usage, not a wait", async () => {
  expect(await kubeneeds(`wait pods --field-selector spec.colour=red -n ${ns}`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("field label not supported: spec.colour"),
  });
});

test.concurrent("wait follows -A and --field-selector by watch", async () => {
  const [a, b, app] = [await namespace(), await namespace(), unique("agent")];
  const late = await apply(
    pod(a, "early", { labels: { role: app } }),
    pod(b, "late", { labels: { role: app }, state: "unready" }),
  );
  await apply(configMap(a, "keep"), configMap(a, "old"));
  const old = `cm -n ${a} --field-selector metadata.name=old --for delete`;
  const wait = startKubeneeds(["wait", `pods -A -l role=${app}`, old], sandbox.env);
  await wait.prints(`${b}/late`);
  await remove(configMap(a, "old"));
  await wait.prints("--for delete: ready (gone)");
  await setState(late, "running");
  expect(await wait.ended).toMatchObject({ code: 0 });
});

test.concurrent("wait sees how a Job ended, though its TTL deletes it at once", async () => {
  const home = await namespace();
  const start = (test: string) => startKubeneeds(`wait job/brief ${test} -n ${home}`, sandbox.env);
  const [complete, failed] = [start("--for=condition=Complete"), start("--for=condition=Failed")];
  await Promise.all([complete.prints("missing"), failed.prints("missing")]);
  const brief = await apply(job(home, "brief", { state: "running", spec: { ttlSecondsAfterFinished: 0 } }));
  await Promise.all([complete.prints("waiting"), failed.prints("waiting"), untilPods(brief, isReady)]);
  await setState(brief, "succeeded");
  expect(await complete.ended).toMatchObject({ code: 0 });
  expect(await failed.ended).toEqual({ code: 1, output: expect.stringContaining("can no longer meet this test") });
});

test.concurrent("a Job that ended before the wait stops counting once it is deleted", async () => {
  const home = await namespace();
  const old = await apply(job(home, "migrate"));
  await eventually(async () => expect((await get(old)).status.completionTime).toBeDefined());
  await apply(configMap(home, "first"));
  const wait = startKubeneeds(`wait job/migrate cm/first cm/never -n ${home}`, sandbox.env);
  await wait.prints("job/migrate: ready");
  // Once this change shows, the watches are running.
  await remove(configMap(home, "first"));
  await wait.prints("cm/first: missing");
  await remove(old);
  await wait.prints("job/migrate: missing").finally(() => wait.child.kill());
});
