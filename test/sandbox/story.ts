// `npm start`: a refusal, a delay, a hold and the page, on a real control plane.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { stringify } from "yaml";
import { configMap, deployment, service } from "../cluster/support/builders.ts";
import { clusterOf, isHeld, isReady } from "../cluster/support/cluster.ts";
import { stuckBookshop } from "./bookshop.ts";
import { foreground } from "./foreground.ts";
import { attachSandbox } from "./handle.ts";
import { startPage } from "./page.ts";
import { quote } from "./workspace.ts";

const interactive = process.stdout.isTTY === true;
const styled = (style: "bold" | "cyan", text: string) =>
  interactive && !process.env.NO_COLOR ? styleText(style, text) : text;
const indented = (text: string) => text.trimEnd().replace(/^/gm, "    ");

await foreground({}, async (dir, signal) => {
  const cluster = clusterOf(attachSandbox(dir));
  const write = (file: string, ...objects: unknown[]) =>
    writeFileSync(
      join(dir, file),
      objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join("---\n"),
    );

  /** Runs a command as a user would type it, and stops the story if it ends otherwise than told. */
  async function type(line: string, expected = 0, beforeOutput?: () => Promise<void>): Promise<string> {
    console.log(styled("cyan", `  $ ${line}`));
    const [program, ...args] = line.split(" ") as ["kubectl" | "kubeneeds", ...string[]];
    const { code, stdout, stderr } = await cluster[program](args, { cwd: dir, signal });
    await beforeOutput?.();
    console.log(indented(stderr + stdout));
    if (code !== expected) throw new Error(`"${line}" exited with ${code}, not ${expected}`);
    return stderr + stdout;
  }

  function chapter(title: string, name: string, needs: string, mode: string) {
    const workload = deployment("default", name, { needs, mode });
    write(`${name}.yaml`, workload);
    console.log(`\n${styled("bold", title)}\n\n  The Deployment in ${name}.yaml is annotated:`);
    console.log(`${indented(stringify(workload.metadata.annotations))}\n`);
    return workload;
  }

  chapter("1. A refusal", "web", "service/postgres, job/migrate", "reject");
  if (!(await type("kubectl apply -f web.yaml", 1)).includes("service/postgres")) {
    throw new Error("the refusal does not name the need");
  }

  chapter("2. A delay that resolves", "api", "configmap/settings", "delay");
  write("settings.yaml", configMap("default", "settings"));
  let meeting: Promise<string> | undefined = undefined;
  const delayed = type("kubectl apply -f api.yaml", 0, async () => {
    if (await meeting) console.log("  And at once, in the first:");
  });
  // The pause is what this chapter shows.
  if ((await Promise.race([delayed, sleep(3000, null, { signal })])) !== null) throw new Error("it was not delayed");
  console.log("  Three seconds on, kubectl is still waiting. In another terminal:");
  meeting = type("kubectl apply -f settings.yaml");
  await Promise.all([meeting, delayed]);

  const worker = chapter("3. A held pod, released", "worker", "service/postgres", "hold");
  write("postgres.yaml", service("default", "postgres"), deployment("default", "postgres"));
  await type("kubectl apply -f worker.yaml");
  await cluster.untilPods(worker, isHeld);
  await type("kubectl get pods -l app=worker");
  await type("kubeneeds why deployment/worker", 1);
  await type("kubectl apply -f postgres.yaml");
  await cluster.untilPods(worker, isReady);
  await type("kubectl get pods -l app=worker");

  console.log(`\n${styled("bold", "4. A stuck application")}\n`);
  const { templates, storage } = await stuckBookshop(cluster, await cluster.namespace({ name: "bookshop" }));
  write("mend.yaml", templates, ...storage);
  await type("kubeneeds why deployment/web -n bookshop", 1);
  console.log(styled("cyan", "  $ kubeneeds ui -n bookshop"));
  const page = await startPage(["-n", "bookshop"], cluster.sandbox.env);
  const lifetime = interactive
    ? "The sandbox stays up until Ctrl-C."
    : "Run this in a terminal, and the sandbox stays up.";
  console.log(`
${styled("bold", "Your turn.")} ${lifetime}
In a second terminal, mend the application and watch the page:

  cd ${quote(dir)} && . ./env
  kubectl apply -f mend.yaml        # the StorageClass and the ConfigMap that it lacks
  kubeneeds timeline -n bookshop    # where its start-up time went

The page is at ${page.url}`);
  return interactive;
});
