import type { Binaries } from "../binaries/provide.ts";
import type { NodeTools } from "../binaries/node-tools.ts";
import { NODES } from "../names.ts";
import type { Network } from "../network.ts";

// These addresses exist only in the sandbox's network namespaces, so every sandbox can use the same ones.

/** The API server, the DNS server and the registry. */
export const CONTROL_PLANE = "10.200.0.1";
export const REGISTRY_PORT = 5000;
export const SERVICE_RANGE = "10.96.0.0/16";
export const KUBERNETES_SERVICE = "10.96.0.1";

export const NODE_ADDRESSES = NODES.map((name, index) => ({
  name,
  address: `10.200.0.${11 + index}`,
  // A fixed one, so that the neighbours' ARP caches are still right after a restart.
  mac: `02:00:00:00:00:${11 + index}`,
  pods: `10.201.${1 + index}.0/24`,
}));
export type NodeAddresses = (typeof NODE_ADDRESSES)[number];

/** What the process inside the namespaces is told by the one outside. */
export interface Layout {
  dir: string;
  /** Holds the nodes' disks and the images, and is deleted when the sandbox ends. */
  scratch: string;
  binaries: Binaries;
  tools: NodeTools;
  ports: Network["ports"];
  audit?: boolean;
}

/** Seconds added to a pod's start. */
export interface StartUpCost {
  /** For each pod's network. */
  network?: number;
  /** For each pull of an image. */
  image?: number;
}

/** What tests can do only to real nodes. */
export interface NodeHooks {
  /** Takes the nodes' links down and kills all that runs on them. Their disks stay. */
  powerOff(...nodes: string[]): Promise<void>;
  /** Boots those of the nodes that are off, and waits until their new kubelets report Ready. */
  powerOn(...nodes: string[]): Promise<void>;
  /** Replaces the added cost. With no argument there is none. */
  setStartUpCost(cost?: StartUpCost): Promise<void>;
}

/** Image volumes came in 1.31, and are on by default from 1.35. */
export const hasImageVolumes = ({ minor }: NodeTools) => minor >= 31;
