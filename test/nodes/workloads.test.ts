import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { mustRun } from "../sandbox/processes.ts";
import * as nodes from "./support/index.ts";

const { apply, create, deployment, eventually, exec, get, isHeld, isReady, job, logsOf, namespace, pod } = nodes;
const { ref, RELEASE, running, sandbox, service, serving, untilPods, waitFor } = nodes;

test.concurrent("the chart runs on its defaults, with a replica on each node", async () => {
  const { stdout } = await nodes.helm(`get values ${RELEASE} -n ${RELEASE} -o json`);
  expect(JSON.parse(stdout) ?? {}).toEqual({});
  const gates = await nodes.gatePods();
  expect(gates.map(isReady)).toEqual([true, true]);
  expect(gates.map(({ spec }) => spec.nodeName).sort()).toEqual(nodes.NODES);
  const { stdout: status } = await exec(gates[0], "cat", "/proc/1/status");
  expect(status).toMatch(/^Uid:\s+65532\b[^]*^CapEff:\s+0+$[^]*^Seccomp:\s+2$/m);
});

test.concurrent("after `. DIR/env`, an ordinary shell has kubectl, helm and kubeneeds, and busybox runs", async () => {
  const script = `. "$1/env"
    helm list -q -n ${RELEASE}
    kubectl run hello -n "$2" --image=busybox --restart=Never -- echo hello from a pod
    kubeneeds wait pod/hello -n "$2" --for 'jsonpath={.status.phase}=Succeeded' --timeout 150s
    kubectl logs hello -n "$2"`;
  const env = { PATH: "/usr/bin:/bin" };
  const output = await mustRun("sh", ["-ec", script, "-", sandbox.dir, await namespace()], { env });
  expect(output).toMatch(/^kubeneeds$[^]*^hello from a pod$/m);
});

test.concurrent("a held pod starts when its Service is ready, and reaches it on the other node", async () => {
  const ns = await namespace();
  // The gate and kube-proxy hear of the endpoint at the same time, and kube-proxy may take a second to route it.
  const script = "until wget -qO- db:8080 2>/dev/null; do sleep 1; done";
  const client = await create(job(ns, "client", running(script, { needs: "service/db", node: "node-1" })));
  await untilPods(client, isHeld);

  const container = { readinessProbe: { exec: { command: ["test", "-f", "/tmp/open"] }, periodSeconds: 1 } };
  const db = await apply(service(ns, "db"), deployment(ns, "db", serving({ text: "rows", node: "node-2", container })));
  const [unready] = await untilPods(db, ({ status }) => status.phase === "Running");
  expect((await nodes.podsOf(client)).map(isHeld)).toEqual([true]);

  await exec(unready, "touch", "/tmp/open");
  const [done] = await untilPods(client, ({ status }) => ["Succeeded", "Failed"].includes(status.phase));
  expect(await logsOf(done)).toBe("rows\n");
});

test.concurrent("the gate turns a tenant's pod away from the webhook port, and serves the host network", async () => {
  const ns = await namespace();
  const call = `
    const options = { host: process.argv[1], path: "/validate", method: "POST", rejectUnauthorized: false };
    https.request(options, (answer) => console.log(String(answer.resume().statusCode))).end("{}");`;
  const { clusterIP } = (await get(ref("v1", "Service", RELEASE, RELEASE))).spec;
  const statusFrom = async (name: string, podSpec = {}) => {
    const [caller] = await untilPods(
      await create(pod(ns, name, running("sleep 600", { image: "node:1", podSpec }))),
      isReady,
    );
    return async () => (await exec(caller, "node", "-e", call, clusterIP)).stdout.trim();
  };
  const [tenant, host] = await Promise.all([statusFrom("tenant"), statusFrom("host", { hostNetwork: true })]);
  await eventually(async () => expect(await tenant()).toBe("403"));
  // The body is no AdmissionReview.
  expect(await host()).toBe("400");
});

test.concurrent("`kubeneeds wait` holds a pod back as an init container, with a Role that cannot watch", async () => {
  const ns = await namespace();
  const rbac = (kind: string) => ref("rbac.authorization.k8s.io/v1", kind, ns, "wait");
  const rules = [
    { apiGroups: ["", "discovery.k8s.io"], resources: ["services", "endpointslices"], verbs: ["get", "list"] },
  ];
  await apply(
    { ...rbac("Role"), rules },
    {
      ...rbac("RoleBinding"),
      roleRef: { kind: "Role", name: "wait" },
      subjects: [{ kind: "ServiceAccount", name: "default" }],
    },
  );
  const initContainers = [{ name: "wait", image: "kubeneeds", args: ["wait", "service/db"] }];
  const web = await create(pod(ns, "web", serving({ podSpec: { initContainers } })));
  await eventually(async () => expect(await logsOf(web, "wait")).toMatch(/service\/db.*missing/));
  expect((await get(web)).status.initContainerStatuses[0].state).toHaveProperty("running");

  await apply(service(ns, "db"), deployment(ns, "db", serving()));
  const [{ status }] = await untilPods(web, isReady);
  expect(status.initContainerStatuses[0]).toMatchObject({ restartCount: 0, state: { terminated: { exitCode: 0 } } });
});

test.concurrent("an image made from a folder runs, and an image volume that nothing mounts is pulled", async () => {
  const folder = mkdtempSync(join(tmpdir(), "kubeneeds-image-"));
  writeFileSync(join(folder, "main.js"), 'console.log("six times seven is " + 6 * 7);');
  await sandbox.addImage("team/sum", { folder }).finally(() => rmSync(folder, { recursive: true }));
  const ns = await namespace();
  const podSpec = { restartPolicy: "Never", volumes: [{ name: "early", image: { reference: "busybox:volume" } }] };
  const sum = await create(pod(ns, "sum", running("node main.js", { image: "team/sum:1", podSpec })));
  await waitFor(async () => (await get(sum)).status.phase === "Succeeded");
  expect(await logsOf(sum)).toBe("six times seven is 42\n");
  await eventually(async () => {
    const messages = (await nodes.list(ref("v1", "Event", ns))).map(({ message }) => message);
    expect(messages).toContainEqual(expect.stringContaining('pulled image "busybox:volume"'));
  });
});
