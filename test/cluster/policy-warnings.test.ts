import {
  apply,
  create,
  daemonSet,
  eventually,
  kubeneeds,
  namespace,
  ref,
  service,
  tryApply,
  unique,
} from "./support/index.ts";
import { namespaceUnder, needSet, policy } from "./support/policies.ts";

async function warningsOn(object: object): Promise<string[]> {
  const { code, message, warnings } = await tryApply(object, { dryRun: true });
  expect({ code, message }).toMatchObject({ code: 201 });
  return warnings;
}

const withSpec = (gate: ReturnType<typeof policy>, spec: object) => ({ ...gate, spec: { ...gate.spec, ...spec } });
const saying = (words: string) => [expect.stringContaining(words)];

test.concurrent("two needs that covered namespaces provide get a warning, and others do not", async () => {
  const gate = policy({});
  const [one, two, outside] = await Promise.all([namespaceUnder(gate), namespaceUnder(gate), namespace()]);
  const on = (needs: string[], more = {}) => warningsOn(withSpec(gate, { needs, ...more }));
  const together = [`service/db -n ${one}`, `deployment/cache -n ${one}`];

  expect(await on(["service/db", "job/seed"])).toEqual(saying("will not wait for each other"));
  expect(await on(together)).toEqual(saying(`both provided in namespace ${one}`));
  expect(await on([together[0], `service/db -n ${two}`])).toEqual(saying("can block each other"));
  expect(await on([together[0], `service/db -n ${outside}`, "configmap/open"])).toEqual([]);
  expect(await on(together, { exempt: { namespaces: [{ name: one }] } })).toEqual([]);
  await apply(service(one, "db", { selector: null }));
  expect(await on(together)).toEqual([]);
});

test.concurrent("providers are found through a NeedSet and behind a webhook", async () => {
  const gate = policy({});
  const ns = await namespaceUnder(gate);
  const name = unique("injector");
  await apply(service(ns, "injector"));
  await create({
    ...ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, name),
    // With no rules, the API server never calls it.
    webhooks: [
      {
        name: "inject.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { service: { namespace: ns, name: "injector" } },
      },
    ],
  });
  const set = await apply(needSet([`mutatingwebhookconfiguration/${name}`, `service/db -n ${ns}`]));
  expect(await warningsOn(withSpec(gate, { needs: [`needset/${set.metadata.name}`] }))).toEqual(
    saying(`both provided in namespace ${ns}`),
  );
});

test.concurrent("an exempt namespace that does not exist gets a warning, and a brand-new one does not", async () => {
  const ns = await namespace();
  const exempt = { namespaces: [{ name: ns }, { name: `${ns}x` }] };
  expect(await warningsOn(policy({ needs: ["configmap/open"], exempt }))).toEqual([
    `the exempt namespace ${ns}x does not exist; did you mean ${ns}?`,
  ]);
});

test.concurrent("a timeout that can never pass gets a warning", async () => {
  expect(await warningsOn(policy({ needs: ["configmap/open"], mode: "reject-pods", timeout: "5m" }))).toEqual(
    saying("does nothing in mode reject-pods"),
  );
});

test.concurrent("a policy over a node-critical agent gets the same warning from the apply and from audit", async () => {
  const gate = policy({ needs: ["configmap/open"] });
  const ns = await namespaceUnder(gate);
  const warning = new RegExp(
    `covers the node-critical daemonset/fabric, .* add ${ns} to the chart's excludeNamespaces`,
  );
  const audit = async (draft) => (await kubeneeds("audit -f -", { input: JSON.stringify(draft) })).stderr;
  await apply(
    daemonSet(ns, "logs"),
    daemonSet(ns, "fabric", { podSpec: { priorityClassName: "system-node-critical" } }),
  );

  await eventually(async () => expect(await warningsOn(gate)).toEqual([expect.stringMatching(warning)]));
  expect(await audit(gate)).toMatch(warning);
  const exempting = withSpec(gate, { exempt: { namespaces: [{ name: ns }] } });
  expect([await warningsOn(exempting), await audit(exempting)]).toEqual([[], ""]);
});
