import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CHART = `${ROOT}helm/kubeneeds`;
export const MAIN = `${ROOT}dist/cli/main.js`;

/** The Helm release, its namespace and its Deployment. */
export const RELEASE = "kubeneeds";
export const NODES = ["node-1", "node-2"];

/** On a pod, tells the stand-in what becomes of it. */
export const STATE = "sandbox.kubeneeds.io/state";
export const STATES = ["pending", "unready", "running", "succeeded", "failed"] as const;
export type State = (typeof STATES)[number];
