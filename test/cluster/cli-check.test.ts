import { expect, test } from "@jest/globals";
import { untilNeed, uniqueGroup } from "./support/admission.ts";
import {
  apply,
  configMap,
  crd,
  deployment,
  eventually,
  isReady,
  kubeneeds,
  namespace,
  patch,
  patchStatus,
  pod,
  ref,
  service,
  setState,
  tryApply,
  untilPods,
} from "./support/index.ts";
import { plainFront } from "./support/kubeconfigs.ts";
import { needSet, policy } from "./support/policies.ts";
import { readerOf } from "./support/reader.ts";

test.concurrent("a Service whose port no pod has is not ready, for check, entrypoint and the gate", async () => {
  const ns = await namespace();
  const podSpec = { containers: [{ name: "app", image: "app:1", ports: [{ name: "main", containerPort: 7000 }] }] };
  const store = (targetPort) => service(ns, "store", { ports: [{ port: 7000, targetPort }] });
  await apply(store("mian"), service(ns, "peers", { selector: { app: "store" }, clusterIP: "None", ports: [] }));
  await untilPods(await apply(deployment(ns, "store", { podSpec })), isReady);
  const entrypoint = (name) => kubeneeds("entrypoint --timeout 2s", { env: { DEPENDENCY_SERVICE: `${ns}:${name}` } });

  const said = 'waiting (no ready endpoint has its port: no pod has the port "mian")';
  await untilNeed(ns, "service/store", said);
  expect(await kubeneeds(`check service/store -n ${ns}`)).toMatchObject({
    code: 1,
    stdout: `service/store: ${said}\n`,
  });
  const refused = await entrypoint("store");
  expect([refused.code, refused.stdout + refused.stderr]).toEqual([1, expect.stringContaining("has its port")]);

  await untilNeed(ns, "service/peers", "ready");
  await eventually(async () => expect((await entrypoint("peers")).code).toBe(0));
  await apply(store("main"));
  await untilNeed(ns, "service/store", "ready");
});

test.concurrent("while the ReadinessRules cannot be listed, no custom object is ready", async () => {
  const [ns, group] = [await namespace(), uniqueGroup()];
  const gauge = await apply(crd(group, "Gauge"), ref(`${group}/v1`, "Gauge", ns, "main"));
  await patchStatus(gauge, { phase: "Ready" });
  let [code, watching] = [500, false];
  const front = await plainFront(({ url }, response) => {
    if (url.includes("/gauges") && url.includes("watch=true")) watching = true;
    if (code && url.includes("/readinessrules")) response.writeHead(code).end();
  });
  const run = (verb) =>
    kubeneeds(`${verb} gauges.${group}/main namespace/${ns} -n ${ns} --kubeconfig ${front.kubeconfig}`);
  try {
    expect(await run("check")).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/main: unknown \(the ReadinessRules could not be read: HTTP 500\)\n.*: ready/),
    });
    for (code of [403, 404]) expect((await run("check")).code).toBe(0);
    code = 500;
    const waiting = run("wait --timeout 60s");
    await eventually(() => expect(watching).toBe(true));
    code = 0;
    expect((await waiting).code).toBe(0);
  } finally {
    front.close();
  }
});

test.concurrent("wait tests a Secret's key with the caller's rights, and prints no value", async () => {
  const ns = await namespace();
  const secret = await apply({ ...ref("v1", "Secret", ns, "issued"), data: { token: "" } });
  const [need, value] = [`secret/issued -n ${ns} --for jsonpath={.data.token}`, btoa("swordfish")];
  expect(await kubeneeds(`check ${need}`)).toMatchObject({ code: 1, stdout: expect.stringContaining("is empty") });
  const waiting = kubeneeds(`wait ${need} --timeout 60s`);
  await patch(secret, { data: { token: value } });
  const runs = [
    await waiting,
    await kubeneeds(`check ${need}=${value} -o json`),
    await kubeneeds(`check ${need}=eA==`),
  ];
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 1]);
  expect(JSON.stringify(runs)).not.toContain(value);

  const outsider = await readerOf(ns, ["pods"]);
  expect(await outsider.kubeneeds(`check ${need}`)).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("forbidden"),
  });
});

test.concurrent("a need on a Secret's key is refused in a declaration, a NeedSet and a policy", async () => {
  const [ns, need] = [await namespace(), "secret/issued --for jsonpath={.data.token}"];
  for (const object of [deployment(ns, "web", { needs: need }), needSet([need]), policy({ needs: [need] })])
    expect((await tryApply(object, { dryRun: true })).message).toContain("the gate does not read a Secret's data");
});

test.concurrent("wait and the gate follow a field until it leaves a value", async () => {
  const ns = await namespace();
  const brief = await apply(pod(ns, "brief", { state: "pending" }));
  const need = "pod/brief --for jsonpath={.status.phase}!=Pending";
  await untilNeed(ns, need, 'waiting (field does not match: {.status.phase} is "Pending")');
  const waiting = kubeneeds(`wait ${need} -n ${ns} --timeout 60s`);
  await setState(brief, "running");
  expect((await waiting).code).toBe(0);
  await untilNeed(ns, need, "ready");
});

test.concurrent("check --skip-provided asks only about what the files do not bring", async () => {
  const [ns, group] = [await namespace(), uniqueGroup()];
  const brought = [
    "service/db",
    `service/db -n ${ns}`,
    "endpoints/db",
    "pods -l app=db --min 2",
    `tcp/db.${ns}.svc:8080`,
    `apiversion/${group}/v1`,
    `crd/gauges.${group}`,
  ];
  const outside = ["configmap/licence", "service/db -n default", "deployments -l app=db --min 2"];
  const files = (needs) =>
    JSON.stringify([
      deployment(undefined, "web", { needs: needs.join("\n") }),
      deployment(undefined, "db"),
      service(undefined, "db"),
      crd(group, "Gauge"),
    ]);
  const run = (needs) => kubeneeds(`check -f - -n ${ns} --skip-provided -o json`, { input: files(needs) });

  const { code, stdout, stderr } = await run([...brought, ...outside]);
  expect([code, JSON.parse(stdout).map(({ need }) => need)]).toEqual([1, outside]);
  expect(stderr).toContain(`left out ${brought.length} needs`);
  expect(await run(brought)).toMatchObject({ code: 0, stdout: "[]\n" });
  expect((await kubeneeds("check service/db --skip-provided")).code).toBe(2);
});

test.concurrent("many needs share their lists, and a caller who may only get is asked by name", async () => {
  const ns = await namespace();
  const names = Array.from({ length: 40 }, (_, index) => `part-${index}`);
  await apply(...names.slice(1).map((name) => configMap(ns, name)));
  let [reads, mayList] = [0, true];
  const front = await plainFront(({ url }, response) => {
    if (url.includes("/configmaps")) reads++;
    if (!mayList && url.includes("/configmaps?")) response.writeHead(403).end();
  });
  const needs = names.map((name) => `configmap/${name}`).join(" ");
  const states = async () =>
    JSON.parse((await kubeneeds(`check ${needs} -n ${ns} -o json --kubeconfig ${front.kubeconfig}`)).stdout).map(
      ({ state }) => state,
    );
  try {
    const expected = names.map((_, index) => (index === 0 ? "missing" : "ready"));
    expect(await states()).toEqual(expected);
    expect(reads).toBeLessThan(names.length / 2);
    mayList = false;
    expect(await states()).toEqual(expected);
  } finally {
    front.close();
  }
});
