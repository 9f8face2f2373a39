import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const chartIn = (checkout: string) => join(checkout, "helm/kubeneeds");
export const mainIn = (checkout: string) => join(checkout, "dist/cli/main.js");
export const CHART = chartIn(ROOT);
export const MAIN = mainIn(ROOT);

/** The Helm release, its namespace and its Deployment. */
export const RELEASE = "kubeneeds";
export const NODES = ["node-1", "node-2"];

/** On one of the chart's pods, names the built checkout that stands for its image. Helm restores it in a rollback. */
export const CHECKOUT = "sandbox.kubeneeds.io/checkout";

/** On a pod, tells the stand-in what becomes of it. */
export const STATE = "sandbox.kubeneeds.io/state";
export const STATES = ["pending", "unready", "running", "succeeded", "failed"] as const;
export type State = (typeof STATES)[number];
