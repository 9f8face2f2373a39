import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { untilPoliciesReadStatuses } from "../cluster/support/admission-policies.ts";
import * as cluster from "../cluster/support/index.ts";
import {
  apply,
  as,
  configMap,
  deployment,
  isReady,
  job,
  kubeneeds,
  namespace,
  NODES,
  pod,
  remove,
  sandbox,
  service,
  setState,
  untilPods,
} from "../cluster/support/index.ts";
import { readerOf } from "../cluster/support/reader.ts";
import { startKubeneeds } from "../cluster/support/running.ts";

const start = (args, env = {}) => startKubeneeds(args, { ...sandbox.env, ...env });

test.concurrent("check tells met from unmet from forbidden", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "here", { key: "a b" }));
  const [met, unmet, forbidden] = await Promise.all([
    kubeneeds(["-n", ns, "check", "cm", "here", "--for=jsonpath={.data.key}=a b"]),
    kubeneeds(["check", `cm/here -n ${ns}`, "servcie/db", "-o", "json"]),
    as("nobody").kubeneeds(`check cm/here -n ${ns}`),
  ]);
  expect(met).toEqual({
    code: 0,
    stdout: "cm/here --for 'jsonpath={.data.key}=a b': ready (field matches)\n",
    stderr: "",
  });
  expect(unmet.code).toBe(1);
  expect(JSON.parse(unmet.stdout)).toMatchObject([
    { state: "ready" },
    { state: "missing", reason: expect.stringContaining("did you mean service?") },
  ]);
  expect(forbidden).toMatchObject({ code: 3, stdout: expect.stringContaining('resources: ["configmaps"]') });
});

test.concurrent("check -f looks in each workload's own namespace", async () => {
  const [a, b] = await Promise.all([namespace(), namespace()]);
  await apply(configMap(a, "settings"));
  const input = JSON.stringify([
    deployment(a, "web", { needs: "cm/settings" }),
    job(undefined, "sync", { podAnnotations: { "kubeneeds.io/needs": "cm/settings" } }),
  ]);
  const { code, stdout } = await kubeneeds(`check -f - -n ${b}`, { input });
  expect(stdout).toMatch(
    new RegExp(`^deployment/web in ${a} needs cm/settings: ready .*\njob/sync needs cm/settings: missing`),
  );
  expect(code).toBe(1);
});

test.concurrent("wait wants all needs at the same moment, then runs the command", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "a"));
  const wait = start(["wait", "cm/a", "cm/b", "-n", ns, "--", "sh", "-c", "echo started; exit 7"]);
  await wait.prints("cm/a: ready");
  await remove(configMap(ns, "a"));
  await wait.prints("cm/a: missing");
  await apply(configMap(ns, "b"));
  await wait.prints("cm/b: ready");
  await apply(configMap(ns, "a"));
  const { code, output } = await wait.ended;
  const events = output
    .trim()
    .split("\n")
    .map((line) => line.split(" (")[0]);
  expect(events).toEqual(["cm/a: ready", "cm/b: missing", "cm/a: missing", "cm/b: ready", "cm/a: ready", "started"]);
  expect(code).toBe(7);
});

test.concurrent("wait stops at a failed need, and at its timeout names what is unmet", async () => {
  const ns = await namespace();
  const migrate = await apply(job(ns, "migrate", { state: "running" }));
  const wait = start(`wait job/migrate service/never -n ${ns} -- echo started`);
  await wait.prints("job/migrate: waiting");
  await setState(migrate, "failed");
  const [failed, late] = await Promise.all([
    wait.ended,
    kubeneeds(`wait service/never ns/${ns} -n ${ns} --timeout 2s`),
  ]);
  expect(failed).toEqual({ code: 1, output: expect.stringMatching(/a need has failed.*\n {2}job\/migrate: failed/) });
  expect(failed.output).not.toMatch(/^started/m);
  expect(late).toMatchObject({
    code: 1,
    stderr: "error: timed out after 2s; 1 need still unmet:\n  service/never: missing (not found)\n",
  });
});

test.concurrent("wait works with only get and list in one namespace, and finds its own node", async () => {
  const ns = await namespace();
  const reader = await readerOf(ns, ["pods", "services", "endpointslices"]);
  const on = (node, name) => pod(ns, name, { labels: { role: "agent" }, podSpec: { nodeName: node } });
  await apply(pod(ns, "me", { podSpec: { nodeName: NODES[0] } }), service(ns, "far"));
  await untilPods(await apply(on(NODES[1], "far")), isReady);
  const wait = start(["wait", "service/far", "pods -l role=agent --same-node", "-n", ns], {
    KUBECONFIG: reader.kubeconfig,
    POD_NAME: "me",
    POD_NAMESPACE: ns,
    NODE_NAME: "",
  });
  await wait.prints("nothing matches on this node");
  await apply(on(NODES[0], "near"));
  expect(await wait.ended).toMatchObject({ code: 0 });
});

test.concurrent("a context from a merged KUBECONFIG logs in through an exec plugin", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "here"));
  const { clusters, users } = parse(readFileSync(sandbox.kubeconfig, "utf8"));
  const beside = (name) => join(dirname(sandbox.kubeconfig), `${ns}-${name}`);
  const answer = `{...JSON.parse(process.env.KUBERNETES_EXEC_INFO), status: {token: process.env.TOKEN}}`;
  writeFileSync(beside("login.cjs"), `#!/usr/bin/env node\nconsole.log(JSON.stringify(${answer}))`, { mode: 0o700 });
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: `./${ns}-login.cjs`,
    env: [{ name: "TOKEN", value: users[0].user.token }],
  };
  const contexts = [{ name: "other", context: { cluster: clusters[0].name, user: "plugin", namespace: ns } }];
  writeFileSync(beside("config"), stringify({ clusters, users: [{ name: "plugin", user: { exec } }], contexts }), {
    mode: 0o600,
  });
  const env = { KUBECONFIG: [beside("absent"), sandbox.kubeconfig, beside("config")].join(":") };
  expect(await kubeneeds("check cm/here --context other", { env })).toMatchObject({ code: 0, stderr: "" });
});

describe("with the API server restarting", () => {
  test("wait says so, and carries on", async () => {
    const ns = await namespace();
    const wait = start(`wait cm/late -n ${ns}`);
    await wait.prints("cm/late: missing");
    await sandbox.stop("kube-apiserver");
    try {
      await wait.prints("cm/late: unknown (no contact with the API server");
    } finally {
      await sandbox.start("kube-apiserver");
    }
    await apply(configMap(ns, "late"));
    expect(await wait.ended).toMatchObject({ code: 0 });
    await sandbox.gateReady();
    await untilPoliciesReadStatuses(cluster);
  });
});
