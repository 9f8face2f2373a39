import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { foreground } from "./foreground.ts";
import { quote } from "./workspace.ts";

const options = new Command("npm run sandbox --")
  .description("Runs a Kubernetes control plane on loopback, with kubeneeds installed, until SIGINT or SIGTERM.")
  // npm runs scripts in the project's folder, and remembers the caller's in INIT_CWD.
  .option("--dir <dir>", "where to keep its files (default: a temporary folder)", (dir) =>
    resolve(process.env.INIT_CWD ?? "", dir),
  )
  .option("--set <key=value...>", "chart values, as for helm")
  .option("--no-install", "leave the chart uninstalled")
  .option("--audit", "record the gate's requests to the API server")
  .option("--fault-proxy", "put a proxy that can misbehave between the gate and the API server")
  .addOption(
    new Option("--without <component...>", "stop these once the gate runs").choices([
      "kube-controller-manager",
      "kube-scheduler",
      "kubelet",
    ]),
  )
  .addOption(
    new Option("--real-nodes", "run two real kubelets, and the gate as containers (needs root)").conflicts([
      "faultProxy",
      "without",
    ]),
  )
  .parse()
  .opts();

await foreground(options, (dir) => {
  console.log(`The sandbox is ready; Ctrl-C stops it. In another terminal:\n\n  . ${quote(join(dir, "env"))}\n`);
  process.send?.(dir);
  return true;
});
