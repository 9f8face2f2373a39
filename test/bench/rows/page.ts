import { configMap } from "../../cluster/support/builders.ts";
import { startPage } from "../../sandbox/page.ts";
import { LAPTOP, launchChromium } from "../../ui/chromium.ts";
import { type Bench, each, median, ms, type Result, times } from "../fixture.ts";
import { runningApp } from "../running-app.ts";

const NAMESPACES = 100;
const EACH = 10;
/** One workload in each of this many namespaces is held, and each is then mended. */
const STUCK = 7;
const LISTS = ["api/v1/pods", "api/v1/services", "apis/apps/v1/deployments", "apis/apps/v1/replicasets"];

export async function page(bench: Bench): Promise<Result[]> {
  const browser = await launchChromium();
  try {
    await each(NAMESPACES, async (index) => {
      const ns = await bench.namespace(`team-${index}`);
      for (let at = 0; at < EACH; at++) {
        const needs = [...new Set([at - 1, (at - 1) >> 1])].map((other) => `service/app-${other}`).join(", ");
        const held = index < STUCK && at === EACH - 1;
        await runningApp(bench, ns, `app-${at}`, held ? `${needs}, configmap/late` : at > 0 ? needs : undefined, held);
      }
    });
    await bench.quiet();
    const tab = await browser.newPage({ viewport: LAPTOP });
    const timed = async (work: () => Promise<unknown>): Promise<number> => {
      const began = performance.now();
      await work();
      return performance.now() - began;
    };
    // Playwright's own waiting backs off to half a second, so the page is asked to say when.
    const until = (selector: string) =>
      tab.evaluate(`new Promise(function look(done) {
        document.querySelector(${JSON.stringify(selector)}) ? done() : requestAnimationFrame(() => look(done));
      })`);

    const listing = await timed(() => Promise.all(LISTS.map((path) => bench.sandbox.api.get(`/${path}`))));
    const began = performance.now();
    const server = await startPage(["-A"], bench.sandbox.env);
    await tab.goto(server.url);
    await until(".box.cause");
    const first = performance.now() - began;
    const causes = await tab.locator(".box.cause").count();
    if (causes < STUCK) throw new Error(`the page draws ${causes} of ${STUCK} root causes`);
    const drawn = await tab.locator(".box").count();
    const changes: number[] = [];
    for (let index = 0; index < STUCK; index++) {
      await bench.create(configMap(`team-${index}`, "late"));
      changes.push(await timed(() => until(`#app:not(:has(.cause[data-id="need:team-${index}:configmap/late"]))`)));
      await bench.quiet();
    }
    await server.stop();
    const slowest = Math.max(...changes);
    return [
      {
        measure: `From "ui -A" to its first picture, with ${NAMESPACES * EACH} workloads in ${NAMESPACES} namespaces`,
        seen: `${ms(first)}, ${drawn} boxes drawn; listing four of its types takes ${ms(listing)} (${times(first / listing)})`,
        target: "within 3 s",
        met: first <= 3000,
      },
      {
        measure: "A change in that cluster to the page",
        seen: `median ${ms(median(changes))}, slowest ${ms(slowest)}`,
        target: "within 1 s",
        met: slowest <= 1000,
      },
    ];
  } finally {
    await browser.close();
  }
}
