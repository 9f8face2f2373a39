import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Access } from "../api.ts";
import { mustRun } from "../processes.ts";
import { Workspace } from "../workspace.ts";
import { writeNodeConfig } from "./config.ts";
import { beside, contain, type Contained } from "./contain.ts";
import { CONTROL_PLANE, type Layout, NODE_ADDRESSES, type NodeAddresses, SERVICE_RANGE } from "./layout.ts";

const ip = (commands: string[], ...flags: string[]) =>
  mustRun("ip", [...flags, "-batch", "-"], { input: commands.join("\n") });

const routeTo = ({ pods, address }: NodeAddresses) => `route add ${pods} via ${address}`;

/** Makes the bridge that the nodes plug into. There is no default route, so no packet leaves the cluster. */
export async function createBridge(): Promise<void> {
  await ip([
    "link set lo up",
    // Without an address of its own, a bridge changes it as ports come and go.
    "link add nodes address 02:00:00:00:00:01 type bridge",
    `address add ${CONTROL_PLANE}/24 dev nodes`,
    "link set nodes up",
    // The kernel wants a route to a Service before kube-proxy's rules rewrite the address.
    `route add ${SERVICE_RANGE} dev nodes`,
    ...NODE_ADDRESSES.map(routeTo),
  ]);
}

/** A kubelet, containerd and kube-proxy in namespaces of their own, with a disk that outlasts a power cut. */
export class RealNode {
  readonly logs: string;
  private readonly folder: string;
  private machine?: Contained;

  constructor(
    readonly addresses: NodeAddresses,
    private readonly layout: Layout,
  ) {
    this.folder = join(layout.scratch, addresses.name);
    this.logs = new Workspace(layout.dir).path("logs", addresses.name);
  }

  get on(): boolean {
    return this.machine !== undefined;
  }

  /** It was switched on, and one of its programs has ended. */
  get crashed(): boolean {
    return this.on && this.machine?.child.exitCode !== null;
  }

  install(access: Access): void {
    for (const folder of [join(this.folder, "disk"), this.logs]) mkdirSync(folder, { recursive: true });
    writeNodeConfig(this.folder, this.addresses, access, this.layout);
  }

  async powerOn(): Promise<void> {
    const { name, address, mac } = this.addresses;
    const { dir, tools } = this.layout;
    await ip([
      `netns add ${name}`,
      `link add ${name} type veth peer name eth0 address ${mac} netns ${name}`,
      `link set ${name} master nodes up`,
    ]);
    const routes = NODE_ADDRESSES.filter((other) => other.name !== name).map(routeTo);
    const link = ["link set lo up", `address add ${address}/24 dev eth0`, "link set eth0 up"];
    await ip([...link, `route add default via ${CONTROL_PLANE}`, ...routes], "-netns", name);
    const boot = ["bash", beside("boot.sh"), this.folder, this.logs, tools.kubelet, tools["kube-proxy"], address];
    const log = join(this.logs, "boot.log");
    this.machine = contain(boot, { name, folder: dir, network: `/run/netns/${name}`, log, env: process.env });
  }

  async powerOff(): Promise<void> {
    const { machine, addresses } = this;
    if (!machine) return;
    this.machine = undefined;
    // The link goes first. Otherwise the kernel would close each connection politely, which a power cut does not.
    await ip([`link delete ${addresses.name}`]);
    await machine.stop();
    await ip([`netns delete ${addresses.name}`]);
  }
}
