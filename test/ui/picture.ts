// `npm run picture`: draws docs/ui.png from the real page, on a real control plane.
import { clusterOf } from "../cluster/support/cluster.ts";
import { stuckBookshop } from "../sandbox/bookshop.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { ROOT } from "../sandbox/names.ts";
import { startPage } from "../sandbox/page.ts";
import { launchChromium } from "./chromium.ts";

const path = `${ROOT}docs/ui.png`;
const browser = await launchChromium();
const sandbox = await launchSandbox();
try {
  const cluster = clusterOf(sandbox);
  await stuckBookshop(cluster, await cluster.namespace({ name: "bookshop" }));
  const server = await startPage(["-n", "bookshop"], sandbox.env);
  const page = await browser.newPage({ viewport: { width: 1200, height: 620 } });
  await page.goto(server.url);
  await page.getByText("2 root causes").waitFor();
  await page.screenshot({ path });
  await server.stop();
  console.log(path);
} finally {
  await Promise.all([browser.close(), sandbox.shutDown()]);
}
