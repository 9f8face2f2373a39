import * as cluster from "../cluster/support/index.ts";
import {
  install,
  release,
  STOPPING_FIRST,
  titleOf,
  untilRolledOut,
  untilSecondsAfter,
} from "../cluster/support/rollouts.ts";
import { box, boxes, causesOf, expectAccessible, openPage } from "./support.ts";

const { apply, configMap, deployment, eventually, namespace, sandbox } = cluster;

test("a kept rollout has no held pod, and shows as clearly as one", async () => {
  const ns = await namespace();
  await Promise.all(STOPPING_FIRST.map((strategy) => install(release(strategy, ns, 1))));
  const { page } = await openPage(["-n", ns], sandbox.env);
  const updates = await Promise.all(STOPPING_FIRST.map((strategy) => apply(release(strategy, ns, 2))));
  await page.getByRole("heading", { name: "3 workloads stuck" }).waitFor();
  await eventually(async () => {
    expect(await causesOf(page).innerText()).toMatch(/^configmap\/v2[^]*Stops 3 workloads · 3 rollouts kept for \d+s/);
    expect(await boxes(page, ".workload")).toEqual(updates.map((each) => `${titleOf(each)}: rollout kept`).sort());
  });
  await box(page, titleOf(updates[0])).click();
  const panel = page.getByRole("complementary");
  await panel.getByText(/^1 rollout kept for \d+s/).waitFor();
  await panel.getByRole("button", { name: "Copy: Let it roll out anyway" }).waitFor();
  await expectAccessible(page);

  await page.getByRole("button", { name: "Timeline" }).click();
  const rows = () => page.locator("tbody tr:has(button)").allInnerTexts();
  const waiting = updates.map(() => expect.stringMatching(/still held after \d+s\s+configmap\/v2/));
  await eventually(async () => expect(await rows()).toEqual(waiting));
  await untilSecondsAfter(Date.now(), 4);
  await apply(configMap(ns, "v2"));
  await Promise.all(updates.map((each) => untilRolledOut(each, 2)));
  // A Recreate Deployment had no revision while it waited, so nothing recorded the length of that wait.
  await page.getByText("its rollout was kept before its ReplicaSet was made").waitFor();
  const timed = async () => (await rows()).filter((row) => /held \d+s, starting \d+s\s+configmap\/v2/.test(row));
  await eventually(async () => expect(await timed()).toHaveLength(2));
});

test("pods that wait in mode init show as clearly as held ones", async () => {
  const ns = await namespace();
  await apply(deployment(ns, "web", { needs: "configmap/settings", mode: "init", replicas: 2 }));
  const { page } = await openPage(["-n", ns], sandbox.env);
  await page.getByRole("heading", { name: "1 workload stuck" }).waitFor();
  await eventually(async () => {
    expect(await causesOf(page).innerText()).toMatch(/^configmap\/settings[^]*2 pods held in init for \d+s/);
    expect(await boxes(page, ".workload")).toEqual(["deployment/web: held in init"]);
  });

  await page.getByRole("button", { name: "Timeline" }).click();
  const rows = () => page.locator("tbody tr:has(button)").allInnerTexts();
  const untilRow = (pattern) => eventually(async () => expect(await rows()).toEqual([expect.stringMatching(pattern)]));
  await untilRow(/still held after \d+s\s+configmap\/settings/);
  await untilSecondsAfter(Date.now(), 3);
  await apply(configMap(ns, "settings"));
  await untilRow(/held \d+s, starting \d+s\s+configmap\/settings/);
});
