import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { configMap, deployment, service } from "../cluster/support/builders.ts";
import { eventually } from "../sandbox/eventually.ts";
import { box, boxes, expectAccessible, openPage } from "./support.ts";

const home = mkdtempSync(join(tmpdir(), "kubeneeds-ui-"));
afterAll(() => rmSync(home, { recursive: true }));

/** With no kubeconfig within reach. */
function draw(objects) {
  const file = join(home, "app.yaml");
  writeFileSync(file, objects.map((each) => stringify(each, { aliasDuplicateObjects: false })).join("---\n"));
  return openPage(["-f", file], { HOME: home });
}

const app = (ns, name, needs?) => [service(ns, name), deployment(ns, name, { needs })];
const focused = (page) =>
  page.evaluate(
    () => document.activeElement.title || document.activeElement.ariaLabel || document.activeElement.textContent,
  );

test("manifests are drawn with lint's findings on them, and filters are kept in the URL", async () => {
  const cycle = [...app("loop", "a", "service/b"), ...app("loop", "b", "service/a")];
  const { page } = await draw([...app("shop", "db"), ...app("shop", "web", "service/db, secret/token"), ...cycle]);
  expect(await boxes(page)).toEqual([
    "deployment/a: error",
    "deployment/b: in the files",
    "deployment/db: in the files",
    "deployment/web: in the files",
    "secret/token: not in the files",
  ]);
  expect(await page.getByRole("list", { name: "Findings" }).innerText()).toMatch(/form a cycle[^]*app\.yaml:\d+/);
  await expectAccessible(page);

  await page.getByLabel("Namespace").selectOption("shop");
  await page.getByLabel("State", { exact: true }).selectOption("declared");
  await page.getByRole("searchbox").fill("WEB");
  await eventually(async () => expect(new URL(page.url()).search).toBe("?q=WEB&namespace=shop&state=declared"));
  await page.reload();
  await eventually(async () => expect(await boxes(page)).toEqual(["deployment/web: in the files"]));
  await page.getByRole("searchbox").fill("absent");
  await page.getByRole("button", { name: "Clear the search and filters" }).click();
  await eventually(async () => expect(await boxes(page)).toHaveLength(5));
});

test("it follows edits, and keeps its picture while a file is broken", async () => {
  const folder = join(home, "edited");
  // As editors save.
  const save = (name, text) => {
    writeFileSync(join(home, "draft"), text);
    renameSync(join(home, "draft"), join(folder, name));
  };
  const web = (needs) => JSON.stringify(deployment("shop", "web", { needs }));
  mkdirSync(folder);
  save("web.yaml", web("configmap/a"));
  const { page } = await openPage(["-f", folder], { HOME: home });
  const shows = (need) =>
    eventually(async () => expect(await boxes(page)).toEqual([need, "deployment/web: in the files"]));
  save("web.yaml", web("configmap/b"));
  await shows("configmap/b: not in the files");
  save("b.yaml", "kind: [");
  expect(await page.getByRole("alert").innerText()).toMatch(/^Cannot read the files: .*b\.yaml:\d/);
  expect(await page.getByRole("complementary").innerText()).toMatch(/^The files cannot be checked\s+\S*b\.yaml:\d/);
  await shows("configmap/b: not in the files");
  save("b.yaml", JSON.stringify(configMap("shop", "b")));
  await shows("configmap/b: in the files");
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("the keyboard reaches the graph, moves through it, and opens and closes a box", async () => {
  const { page } = await draw([...app("shop", "db"), ...app("shop", "web", "service/db")]);
  for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  expect(await focused(page)).toMatch(/^deployment\/db/);
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await eventually(async () => expect(await focused(page)).toBe("deployment/web in shop"));
  await page.keyboard.press("Escape");
  await eventually(async () => expect(await focused(page)).toMatch(/^deployment\/web in shop: in the files/));
  await page.keyboard.press("/");
  expect(await focused(page)).toBe("Search");
});

test("1,000 workloads in 100 namespaces fold, and what is wrong is still drawn", async () => {
  const team = (ns) =>
    Array.from({ length: 10 }, (_, at) => app(ns, `app-${at}`, at ? `svc/app-${at >> 1}` : undefined));
  const teams = Array.from({ length: 100 }, (_, index) => team(`team-${index}`)).flat(2);
  const { page } = await draw([...teams, deployment("team-77", "typo", { needs: "servcie/app-0" })]);
  await box(page, "deployment/typo").waitFor();
  expect((await boxes(page)).length).toBeLessThanOrEqual(80);
  await page
    .getByRole("region", { name: "Folded workloads" })
    .getByRole("button", { name: /^team-42 / })
    .click();
  await eventually(async () => expect(await boxes(page, '[data-id*=":team-42:"]')).toHaveLength(10));
});

test("a search is one step for Back, however many letters it has", async () => {
  const { page, server } = await draw([...app("shop", "db"), ...app("shop", "web", "service/db")]);
  await page.getByRole("searchbox").pressSequentially("absent");
  await page.getByRole("heading", { name: "Nothing matches" }).waitFor();
  await page.goBack();
  await box(page, "deployment/web").waitFor();
  expect([page.url(), await page.getByRole("searchbox").inputValue()]).toEqual([server.url, ""]);
});

test("boxes whose names and namespaces start alike show where they differ", async () => {
  const release = "monitoring-kube-prometheus";
  const names = ["operator", "alertmanager", "node-exporter"].map((part) => `${release}-${part}`);
  const namespaces = ["eu", "us"].map((region) => `observability-production-${region}`);
  const { page } = await draw(namespaces.flatMap((ns) => names.map((name) => deployment(ns, name, { needs: "cm/a" }))));
  const lines = await page.locator(".box.workload").evaluateAll((all) =>
    all.map((each) =>
      [...each.querySelectorAll(".line")]
        .filter((line) => line.scrollWidth <= line.clientWidth)
        .map((line) => line.textContent)
        .join(),
    ),
  );
  expect(new Set(lines).size).toBe(6);
  expect(lines).toContainEqual(expect.stringMatching(/…alertmanager,deployment,in .*eu$/));
});
