import { readFileSync } from "node:fs";
import { attachSandbox, launchSandbox, type Sandbox } from "../handle.ts";
import { remoteHook } from "../hooks.ts";
import { Workspace } from "../workspace.ts";
import { addImage, type ImageSource } from "./images.ts";
import type { NodeHooks } from "./layout.ts";

/**
 * A running sandbox with real nodes, seen from another process. Of the ordinary sandbox's hooks it has `install`,
 * `gateReady` and `gateRequests`, and `stop`, `start` and `restart` for the control plane.
 */
export interface NodesSandbox extends Sandbox, NodeHooks {
  addImage(name: string, source: ImageSource): Promise<void>;
}

export function attachRealNodes(dir: string): NodesSandbox {
  const sandbox = attachSandbox(dir);
  const { control, token, nodes } = JSON.parse(readFileSync(new Workspace(dir).path("sandbox.json"), "utf8"));
  if (!nodes) throw new Error(`the sandbox in ${dir} was started without --real-nodes`);
  return {
    ...sandbox,
    powerOff: remoteHook(control, token, "powerOff"),
    powerOn: remoteHook(control, token, "powerOn"),
    setStartUpCost: remoteHook(control, token, "setStartUpCost"),
    addImage: (name, source) => addImage(nodes, name, source),
  };
}

/** As `launchSandbox`. */
export async function launchRealNodes(options: Parameters<typeof launchSandbox>[0] = {}) {
  const { dir, api, shutDown } = await launchSandbox({ ...options, realNodes: true });
  return { ...attachRealNodes(dir), api, shutDown };
}
