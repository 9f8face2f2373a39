import { holdingPolicy, untilStatus } from "../cluster/support/holds.ts";
import * as cluster from "../cluster/support/index.ts";
import { customResource, ownedPod } from "../cluster/support/operators.ts";
import { stuckBookshop } from "../sandbox/bookshop.ts";
import { box, boxes, causesOf, expectAccessible, openPage } from "./support.ts";

const { apply, configMap, deployment, eventually, isHeld, namespace, sandbox, tenant, unique, untilPods } = cluster;

const placesOf = (page) =>
  page
    .locator(".box.workload")
    .evaluateAll((all) => all.map((each) => [each.dataset.id, each.getBoundingClientRect().toJSON()]));

test("a stuck application, from its root causes to its timeline", async () => {
  const [ns, storageClass] = [await namespace(), unique("class")];
  const { templates, storage } = await stuckBookshop(cluster, ns, storageClass);
  const { page } = await openPage(["-n", ns], sandbox.env);
  const panel = page.getByRole("complementary");

  // Root causes, largest first, each with what to type.
  expect(await causesOf(page).allInnerTexts()).toEqual([
    expect.stringMatching(`storageclass/${storageClass}[^]*postgres-data[^]*Stops 4 workloads · 8 pods held`),
    expect.stringMatching(/configmap\/mail-templates[^]*Stops 1 workload/),
  ]);
  await page.getByRole("button", { name: /Copy: See which StorageClasses/ }).click();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("kubectl get storageclass");

  // Choosing one lights up all that it stops, and nothing else.
  await causesOf(page).first().click();
  await page.locator(".box.lit").first().waitFor();
  expect(await boxes(page, ".workload.lit")).toEqual([
    "deployment/catalog: held",
    "deployment/orders: held",
    "deployment/web: held",
    "job/migrate: held",
    "statefulset/postgres: waiting",
  ]);
  await expectAccessible(page);

  await box(page, "deployment/catalog").click();
  await panel
    .getByText(/^Held for job\/migrate/)
    .first()
    .waitFor();
  const details = await panel.innerText();
  expect(details).toMatch(/2 pods held for \d+s/);
  expect(details).toMatch(/job\/migrate\s+waiting\s+not finished.* from annotation/);
  expect(details).toMatch(/service\/cache\s+ready/);
  expect(details).toContain(`kubeneeds release deployment/catalog -n ${ns}`);
  // The Event that both pods have is listed once, and names both.
  const pods = await cluster.podsOf(deployment(ns, "catalog"));
  for (const { metadata } of pods) {
    const involvedObject = { kind: "Pod", namespace: ns, name: metadata.name, uid: metadata.uid };
    await cluster.create({
      ...cluster.ref("v1", "Event", ns, metadata.name),
      involvedObject,
      reason: "Alike",
      message: "the same",
    });
  }
  await eventually(async () => {
    const event = await panel.locator(".events li", { hasText: "Alike" }).innerText();
    expect(event.match(/(?<=pod\/)[\w-]+/g).sort()).toEqual(pods.map(({ metadata }) => metadata.name).sort());
  });
  await expectAccessible(page);

  // It mends with no reload. Nothing moves, and the choice stays.
  const before = await placesOf(page);
  await page.evaluate(() => (document.body.dataset.loaded = "once"));
  await apply(templates, ...storage);
  await eventually(async () => expect(await boxes(page, ":not(.good)")).toEqual([]));
  expect(await placesOf(page)).toEqual(before);
  expect(await boxes(page, ".chosen")).toEqual(["deployment/catalog: ready"]);
  expect(await page.locator("body").getAttribute("data-loaded")).toBe("once");

  // A healthy namespace shows its graph.
  await page.keyboard.press("Escape");
  await page.reload();
  await panel.getByText("Nothing is held").waitFor();
  expect(await boxes(page)).toHaveLength(8);
  expect(await page.locator(".arrow").count()).toBe(8);

  await page.getByRole("button", { name: "Timeline" }).click();
  await page.getByRole("table").waitFor();
  expect(await page.locator("tr.on-path .name").allInnerTexts()).toEqual([
    "statefulset/postgres",
    "job/migrate",
    expect.stringMatching(/catalog|orders/),
    "deployment/web",
  ]);
  expect(await page.locator(".critical li").first().innerText()).toMatch(/^statefulset\/postgres \+\d+s/);
  const migrate = page.getByRole("row", { name: /^On the critical path.*job\/\s?migrate held/ });
  expect((await migrate.locator(".held").boundingBox()).width).toBeGreaterThan(50);
  await expectAccessible(page);
});

test("a tenant gets a policy's hold explained, and the cluster's text stays text", async () => {
  const [ns, platform] = await Promise.all([namespace(), namespace()]);
  const message = '<img src="x"><b>Ask us</b>';
  const policy = await holdingPolicy(ns, { needs: [`configmap/mesh -n ${platform}`], message });
  const [web, user] = await Promise.all([apply(deployment(ns, "web")), tenant(ns, "view")]);
  await untilStatus(web, { heldPods: 1 });
  const { page } = await openPage(["-n", ns], { ...sandbox.env, KUBECONFIG: user.kubeconfig });
  expect(await causesOf(page).innerText()).toMatch(/configmap\/mesh[^]*as the gate last reported/);
  await box(page, "deployment/web").click();
  const panel = page.getByRole("complementary");
  await panel.getByText(/^Held for /).waitFor();
  expect(await panel.innerText()).toContain(`from policy/${policy.metadata.name}`);
  expect(await panel.innerText()).toContain(message);
  expect(await panel.innerText()).not.toContain("kubeneeds release");
  await page.getByRole("searchbox").fill(`policy/${policy.metadata.name}`);
  await page.getByRole("button", { name: /Root causes/ }).click();
  expect(await causesOf(page).count()).toBe(1);
  await box(page, "deployment/web").click();
  await panel.getByText(message).first().waitFor();
  expect(await panel.locator("img, b").count()).toBe(0);
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("an operator's pods are one box and one bar, under their owner", async () => {
  const ns = await namespace();
  const { owner, title } = await customResource(ns, "Shard");
  const options = { needs: "configmap/license", labels: { role: "db" } };
  const [first, second] = [ownedPod(owner, "db-1", options), ownedPod(owner, "db-2", { ...options, state: "unready" })];
  await apply(first, second, cluster.service(ns, "db", { selector: { role: "db" } }));
  await untilPods(await apply(deployment(ns, "web", { needs: "service/db" })), isHeld);
  const { page } = await openPage(["-n", ns], sandbox.env);
  expect(await boxes(page)).toEqual(["configmap/license: missing", "deployment/web: held", `${title}: held`]);
  expect(await causesOf(page).innerText()).toMatch(/configmap\/license[^]*Stops 2 workloads · 3 pods held/);
  await box(page, title).click();
  const panel = page.getByRole("complementary");
  await panel.getByText("NeedsUnmet").waitFor();
  expect(await panel.innerText()).toContain(`kubeneeds release ${title} -n ${ns}`);

  // It is as ready as its pods are, and keeps its needs.
  await apply(configMap(ns, "license"));
  const met = ["configmap/license: ready", "deployment/web: ready"];
  await eventually(async () => expect(await boxes(page)).toEqual([...met, "pod/db-2: waiting", `${title}: waiting`]));
  expect(await panel.innerText()).toContain("1 of 2 pods ready");
  await cluster.remove(second);
  await eventually(async () => expect(await boxes(page)).toEqual([...met, `${title}: ready`]));
  expect((await cluster.kubeneeds(`timeline shard/db -n ${ns}`)).stdout).toContain(`* ${title}`);
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Timeline" }).click();
  await page.getByRole("table").waitFor();
  expect(await page.locator("tr.on-path .name").allInnerTexts()).toEqual([title, "deployment/web"]);
});

test("a namespace with no declarations says how to add one, and that command works", async () => {
  const ns = await namespace();
  await untilPods(await apply(deployment(ns, "web")), cluster.isReady);
  const { page } = await openPage(["-n", ns], sandbox.env);
  await page.getByRole("heading", { name: `Nothing in ${ns} declares a need yet` }).waitFor();
  await expectAccessible(page);
  const command = await page.getByText(/^kubectl annotate/).innerText();
  expect(
    (await cluster.kubectl(command.replace("kubectl ", "").replace("NAME", "web").replace("OTHER", "db"))).code,
  ).toBe(0);
  await box(page, "service/db").waitFor();
});

test("it says when it has lost the cluster, keeps its picture, and recovers", async () => {
  const ns = await namespace();
  await untilPods(await apply(deployment(ns, "web", { needs: "configmap/a, configmap/b" })), isHeld);
  const { page, server, problems } = await openPage(["-A"], sandbox.env);
  await page.getByLabel("Namespace").selectOption(ns);
  await page.getByRole("button", { name: "Timeline" }).click();
  await page.getByRole("table").waitFor();
  await sandbox.stop("kube-apiserver");
  try {
    await page.getByRole("alert").getByText("Lost the cluster").waitFor();
    expect(await page.getByRole("status").innerText()).toBe("Out of date");
    expect(await causesOf(page).count()).toBe(2);
    // Nothing tells the page that the hold goes on, so its bars and ages stand still while the banner's age grows.
    const age = page.getByRole("alert").locator("time");
    const times = () => page.locator("main table, aside").allInnerTexts();
    const before = await times();
    expect(before.join()).toMatch(/held for \d+s[^]*still held after \d+s/);
    for (let second = 0; second < 2; second++) {
      const was = await age.innerText();
      await eventually(async () => expect(await age.innerText()).not.toBe(was));
    }
    expect(await times()).toEqual(before);
  } finally {
    await sandbox.start("kube-apiserver");
  }
  await apply(configMap(ns, "a"));
  await eventually(async () => {
    expect(await page.getByRole("status").innerText()).toBe("Live");
    expect(await causesOf(page).allInnerTexts()).toEqual([expect.stringContaining("configmap/b")]);
  });

  expect(problems).toEqual([]);
  await server.stop();
  await page.getByRole("alert").getByText("Lost contact with kubeneeds ui").waitFor();
  await page.close();
  // The browser logs the broken stream.
  problems.length = 0;
  await sandbox.gateReady();
});
