import {
  apply,
  deployment,
  isReady,
  job,
  kubeneeds,
  namespace,
  remove,
  service,
  tryApply,
  untilPods,
  waitFor,
} from "./support/index.ts";

async function warningsOn(object: object): Promise<string[]> {
  const { code, message, warnings } = await tryApply(object, { dryRun: true });
  expect(code < 300 ? undefined : message).toBeUndefined();
  return warnings;
}

const untilMet = (need: string, ns: string) =>
  waitFor(async () => (await kubeneeds(`check ${need} -n ${ns}`)).code === 0);

test.concurrent("a plain need on a Job that ran another version of the image gets a warning", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  const web = (image, needs = "job/migrate", home = ns) => deployment(home, "web", { needs, image });
  const migrate = await apply(job(ns, "migrate", { image: "shop/app:1" }));
  await untilMet("job/migrate", ns);
  const warning = [expect.stringContaining("ran shop/app:1, but deployment/web runs shop/app:2; add --same-image")];

  expect(await warningsOn(web("shop/app:2"))).toEqual(warning);
  expect(await warningsOn(web("shop/app:1"))).toEqual([]);
  expect(await warningsOn(web("shop/site:2"))).toEqual([]);
  expect(await warningsOn(web("shop/app:2", "job/migrate -l app=migrate"))).toEqual([]);
  expect(await warningsOn(web("shop/app:2", `job/migrate -n ${ns}`, other))).toEqual([]);

  // The gate remembers a deleted Job for a workload that needed it.
  await untilPods(await apply(web("shop/app:1")), isReady);
  await remove(migrate);
  await waitFor(async () => (await kubeneeds(`check job/migrate --for delete -n ${ns}`)).code === 0);
  expect(await warningsOn(web("shop/app:2"))).toEqual(warning);
});

test.concurrent("a need that closes a cycle among running workloads gets a warning", async () => {
  const ns = await namespace();
  await apply(...["db", "api", "web", "cache"].map((name) => service(ns, name)));
  await apply(deployment(ns, "db"), deployment(ns, "cache"), deployment(ns, "api", { needs: "service/db" }));
  await untilPods(await apply(deployment(ns, "web", { needs: "deployment/api" })), isReady);
  await Promise.all(["service/web", "service/cache"].map((need) => untilMet(need, ns)));
  const cyclesIn = async (needs, options = {}) =>
    (await warningsOn(deployment(ns, "db", { needs, ...options }))).filter((line) => line.includes("cycle"));

  const path = "deployment/db -> service/web -> deployment/web -> deployment/api -> service/db -> deployment/db";
  expect(await cyclesIn("service/cache, service/web")).toEqual([expect.stringContaining(path)]);
  expect(await cyclesIn("service/cache")).toEqual([]);
  expect(await cyclesIn("service/web", { mode: "warn" })).toEqual([]);
  const releases = { "kubeneeds.io/timeout": "1m", "kubeneeds.io/on-timeout": "release" };
  expect(await cyclesIn("service/web", { annotations: releases })).toEqual([]);

  await apply(deployment(ns, "db", { needs: "service/web" }));
  expect(await cyclesIn("service/web, service/cache")).toEqual([]);
});

test.concurrent("a cycle through another namespace names nothing there", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  await apply(deployment(ns, "db"), service(ns, "db"), service(other, "front", { selector: { app: "private" } }));
  await apply(deployment(other, "private", { needs: `service/db -n ${ns}` }));
  await untilMet("service/front", other);
  const warnings = (await warningsOn(deployment(ns, "db", { needs: `service/front -n ${other}` }))).join("\n");
  expect(warnings).toContain("-> (another namespace) -> deployment/db");
  expect(warnings).not.toContain("private");
});
