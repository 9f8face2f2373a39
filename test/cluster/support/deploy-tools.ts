// Ways to deploy the same objects, as their users run them.
import { afterAll } from "@jest/globals";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Json } from "../../sandbox/api.ts";
import { provideDeployTools } from "../../sandbox/binaries/provide.ts";
import { run } from "../../sandbox/processes.ts";
import { apply, crd, ref, sandbox } from "./index.ts";

const { helm3, helm4, flux } = await provideDeployTools(process.env, { say: console.error });
const FLUX_GROUP = "kustomize.toolkit.fluxcd.io";
const KUSTOMIZATION = {
  ...ref(`${FLUX_GROUP}/v1`, "Kustomization", "default", "shop"),
  spec: { interval: "1m", path: "./", prune: false, sourceRef: { kind: "GitRepository", name: "shop" } },
};
const root = mkdtempSync(`${tmpdir()}/kubeneeds-deploy-`);
afterAll(() => rmSync(root, { recursive: true }));

async function succeed(program: string, args: string[], input?: string): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, { env: sandbox.env, input });
  if (code !== 0) throw new Error(`${program} exited ${code}: ${stdout}${stderr}`);
  return stdout;
}

/** The folder of a chart with this one template. */
export function chartOf(template: string): string {
  const dir = mkdtempSync(`${root}/`);
  mkdirSync(`${dir}/templates`);
  writeFileSync(`${dir}/Chart.yaml`, JSON.stringify({ apiVersion: "v2", name: "shop", version: "1.0.0" }));
  writeFileSync(`${dir}/templates/all.yaml`, template);
  return dir;
}

/** A chart of these objects, and a Flux Kustomization for its templates. */
function write(objects: Json[]): string {
  const dir = chartOf(objects.map((each) => `---\n${JSON.stringify(each)}\n`).join(""));
  writeFileSync(`${dir}/flux.yaml`, JSON.stringify(KUSTOMIZATION));
  return dir;
}

function fluxArguments(verb: string, objects: Json[]): string[] {
  const dir = write(objects);
  const files = [`--path=${dir}/templates`, `--kustomization-file=${dir}/flux.yaml`];
  return [verb, "kustomization", "shop", "--namespace=default", `--cache-dir=${dir}/cache`, ...files];
}

/** As Flux's kustomize-controller applies, which does not run here. */
function applyAsFlux(manifests: string): Promise<string> {
  const args = ["apply", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller", "-f", "-"];
  return succeed("kubectl", args, manifests);
}

/** What `flux diff` prints of these objects. Throws if it finds drift. */
export async function fluxDiff(objects: Json[]): Promise<string> {
  // It reads the Kustomization from the cluster too.
  await apply(crd(FLUX_GROUP, "Kustomization"), KUSTOMIZATION);
  return succeed(flux, [...fluxArguments("diff", objects), "--progress-bar=false"]);
}

const byKubectl =
  (...flags: string[]) =>
  (objects: Json[]) =>
    succeed("kubectl", ["apply", ...flags, "-f", `${write(objects)}/templates`]);
const byHelm =
  (helm: string, ...flags: string[]) =>
  (objects: Json[], ...more: string[]) =>
    succeed(helm, [
      "upgrade",
      "--install",
      "shop",
      write(objects),
      "-n",
      objects[0].metadata.namespace,
      ...flags,
      ...more,
    ]);

export const DEPLOY_TOOLS = {
  "kubectl apply": byKubectl(),
  "kubectl apply --server-side": byKubectl("--server-side"),
  "Helm 3": byHelm(helm3),
  "Helm 4": byHelm(helm4),
  "Helm 4 --server-side=false": byHelm(helm4, "--server-side=false"),
  Flux: async (objects: Json[]) => applyAsFlux(await succeed(flux, [...fluxArguments("build", objects), "--dry-run"])),
};

const HELMS = { "Helm 3": helm3, "Helm 4": helm4 };

/** What Helm prints. Throws if it fails. */
export function runHelm(tool: keyof typeof HELMS, ...args: string[]): Promise<string> {
  return succeed(HELMS[tool], args);
}

/** Rolls back to the first revision of what `DEPLOY_TOOLS` installed, and waits until it is ready. */
export function helmRollback(tool: keyof typeof HELMS, namespace: string): Promise<string> {
  return runHelm(tool, "rollback", "shop", "1", "-n", namespace, "--wait", "--timeout=45s");
}
