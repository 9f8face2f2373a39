// Runs the template in docs/guides/migrations.md through each row of that page's table.
import { dump, loadAll } from "js-yaml";
import { blocksOf } from "../unit/docs/markdown.ts";
import { chartOf, runHelm } from "./support/deploy-tools.ts";
import { untilStatus } from "./support/holds.ts";
import {
  apply,
  deployment,
  get,
  isHeld,
  job,
  kubeneeds,
  list,
  namespace,
  patch,
  podsOf,
  ref,
  service,
  setState,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp } from "./support/life-cycle.ts";
import { expectReplaced, expectServing, scale, untilRolledOut } from "./support/rollouts.ts";

const [recipe, stopFirst] = blocksOf("docs/guides/migrations.md", "yaml");
const chart = chartOf(recipe);

test("the recipe passes lint", async () => {
  const input = await runHelm("Helm 4", "template", "shop", chart, "--set=tag=1");
  expect(await kubeneeds("lint -f -", { input })).toMatchObject({ code: 0 });
});

test.concurrent.each(["Helm 3", "Helm 4"] as const)(
  "with %s the recipe survives an install, failed upgrades, rollbacks and a second try",
  async (tool) => {
    const ns = await namespace();
    const api = deployment(ns, "api");
    const postgres = deployment(ns, "postgres", { replicas: 0 });
    const helm = (...args) => runHelm(tool, ...args, `--namespace=${ns}`, "--wait");
    const upgrade = (tag, timeout = "60s") =>
      helm("upgrade", "--install", "shop", chart, `--set=tag=${tag}`, `--timeout=${timeout}`);
    const rollBack = () => helm("rollback", "shop", "1", "--timeout=60s");
    const heldPodOf = (number) =>
      waitFor(async () => (await list(ref("v1", "Pod", ns), `job-name=migrate-${number}`)).find(isHeld));

    /** With the database down the Job's pod is held, which leaves time to tell the stand-in kubelet to fail it. */
    async function failUpgrade(tag, number) {
      const migrate = job(ns, `migrate-${number}`);
      await scale(postgres, 0);
      await waitFor(async () => (await kubeneeds(`check service/postgres -n ${ns}`)).code === 1);
      await caughtUp(ns);
      // An upgrade that leaves the pods' template alone has nothing to wait for, so Helm may report success.
      const upgrading = upgrade(tag, "5s").then(
        () => "deployed",
        () => "failed",
      );
      await setState({ ...(await heldPodOf(number)), kind: "Pod", apiVersion: "v1" }, "failed");
      await scale(postgres, 1);
      await waitFor(async () => (await get(migrate)).status.failed);
      return upgrading;
    }

    await apply(postgres, service(ns, "postgres"));
    const installing = upgrade(1);
    await heldPodOf(1);
    await untilPods(api, isHeld, 2);
    await scale(postgres, 1);
    await installing;
    const first = await untilRolledOut(api, 1);

    expect(await failUpgrade(2, 2)).toBe("failed");
    await untilStatus(await get(api), { state: "failed", waitingFor: "job/migrate-2 --same-image" });
    await expectServing(api, first);
    await expectReplaced(api, 1);

    await rollBack();
    await untilRolledOut(api, 1);

    // The rollback was release 3. This upgrade changes no pod template.
    await failUpgrade(1, 4);
    await expectReplaced(api, 1);

    // This would succeed if the rollback had let a pod of the failed release start.
    expect(await failUpgrade(2, 5)).toBe("failed");
    expect((await podsOf(api)).filter(isHeld)).toHaveLength(1);
    await upgrade(2);
    await untilRolledOut(api, 2);

    await rollBack();
    await untilRolledOut(api, 1);
  },
  180_000,
);

const merged = (base, more) =>
  typeof more === "object"
    ? { ...base, ...Object.fromEntries(Object.entries(more).map(([key, value]) => [key, merged(base?.[key], value)])) }
    : more;

test.concurrent("with the additions for stopping first, the migration waits until the old pods are gone", async () => {
  const ns = await namespace();
  const api = deployment(ns, "api");
  const rendered = (template, tag) =>
    loadAll(template.replaceAll("{{ .Values.tag }}", tag).replaceAll("{{ .Release.Revision }}", tag));
  const upgrade = (tag) => {
    const additions = rendered(stopFirst, tag);
    const objects = rendered(recipe, tag).map((each) =>
      merged(
        each,
        additions.find(({ kind }) => kind === each.kind),
      ),
    );
    const template = objects.map((each) => dump(each)).join("---\n");
    return runHelm("Helm 4", "upgrade", "--install", "shop", chartOf(template), `--namespace=${ns}`);
  };
  await apply(deployment(ns, "postgres"), service(ns, "postgres"));
  await upgrade(1);
  const [slow] = await untilRolledOut(api, 1);
  await patch(slow, { metadata: { finalizers: ["example.com/slow"] } });

  await upgrade(2);
  const status = await untilStatus(await get(job(ns, "migrate-2")), { heldPods: 1, state: "waiting" });
  expect(status.status.waitingFor).toBe("pods -l app=api,version!=2 --for delete");
  await waitFor(async () => (await get(slow)).metadata.deletionTimestamp);

  await patch(slow, { metadata: { finalizers: null } });
  await untilRolledOut(api, 2);
  expect((await get(job(ns, "migrate-2"))).status.succeeded).toBe(1);
});
