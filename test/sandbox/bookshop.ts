// A small application that is stuck for two reasons, for the tour, the picture and the browser tests.
import { configMap, deployment, job, service, statefulSet } from "../cluster/support/builders.ts";
import { type clusterOf, isHeld, isReady } from "../cluster/support/cluster.ts";
import { ref } from "../cluster/support/objects.ts";

const STORAGE = { accessModes: ["ReadWriteOnce"] };

/** Applies it and waits until it is stuck. Gives the objects that mend each cause. */
export async function stuckBookshop(cluster: ReturnType<typeof clusterOf>, ns: string, storageClassName = "ssd") {
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "postgres-data" } }];
  const cache = deployment(ns, "cache");
  const held = [
    job(ns, "migrate", { needs: "service/postgres" }),
    deployment(ns, "catalog", { needs: "job/migrate, service/cache", replicas: 2 }),
    deployment(ns, "orders", { needs: "job/migrate", replicas: 2 }),
    deployment(ns, "web", { needs: "service/catalog, service/orders", replicas: 3 }),
    deployment(ns, "mailer", { needs: "configmap/mail-templates, service/cache" }),
  ];
  await cluster.apply(
    {
      ...ref("v1", "PersistentVolumeClaim", ns, "postgres-data"),
      spec: { ...STORAGE, storageClassName, resources: { requests: { storage: "1Gi" } } },
    },
    statefulSet(ns, "postgres", { podSpec: { volumes } }),
    cache,
    ...["postgres", "cache", "catalog", "orders"].map((name) => service(ns, name)),
    ...held,
  );
  await cluster.untilPods(cache, isReady);
  for (const workload of held) await cluster.untilPods(workload, isHeld, workload.spec.replicas);
  return {
    templates: configMap(ns, "mail-templates"),
    // The sandbox has no provisioner, so the volume comes with its class.
    storage: [
      {
        ...ref("storage.k8s.io/v1", "StorageClass", undefined, storageClassName),
        provisioner: "kubernetes.io/no-provisioner",
      },
      {
        ...ref("v1", "PersistentVolume", undefined, `${ns}-postgres`),
        spec: {
          ...STORAGE,
          storageClassName,
          capacity: { storage: "1Gi" },
          hostPath: { path: "/data/postgres" },
          claimRef: { namespace: ns, name: "postgres-data" },
        },
      },
    ],
  };
}
