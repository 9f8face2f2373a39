import { randomBytes } from "node:crypto";
import { CRON_JOBS, pathOf, PODS } from "../../../src/api/resource.ts";
import { CONTROLLERS } from "../../../src/api/kinds.ts";
import type { Json } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import type { Sandbox } from "../../sandbox/handle.ts";
import { ROOT, type State, STATE } from "../../sandbox/names.ts";
import { run, type RunOptions } from "../../sandbox/processes.ts";
import { scrape } from "./metrics.ts";
import { objectsThrough, type Ref, ref } from "./objects.ts";
import { userKubeconfig } from "./users.ts";

const REPLICATION_CONTROLLERS = { ...PODS, plural: "replicationcontrollers" };

export function unique(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

export function isHeld(pod: Json): boolean {
  return pod.spec.schedulingGates?.some(({ name }: Json) => name === "kubeneeds.io/needs") ?? false;
}

export function isReady(pod: Json): boolean {
  return pod.status.conditions?.some(({ type, status }: Json) => type === "Ready" && status === "True") ?? false;
}

/** The harness's verbs, bound to one sandbox. */
export function clusterOf(sandbox: Sandbox) {
  const made: Ref[] = [];

  function actor(api = sandbox.api, kubeconfig = sandbox.kubeconfig) {
    /** Takes a list of words, or one string to split at spaces. It runs in the project's folder. */
    const command =
      (program: string) =>
      (args: string | string[], { env, ...options }: RunOptions = {}) =>
        run(program, typeof args === "string" ? args.trim().split(/\s+/) : args, {
          cwd: ROOT,
          ...options,
          env: { ...sandbox.env, KUBECONFIG: kubeconfig, ...env },
        });
    const commands = { kubectl: command("kubectl"), helm: command("helm"), kubeneeds: command("kubeneeds") };
    return { ...objectsThrough(api, (object) => made.push(object)), ...commands, kubeconfig };
  }

  const admin = actor();

  /** The same verbs as another user, who has no rights until a test grants some. */
  function as(user: string, groups: string[] = []) {
    return { ...actor(sandbox.api.as(user, groups), userKubeconfig(sandbox, user, groups)), user };
  }

  /** Makes a namespace in which pods can be created at once, and gives its name. */
  async function namespace(metadata: { name?: string; labels?: object; annotations?: object } = {}): Promise<string> {
    const name = metadata.name ?? unique("test");
    await admin.apply({ apiVersion: "v1", kind: "Namespace", metadata: { ...metadata, name } });
    await waitFor(() => admin.get(ref("v1", "ServiceAccount", name, "default")));
    return name;
  }

  /** A new user with a stock role in one namespace. */
  async function tenant(namespace: string, role = "admin") {
    const tenant = as(unique("tenant"));
    await admin.create({
      ...ref("rbac.authorization.k8s.io/v1", "RoleBinding", namespace, tenant.user),
      roleRef: { kind: "ClusterRole", name: role },
      subjects: [{ kind: "User", name: tenant.user }],
    });
    await waitFor(() => tenant.list(ref("v1", "Pod", namespace)));
    return tenant;
  }

  /** The pods of a workload from the builders, less those being deleted. */
  async function podsOf({ metadata }: Ref): Promise<Json[]> {
    const pods = await admin.list(ref("v1", "Pod", metadata?.namespace), `app=${metadata?.name}`);
    return pods.filter((pod) => !pod.metadata.deletionTimestamp);
  }

  /** Waits until the workload has exactly `count` pods, all of which pass `check`. */
  function untilPods(workload: Ref, check: (pod: Json) => boolean, count = 1): Promise<Json[]> {
    return waitFor(async () => {
      const pods = await podsOf(workload);
      if (pods.length === count && pods.every(check)) return pods;
      const seen = pods.map((pod) => `${pod.metadata.name} ${isHeld(pod) ? "held" : pod.status.phase}`);
      throw new Error(
        `wanted ${count} pod(s) of ${workload.metadata?.name} that pass ${check.name || check}; saw [${seen}]`,
      );
    });
  }

  /** Has the stand-in move a pod, or a workload's present pods, to a state. */
  async function setState(workload: Ref, state: State): Promise<void> {
    const some = async () => podsOf(workload).then((pods) => pods.length > 0 && pods);
    for (const pod of workload.kind === "Pod" ? [workload] : await waitFor(some)) {
      await admin.patch(pod, { metadata: { annotations: { [STATE]: state } } });
    }
  }

  /** Deletes what these verbs created, so that no policy or held pod reaches the next file. */
  async function cleanUp(): Promise<void> {
    const objects = made.splice(0).reverse();
    const namespaces = objects.filter(({ kind }) => kind === "Namespace").map(({ metadata }) => metadata?.name);
    // A test may have removed an object's type, or the gate, on purpose.
    const outside = objects.filter(({ metadata }) => !namespaces.includes(metadata?.namespace));
    // Deleting a namespace takes the controller manager some 150 requests, so one whose name is unique is only emptied.
    const kept = ({ kind, metadata }: Ref) => kind === "Namespace" && /^test-[0-9a-f]{8}$/.test(metadata?.name ?? "");
    await Promise.allSettled(outside.filter((object) => !kept(object)).map((object) => admin.remove(object)));
    const empty = async (name?: string) => {
      for (const type of [
        CRON_JOBS,
        ...CONTROLLERS.filter((each) => each !== CRON_JOBS),
        REPLICATION_CONTROLLERS,
        PODS,
      ]) {
        await sandbox.api.request("DELETE", `${pathOf(type, name)}?propagationPolicy=Background`);
      }
    };
    await Promise.all(namespaces.map(empty));
    sandbox.api.close();
  }

  const metrics = async () => scrape(await sandbox.gates());
  return { ...admin, sandbox, as, namespace, tenant, podsOf, untilPods, setState, metrics, cleanUp };
}
