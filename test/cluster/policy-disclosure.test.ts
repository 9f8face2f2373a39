// What a tenant learns about other namespaces, through everything that the gate writes where the tenant can read it.
import {
  apply,
  configMap,
  deployment,
  eventually,
  get,
  isHeld,
  isReady,
  job,
  list,
  namespace,
  NODES,
  patch,
  patchStatus,
  pod,
  ref,
  service,
  tenant,
  untilPods,
} from "./support/index.ts";
import { API, enforce, eventsIn, namespaceUnder, needSet, noteOf, policy, statusOf } from "./support/policies.ts";

const PRIVATE = "private-words";
const share = (name, value) =>
  patch(ref("v1", "Namespace", undefined, name), { metadata: { annotations: { "kubeneeds.io/shared-with": value } } });

/** A namespace with a pod that is not ready, and has the private words in its name, a label and its status. */
async function neighbour() {
  const ns = await namespace();
  const db = await apply(pod(ns, `db-${PRIVATE}`, { state: "pending", labels: { role: "db" } }));
  await apply(
    pod(ns, "cache", { state: "pending", labels: { version: PRIVATE } }),
    configMap(ns, "keys", { key: PRIVATE }),
  );
  await patchStatus(db, { conditions: [{ type: "Synced", status: "False", message: PRIVATE }] }, "strategic");
  const needs = [
    `pods -n ${ns} -l role=db`,
    `pods -n ${ns} -l role=db --for condition=Synced`,
    `pod/cache -n ${ns} -l version=2`,
    `configmap/keys -n ${ns} --for jsonpath={.data.key}=guess`,
  ];
  return { ns, needs };
}

/** The refusal, the warnings, the pod's condition, the Events and the NeedsStatus, as the tenant gets them. */
async function channels(ns, needs) {
  const user = await tenant(ns);
  const refusal = await user.tryApply(deployment(ns, "refused", { needs: `${needs ?? ""}\ncm/own`, mode: "reject" }));
  const { body, warnings } = await user.tryApply(deployment(ns, "web", { needs }));
  const [held] = await untilPods(body, (each) => isHeld(each) && noteOf(each));
  await eventually(async () => expect(await eventsIn(ns)).toMatch(/^(?=[^]*NeedsUnmet)(?=[^]*Held)/));
  return {
    refusal: refusal.message,
    warnings: warnings.join("\n"),
    condition: noteOf(held).message,
    events: await eventsIn(ns),
    status: JSON.stringify(await user.list(ref(API, "NeedsStatus", ns))),
  };
}

const having = (texts, words) => Object.keys(texts).filter((channel) => texts[channel].includes(words));
const EVERY = ["refusal", "warnings", "condition", "events", "status"];

test.concurrent.each(["an annotation", "a NeedSet", "a policy"])("%s shows states only", async (source) => {
  const { ns: other, needs } = await neighbour();
  const ns = source === "a policy" ? await namespaceUnder(await enforce(policy({ needs }))) : await namespace();
  const declared = {
    "an annotation": async () => needs.join("\n"),
    "a NeedSet": async () => `needset/${(await apply(needSet(needs))).metadata.name}`,
  };
  const texts = await channels(ns, await declared[source]?.());
  expect(having(texts, `pod/cache -n ${other}`)).toEqual(EVERY);
  expect(having(texts, PRIVATE)).toEqual([]);
});

test.concurrent.each(["by name", "with all"])("a namespace that is shared %s shows what was seen", async (how) => {
  const [{ ns: other, needs }, ns] = await Promise.all([neighbour(), namespace()]);
  await share(other, how === "with all" ? "*" : `elsewhere, ${ns}`);
  // A pod's condition never has details, and the warning of a hold for several needs may leave them out.
  expect(having(await channels(ns, needs.join("\n")), PRIVATE).filter((each) => each !== "warnings")).toEqual([
    "refusal",
    "events",
    "status",
  ]);
});

test.concurrent("jsonpath answers a right and a wrong guess alike, until the namespace is shared", async () => {
  const [{ ns: other }, ns] = await Promise.all([neighbour(), namespace()]);
  await share(other, `${ns}-not`);
  const guess = (value) =>
    apply(deployment(ns, value, { needs: `configmap/keys -n ${other} --for jsonpath={.data.key}=${value}` }));
  const [right, wrong] = [await guess(PRIVATE), await guess("wrong")];
  const reason = `jsonpath cannot look into another namespace; annotate Namespace ${other} with kubeneeds.io/shared-with: ${ns}`;
  for (const each of [right, wrong])
    await eventually(async () => expect((await statusOf(each)).needs).toMatchObject([{ state: "unknown", reason }]));
  await share(other, ns);
  await untilPods(right, isReady);
  await share(other, null);
  await eventually(async () => expect((await statusOf(wrong)).needs).toMatchObject([{ reason }]));
});

test.concurrent("a cluster-scoped object gives its state, and no jsonpath or text", async () => {
  const node = `node/${NODES[0]}`;
  const web = await apply(
    deployment(await namespace(), "web", {
      needs: `${node} --for jsonpath={.metadata.uid}\n${node} --for condition=X`,
    }),
  );
  await eventually(async () =>
    expect((await statusOf(web)).needs).toMatchObject([
      { state: "unknown", reason: expect.stringContaining("jsonpath cannot look at a cluster-scoped object") },
      { state: "waiting", reason: "condition not reported" },
    ]),
  );
});

test.concurrent("a remembered Job of another namespace leaves no name, label or uid in the status", async () => {
  const [other, ns] = await Promise.all([namespace(), namespace()]);
  const web = await apply(deployment(ns, "web", { needs: `jobs -n ${other}` }));
  await untilPods(web, isHeld);
  const { metadata } = await apply(job(other, PRIVATE, { labels: { note: PRIVATE } }));
  await untilPods(web, isReady);
  await eventually(async () => expect(Object.keys((await statusOf(web)).jobs)).toHaveLength(1));
  const text = JSON.stringify(await get(ref(API, "NeedsStatus", ns, "deployment-web"))) + (await eventsIn(ns));
  expect(text).not.toMatch(new RegExp(`${PRIVATE}|${metadata.uid}`));
});

test.concurrent("a cycle through another namespace does not name its workloads", async () => {
  const [other, ns] = await Promise.all([namespace(), namespace()]);
  await apply(service(ns, "web"), service(other, "db", { selector: { app: PRIVATE } }));
  await apply(deployment(other, PRIVATE, { needs: `service/web -n ${ns}` }));
  await apply(deployment(ns, "web", { needs: `service/db -n ${other}` }));
  await eventually(async () => expect(await eventsIn(ns)).toMatch(/NeedsCycle.*\(another namespace\)/));
  expect(JSON.stringify(await list(ref(API, "NeedsStatus", ns))) + (await eventsIn(ns))).not.toContain(PRIVATE);
});
