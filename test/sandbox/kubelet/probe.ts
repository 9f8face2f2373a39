import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Container, V1Probe } from "@kubernetes/client-node";
import { portOf } from "./container.ts";

/**
 * Reports each change in an HTTP probe's verdict, which starts as failing, while `going()` holds. A passing probe
 * keeps its period and threshold. A failing one is tried far more often than a kubelet would, to save tests the wait.
 */
export async function followProbe(
  { httpGet, periodSeconds = 10, timeoutSeconds = 1, failureThreshold = 3 }: V1Probe,
  container: V1Container,
  host: string,
  going: () => boolean,
  report: (passing: boolean) => void,
): Promise<void> {
  const target = { host, port: portOf(container, httpGet?.port), path: httpGet?.path, agent: false };
  let [passing, failures] = [false, 0];
  while (going()) {
    const ok = await new Promise<boolean>((resolve) => {
      const signal = AbortSignal.timeout(timeoutSeconds * 1000);
      http
        .get({ ...target, signal }, (response) => resolve((response.resume().statusCode ?? 500) < 400))
        .on("error", () => resolve(false));
    });
    failures = ok ? 0 : failures + 1;
    const verdict: boolean = ok || (passing && failures < failureThreshold);
    if (verdict !== passing && going()) report(verdict);
    passing = verdict;
    await sleep(passing ? periodSeconds * 1000 : 100, undefined, { ref: false });
  }
}
