import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { STATE } from "../sandbox/names.ts";
import { helmOf, POST_RENDERER } from "./support/helm.ts";
import {
  eventually,
  isHeld,
  kubectl,
  kubeneeds,
  list,
  namespace,
  ref,
  ROOT,
  setState,
  untilPods,
} from "./support/index.ts";

const EXAMPLE = join(ROOT, "examples/adopt/shop.yaml");
const shop = readFileSync(EXAMPLE, "utf8");
const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-adopt-"));
afterAll(() => rmSync(scratch, { recursive: true }));

// The example as a chart whose pods stay unready until the test says otherwise.
const chart = join(scratch, "chart");
mkdirSync(join(chart, "templates"), { recursive: true });
writeFileSync(join(chart, "Chart.yaml"), "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
writeFileSync(
  join(chart, "templates/shop.yaml"),
  shop
    .replace(/^ {6}labels:.*/gm, `$&\n      annotations: { ${STATE}: unready }`)
    .replace("shop/web:1", "shop/web:{{ .Values.tag }}"),
);

test.concurrent.each([3, 4])(
  "Helm %i installs, upgrades and rolls back the example, which starts in order",
  async (major) => {
    const [ns, helm] = await Promise.all([namespace(), helmOf(major, scratch)]);
    const workload = (name) => ref("apps/v1", "Deployment", ns, name);
    const pods = () => list(ref("v1", "Pod", ns));
    const untilHeld = (...names) =>
      eventually(async () => {
        const all = await pods();
        expect(all).toHaveLength(5);
        expect(
          all
            .filter(isHeld)
            .map((pod) => pod.metadata.labels.app)
            .sort(),
        ).toEqual(names);
      });

    // The tutorial covers the default mode.
    const holding = [...POST_RENDERER[major], "--post-renderer-args=--mode=hold"];
    await helm("install", "shop", chart, "-n", ns, "--set=tag=1", ...holding);
    await untilHeld("catalog", "orders", "web");
    await setState(workload("postgres"), "running");
    await untilHeld("orders", "web");
    await setState(workload("catalog"), "running");
    await setState(workload("redis"), "running");
    await untilHeld("web");
    await setState(workload("orders"), "running");
    await untilHeld();
    expect((await pods()).flatMap((pod) => pod.spec.initContainers ?? [])).toEqual([]);

    const webTemplate = async () =>
      (await list(workload())).find(({ metadata }) => metadata.name === "web").spec.template;
    const installed = await webTemplate();
    await helm("upgrade", "shop", chart, "-n", ns, "--set=tag=2", ...holding);
    const upgraded = await webTemplate();
    expect(upgraded.metadata.annotations["kubeneeds.io/needs"]).toBe("service/catalog\nservice/orders\n");
    expect(upgraded.spec).toEqual({
      ...installed.spec,
      containers: [{ ...installed.spec.containers[0], image: "shop/web:2" }],
    });
    await untilPods(workload("web"), (pod) => !isHeld(pod), 2);

    await helm("rollback", "shop", "1", "-n", ns);
    expect(await webTemplate()).toEqual(installed);
  },
);

const ADDON = `apiVersion: zoo.example/v1
kind: Duck
metadata: { name: donna }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: pond }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: zoo }
webhooks:
  - name: check.zoo.example
    clientConfig: { service: { name: zoo, namespace: "{{ .Release.Namespace }}" } }
    rules: [{ operations: [CREATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] }]
---
apiVersion: v1
kind: Service
metadata: { name: zoo }
`;
const HOOK = "validatingwebhookconfiguration/zoo";

test.concurrent.each([
  [3, ["Service", "ValidatingWebhookConfiguration", `Ingress ${HOOK}`, `Duck ${HOOK}`]],
  [4, ["Service", `Ingress ${HOOK} --optional`, "ValidatingWebhookConfiguration", `Duck ${HOOK}`]],
])("with --webhooks, Helm %i sends nothing that waits for a webhook before that webhook", async (major, expected) => {
  const addon = mkdtempSync(join(scratch, "addon-"));
  mkdirSync(join(addon, "templates"));
  writeFileSync(join(addon, "Chart.yaml"), "apiVersion: v2\nname: addon\nversion: 1.0.0\n");
  writeFileSync(join(addon, "templates/all.yaml"), ADDON);
  const helm = await helmOf(major, scratch);
  const rendered = await helm("template", addon, "-n=zoo", ...POST_RENDERER[major], "--post-renderer-args=--webhooks");
  const objects = parseAllDocuments(rendered).flatMap((each) => each.toJS() ?? []);
  const needs = objects.map(({ kind, metadata }) =>
    `${kind} ${metadata.annotations?.["kubeneeds.io/needs"] ?? ""}`.trim(),
  );
  expect(needs).toEqual(expected);
});

test.concurrent("kubectl kustomize builds the patches to the objects that -o yaml gives", async () => {
  const folder = mkdtempSync(join(scratch, "kustomize-"));
  const cronJob = `---
apiVersion: batch/v1
kind: CronJob
metadata: { name: report.daily, namespace: finance }
spec:
  jobTemplate:
    spec:
      template:
        metadata: { annotations: { kubeneeds.io/needs: secret/keys } }
        spec:
          initContainers:
            - { name: wait, image: tools, command: [wait-for-it, "ledger:80"] }
            - { name: copy, image: tools, command: [cp, a, b] }
`;
  writeFileSync(join(folder, "all.yaml"), shop + cronJob);
  const [patches, converted] = await Promise.all(
    ["kustomize", "yaml"].map((form) => kubeneeds(`adopt -f ${folder}/all.yaml -o ${form}`)),
  );
  writeFileSync(join(folder, "kustomization.yaml"), `resources: [all.yaml]\n${patches.stdout}`);
  const built = await kubectl(`kustomize ${folder}`);
  const objects = ({ stdout }) =>
    Object.fromEntries(
      parseAllDocuments(stdout)
        .map((each) => each.toJS())
        .map((each) => [`${each.kind}/${each.metadata.name}`, each]),
    );
  expect(built.stderr).toBe("");
  expect(objects(built)).toEqual(objects(converted));
  expect(built.stdout).not.toMatch(/name: wait\b(?!-script)/);
});

test.concurrent("a live cluster's objects can be surveyed", async () => {
  const ns = await namespace();
  await kubectl(`apply -n ${ns} -f ${EXAMPLE}`);
  const dump = await kubectl("get deploy,sts,ds,cronjob,svc,cm -A -o yaml");
  const { stdout } = await kubeneeds("adopt -f - -o json", { input: dump.stdout });
  const found = JSON.parse(stdout).filter(({ namespace }) => namespace === ns);
  expect(Object.fromEntries(found.map(({ name, needs }) => [name, needs.map(({ need }) => need)]))).toEqual({
    catalog: ["service/postgres"],
    orders: ["service/postgres", "service/redis"],
    web: ["service/catalog", "service/orders"],
  });
});
