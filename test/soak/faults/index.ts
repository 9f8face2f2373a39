import type { Counts } from "../model.ts";
import { refuseWith, restartApiServer, restartEtcd, silence } from "./control-plane.ts";
import { breakAggregatedApi, deleteNamespace, recreateCrd, revokeRbac } from "./dependencies.ts";
import { crash, crashFollower, loseLeader, rollingRestart, scaleToZero, upgradeAndRollBack } from "./gate.ts";
import { recovery, type Scene } from "./scene.ts";

export interface Fault {
  name: string;
  cause: (scene: Scene) => Promise<unknown>;
  /** No request may fail. */
  seamless?: boolean;
  /** It ends a replica's process. */
  fatal?: boolean;
  /** It cuts off Kubernetes' own controllers too. */
  general?: boolean;
}

const DEPENDENCIES = [recreateCrd, revokeRbac, breakAggregatedApi, deleteNamespace];

export const FAULTS: Fault[] = [
  { name: "rolling restart", cause: rollingRestart, seamless: true, fatal: true },
  { name: "Helm upgrade and rollback", cause: upgradeAndRollBack, seamless: true, fatal: true },
  {
    name: "CRD recreated, RBAC revoked, aggregated API broken, namespace deleted",
    cause: (scene) => Promise.all(DEPENDENCIES.map((cause) => cause(scene))),
    seamless: true,
  },
  { name: "kill -9 of the other replica", cause: crashFollower, fatal: true },
  { name: "kill -9 of the Lease holder, for good", cause: loseLeader, fatal: true },
  { name: "kill -9 of both replicas", cause: (scene) => crash(scene, () => true), fatal: true },
  { name: "gate scaled to zero", cause: scaleToZero, fatal: true },
  { name: "429s", cause: (scene) => refuseWith(scene, 429) },
  { name: "500s", cause: (scene) => refuseWith(scene, 500) },
  { name: "API server restarted, history compacted", cause: restartApiServer, general: true },
  { name: "etcd restarted, history compacted", cause: restartEtcd, general: true },
  { name: "connections silently dead", cause: silence },
];

/** One fault under load, with traffic before it and until the gate has recovered. */
export function suffer(scene: Scene, { cause }: Fault): Promise<Counts> {
  return scene.load.during(async () => {
    await scene.load.traffic(3);
    await cause(scene);
    await recovery(scene);
  });
}

export function violations({ seamless }: Fault, { wrong, leftHeld, failed }: Counts): string[] {
  return [...wrong, ...leftHeld.map((name) => `${name}: left held`), ...(seamless ? failed : [])];
}
