// Types each command of docs/tutorial.md into a shell, and compares what it prints with the page.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPage } from "../sandbox/page.ts";
import { run } from "../sandbox/processes.ts";
import { sessionOf } from "../unit/docs/markdown.ts";
import { eventually, kubectl, namespace, ROOT, sandbox } from "../cluster/support/index.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-tutorial-"));
let page: Awaited<ReturnType<typeof startPage>> | undefined;

afterAll(async () => {
  await page?.stop();
  await kubectl(["delete", "-f", join(ROOT, "examples/tutorial/storage.yaml"), "--ignore-not-found", "--wait=false"]);
  rmSync(scratch, { recursive: true });
});

/** Without ages, the lengths of bars and the widths of columns, which differ from run to run. */
function steady(text: string): string {
  return text
    .replace(/\b\d+(\.\d+)?m?s\b/g, "Ns")
    .replace(/[░█]/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** On the page, `...` stands for any text. */
function patternOf(lines: string[]): RegExp {
  const parts = lines.join("\n").split("...");
  return new RegExp(`^${parts.map((part) => steady(part).replace(/[^\w ]/g, "\\$&")).join(".*")}$`);
}

/** The first thing that the page is sent when it is opened. */
async function pictureAt(url: string): Promise<string> {
  let text = "";
  for await (const chunk of (await fetch(new URL("updates", url))).body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (/^data: .*\n\n/m.test(text)) break;
  }
  return text;
}

test("the tutorial's commands print what it shows", async () => {
  // The reader works in `default`. Here a kubeconfig that is merged in first gives the context a namespace of its own.
  const ns = await namespace();
  const { contexts } = JSON.parse((await kubectl(["config", "view", "--minify", "-o=json"])).stdout);
  contexts[0].context.namespace = ns;
  writeFileSync(join(scratch, "kubeconfig"), JSON.stringify({ apiVersion: "v1", kind: "Config", contexts }));
  const env = { ...sandbox.env, KUBECONFIG: `${join(scratch, "kubeconfig")}:${sandbox.env.KUBECONFIG}` };

  for (const { command, output } of sessionOf("docs/tutorial.md")) {
    if (command === "kubeneeds ui &") {
      page = await startPage([], env);
      expect(page.url).toMatch(patternOf(output));
      await eventually(async () => expect(await pictureAt(page.url)).toContain("postgres-data"));
      continue;
    }
    const step = async () => {
      const { stdout } = await run("bash", ["-c", `exec 2>&1; ${command}`], { env, cwd: ROOT });
      expect(steady(stdout.replaceAll(ns, "default"))).toMatch(patternOf(output));
    };
    // A reader is slower than the controllers, so a command that only looks may be repeated.
    await (/^(kubectl get|kubeneeds (why|timeline))/.test(command) ? eventually(step) : step());
  }
  expect(page).toBeDefined();
});
