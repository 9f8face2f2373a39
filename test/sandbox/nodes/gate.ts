import type { Api, Json } from "../api.ts";
import { eventually, Hopeless } from "../eventually.ts";
import type { Hooks } from "../hooks.ts";
import { CHART, RELEASE } from "../names.ts";
import { checkRollout, installChart } from "../release.ts";
import type { Workspace } from "../workspace.ts";

const PODS = `/api/v1/namespaces/${RELEASE}/pods`;

/** The hooks that install the chart and wait for its pods. `values` are the sandbox's own. */
export function gateHooks(api: Api, workspace: Workspace, values: string[]): Pick<Hooks, "install" | "gateReady"> {
  async function check(): Promise<void> {
    const { items } = await api.get(PODS);
    const gates = items.filter((pod: Json) => pod.spec.containers[0].name === "gate");
    for (const { metadata, status } of gates) {
      const { state, ready, restartCount } = status.containerStatuses?.[0] ?? {};
      if (ready) continue;
      const problem = `${metadata.name} is not ready: ${JSON.stringify(state ?? status)}`;
      if (state?.waiting?.reason !== "CrashLoopBackOff" || restartCount < 3) throw new Error(problem);
      throw new Hopeless(`${problem}\n${(await api.request("GET", `${PODS}/${metadata.name}/log?tailLines=15`)).body}`);
    }
    await checkRollout(api, gates.length);
  }
  const gateReady = () => eventually(check, { timeoutMs: 240_000 });
  return {
    gateReady,
    async install(set = [], checkout) {
      if (checkout) throw new Error("real nodes run only this checkout's image");
      await installChart(workspace, CHART, [...values, ...set]);
      await gateReady();
    },
  };
}
