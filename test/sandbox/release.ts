import type { Api } from "./api.ts";
import { Hopeless } from "./eventually.ts";
import type { Runner } from "./kubelet/runner.ts";
import { RELEASE } from "./names.ts";
import { run, tail } from "./processes.ts";
import type { Workspace } from "./workspace.ts";

/** Only root may listen on the chart's default, 443. */
export const SERVICE_PORT = 8443;

export async function installChart(workspace: Workspace, chart: string, set: string[], signal?: AbortSignal) {
  const values = set.flatMap((value) => ["--set", value]);
  const args = ["upgrade", "--install", RELEASE, chart, "--namespace", RELEASE, "--create-namespace"];
  // Given no values, Helm would reuse the last ones.
  args.push("--reset-values", ...values);
  const { code, stderr } = await run(workspace.path("bin", "helm"), args, { env: workspace.environment(), signal });
  if (code !== 0) throw new Error(`helm could not install the chart: ${stderr.trim()}`);
}

/** Throws until the rollout is over and the API server gets a verdict from the gate. */
export async function checkGate(api: Api, runner: Runner, restartsBefore: Map<string, number>): Promise<void> {
  if (runner.problem) throw new Hopeless(runner.problem.message);
  const gates = runner.gates();
  const unready = gates.filter(({ ready }) => !ready);
  const crashing = unready.find(({ pod, restarts }) => restarts >= (restartsBefore.get(pod) ?? 0) + 3);
  if (crashing) throw new Hopeless(`${crashing.pod} keeps crashing. ${tail(crashing.log)}`);
  if (unready[0]) throw new Error(`${unready[0].pod} is not ready. ${tail(unready[0].log)}`);
  await checkRollout(api, gates.length);
}

/** Throws until the Deployment has rolled out, `running` is its number of replicas, and a pod gets a verdict. */
export async function checkRollout(api: Api, running: number): Promise<void> {
  const { metadata, spec, status } = await api.get(`/apis/apps/v1/namespaces/${RELEASE}/deployments/${RELEASE}`);
  const counts = [running, status.replicas, status.updatedReplicas, status.readyReplicas];
  if (status.observedGeneration !== metadata.generation || counts.some((count = 0) => count !== spec.replicas)) {
    throw new Error(`the gate has not rolled out: ${JSON.stringify(status)}`);
  }
  if (spec.replicas === 0) return;

  // A malformed declaration is refused without starting a cache, so the gate stays cold.
  const annotations = { "kubeneeds.io/needs": "--no-such-flag", "kubeneeds.io/mode": "reject" };
  const pod = { metadata: { name: "probe", annotations }, spec: { containers: [{ name: "probe", image: "probe" }] } };
  const { code, message } = await api.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod);
  if (!message.includes("denied the request")) throw new Error(`the gate did not refuse a bad pod: ${code} ${message}`);
}
