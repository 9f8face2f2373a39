import * as cluster from "../cluster/support/index.ts";
import { box, boxes, causesOf, expectAccessible, isOnScreen, openPage } from "./support.ts";

const { apply, configMap, deployment, eventually, isHeld, namespace, remove, sandbox, service, untilPods } = cluster;

const cardsOf = (page) => causesOf(page).allInnerTexts();
const chosenCard = (page) => page.locator(".card.chosen > button").innerText();
const held = async (ns, name, needs, replicas = 1) =>
  untilPods(await apply(deployment(ns, name, { needs, replicas })), isHeld, replicas);

test("a cycle stays chosen when a workload behind it goes, and stops looking like one once it is mended", async () => {
  const ns = await namespace();
  await apply(service(ns, "x"), service(ns, "y"), service(ns, "z"));
  const needs = { x: "service/y", y: "service/z", z: "service/x", a: "service/y", b: "service/z" };
  await Promise.all(Object.entries(needs).map(([name, need]) => held(ns, name, need)));
  const { page } = await openPage(["-n", ns], sandbox.env);
  const panel = page.getByRole("complementary");

  await box(page, "deployment/a").click();
  await panel.getByRole("button", { name: /^A cycle/ }).waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("searchbox").fill("cycle");
  await eventually(async () => expect(await boxes(page, ".cause")).toHaveLength(3));
  expect(await cardsOf(page)).toEqual([expect.stringMatching(/^A cycle[^]*Stops 5 workloads/)]);
  await page.getByRole("searchbox").fill("");

  await causesOf(page).click();
  await remove(deployment(ns, "a"));
  await eventually(async () => expect(await cardsOf(page)).toEqual([expect.stringContaining("Stops 4 workloads")]));
  expect(await chosenCard(page)).toMatch(/^A cycle/);

  // Whichever link is cut, each need is then drawn above what waits for it.
  await apply(deployment(ns, "y", { needs: "configmap/absent" }));
  await eventually(async () => expect(await chosenCard(page)).toMatch(/^configmap\/absent/));
  expect((await cardsOf(page))[0]).toMatch(/still stuck[^]*4 workloads that it stopped are not ready/);
  await eventually(async () => {
    const tops = [];
    for (const name of "yxzb") tops.push((await box(page, `deployment/${name}`).boundingBox()).y);
    expect(tops).toEqual([...new Set(tops)].sort((a, b) => a - b));
  });
  await expectAccessible(page);

  await apply(configMap(ns, "absent"));
  await eventually(async () => expect(await cardsOf(page)).toEqual([expect.stringMatching(/\bover\b/)]));
});

test("deleting a chosen pod that cannot be scheduled moves the choice to its replacement", async () => {
  const ns = await namespace();
  const db = deployment(ns, "db", { podSpec: { nodeSelector: { disk: "none" } } });
  await apply(service(ns, "db"), db);
  const [[first]] = await Promise.all([untilPods(db, () => true), held(ns, "web", "service/db")]);
  const { page } = await openPage(["-n", ns], sandbox.env);

  // The card does not mention the Service, and the pod is three arrows away from web.
  for (const text of ["service/db", `${ns}/web`, `svc/db -n ${ns}`]) {
    await page.getByRole("searchbox").fill(text);
    await eventually(async () => expect(new URL(page.url()).searchParams.get("q")).toBe(text));
    expect(await cardsOf(page)).toEqual([expect.stringContaining(first.metadata.name)]);
    expect(await boxes(page, ".cause:not(.dim)")).toEqual([`pod/${first.metadata.name}: waiting`]);
  }

  await causesOf(page).click();
  await remove(first);
  const [second] = await untilPods(db, ({ metadata }) => metadata.name !== first.metadata.name);
  await eventually(async () => expect(await chosenCard(page)).toContain(second.metadata.name));
  expect((await cardsOf(page))[0]).toContain("still stuck");
  await page.reload();
  await causesOf(page).first().waitFor();
  expect(await page.locator("aside .badge.good").count()).toBe(0);
});

test("with a namespace chosen, the cards count and rank by that namespace", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  const shared = `configmap/shared -n ${other}`;
  await Promise.all([
    held(ns, "a", shared),
    held(ns, "b", "configmap/own", 2),
    held(other, "c", "configmap/shared", 3),
  ]);
  const { page } = await openPage(["-A"], sandbox.env);
  await page.getByLabel("Namespace").selectOption(ns);
  await page.getByText("2 root causes · 3 pods held").waitFor();
  expect(await cardsOf(page)).toEqual([
    expect.stringMatching(/^configmap\/own[^]*Stops 1 workload · 2 pods held/),
    expect.stringMatching(/^configmap\/shared[^]*Stops 1 workload · 1 pod held[^]*And 1 workload in other namespaces/),
  ]);
});

test("among many root causes, the page keeps the user's place and brings a new one into view", async () => {
  const ns = await namespace();
  await Promise.all([..."abcdefghijklmnop"].map((name) => held(ns, name, `configmap/${name}`)));
  const { page } = await openPage(["-n", ns], sandbox.env);
  await held(ns, "z", "configmap/z");
  await eventually(async () => expect(await isOnScreen(box(page, "configmap/z"))).toBe(true));

  const panel = page.getByRole("complementary");
  const row = panel.getByRole("button", { name: /^deployment\/\s?i held/ });
  await causesOf(page).nth(8).click();
  await row.scrollIntoViewIfNeeded();
  const { y } = await row.boundingBox();
  for (const reload of ["never", "in the details", "in the list"]) {
    await row.click();
    await panel.getByRole("heading", { name: /deployment\/\s?i/ }).waitFor();
    if (reload === "in the details") await page.reload();
    await panel.getByRole("heading", { name: "Needs" }).waitFor();
    await eventually(async () => {
      if (new URL(page.url()).searchParams.has("node")) await page.keyboard.press("Escape");
      expect(await row.count()).toBe(1);
    });
    if (reload === "in the list") await page.reload();
    expect([(await row.boundingBox()).y, await row.evaluate((each) => each === document.activeElement)]).toEqual([
      y,
      true,
    ]);
  }
});

test("an object that is needed and also mounted is one card and one box", async () => {
  const ns = await namespace();
  const podSpec = { volumes: [{ name: "a", configMap: { name: "settings" } }] };
  await apply(service(ns, "db"), deployment(ns, "db", { state: "pending", podSpec }));
  await Promise.all([held(ns, "web", "service/db"), held(ns, "worker", "configmap/settings")]);
  const { page } = await openPage(["-n", ns], sandbox.env);
  await eventually(async () =>
    expect(await cardsOf(page)).toEqual([expect.stringMatching(/^configmap\/settings[^]*Stops 2 workloads/)]),
  );
  expect(await box(page, "configmap/settings").count()).toBe(1);
});

test("a refusal has an age, and the command that ends a backoff can be copied and run", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "configmap/a", mode: "reject-pods" }));
  const { page } = await openPage(["-n", ns], sandbox.env);
  await page.getByText(/^Stops 1 workload · pods refused for \d+s/).waitFor();
  // With no controller to try again, the backoff lasts for as long as the test looks at it.
  await sandbox.stop("kube-controller-manager");
  try {
    await apply(configMap(ns, "a"));
    await page.getByRole("button", { name: "Copy: Make its controller try now" }).click();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    expect(await cluster.kubectl(copied.replace(/^kubectl /, ""))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("annotated"),
    });
  } finally {
    await sandbox.start("kube-controller-manager");
  }
  await untilPods(web, cluster.isReady);
});

test("a namespace that does not exist is an error, and not a green page", async () => {
  expect(await cluster.kubeneeds("ui --no-open -n absent")).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("no namespace"),
  });
});
