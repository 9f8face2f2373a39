import { VERDICT, WAITS_FOR } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { GRACE_SECONDS, INIT_CONTAINER, isOurContainer, VERDICT_VOLUME } from "../core/workloads/init-container.ts";
import { at, listAt, numberAt, textAt } from "../readiness/fields.ts";
import type { Patch } from "./review.ts";

export interface InitOptions {
  /** Any image with `sh`. */
  image: string;
  prefetch: boolean;
}

/** Kubernetes mounts the service account's token into every container that has nothing else at this path. */
const MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount";
const IMAGE_VOLUME = "kubeneeds-image-";
const NON_ROOT_USER = 65532;

/** Takes the volume's path. Only `sleep` forks, and POSIX does not promise that it takes fractions. */
export const WAIT_SCRIPT = `trap 'exit 143' TERM
quarters=0 said=
while :; do
  verdict=
  read -r verdict <"$1/verdict"
  case $verdict in
    go) exit 0 ;;
    wait*) quarters=0 ;;
    *) [ "$quarters" -lt ${GRACE_SECONDS * 4} ] || { echo "no verdict in ${GRACE_SECONDS} s, so the gate is taken to be down"; exit 0; } ;;
  esac
  [ -n "$said" ] || { read -r needs <"$1/needs"; printf 'waiting for %s\\n' "$needs"; said=1; }
  if sleep 0.25 2>/dev/null; then quarters=$((quarters + 1)); else sleep 1; quarters=$((quarters + 4)); fi
done`;

/** Makes a new pod have the waiting container and its volumes once or, without `options`, not at all. */
export function containerPatch({ spec }: KubeObject, options: InitOptions | undefined): Patch {
  const [containers, volumes] = [listAt(spec, "initContainers"), listAt(spec, "volumes")];
  // A container that is there already stays as it is: another webhook may have pointed its image at a mirror.
  if (containers.some(isOurContainer) === (options !== undefined)) return [];
  const theirs = volumes.filter((volume) => !isOurVolume(textAt(volume, "name")));
  return [
    {
      op: "add",
      path: "/spec/initContainers",
      value: options
        ? [containerFor(spec, options), ...containers]
        : containers.filter((each) => !isOurContainer(each)),
    },
    { op: "add", path: "/spec/volumes", value: options ? [...theirs, ...volumesFor(spec, options)] : theirs },
  ];
}

function isOurVolume(name: string): boolean {
  return name === VERDICT_VOLUME || name.startsWith(IMAGE_VOLUME);
}

function containerFor(spec: unknown, { image }: InitOptions): object {
  const [first] = listAt(spec, "containers");
  const userOf = (holder: unknown): number | undefined => numberAt(holder, "securityContext", "runAsUser");
  // A pod counts for the larger of an init container and the sum of its containers. So with one container's amounts, it
  // keeps its QoS class and its cost, and passes any LimitRange or quota that it passed before.
  const amounts = (field: string): object =>
    Object.fromEntries(
      Object.entries(at(first, "resources", field) ?? {}).filter(([name]) =>
        ["cpu", "memory", "ephemeral-storage"].includes(name),
      ),
    );
  return {
    name: INIT_CONTAINER,
    image,
    imagePullPolicy: "IfNotPresent",
    command: ["sh", "-c", WAIT_SCRIPT, INIT_CONTAINER, MOUNT_PATH],
    volumeMounts: [{ name: VERDICT_VOLUME, mountPath: MOUNT_PATH, readOnly: true }],
    resources: { requests: amounts("requests"), limits: amounts("limits") },
    securityContext: {
      runAsNonRoot: true,
      // The pod's own user is one that the cluster's rules allow.
      runAsUser: userOf(first) || userOf(spec) || NON_ROOT_USER,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
  };
}

function volumesFor(spec: unknown, { prefetch }: InitOptions): object[] {
  const items = Object.entries({ verdict: VERDICT, needs: WAITS_FOR }).map(([path, key]) => ({
    path,
    fieldRef: { fieldPath: `metadata.annotations['${key}']` },
  }));
  // The kubelet pulls an image volume before it starts any container, even if nothing mounts that volume.
  const images = [...listAt(spec, "initContainers"), ...listAt(spec, "containers")]
    .filter((each) => prefetch && textAt(each, "imagePullPolicy") !== "Never")
    .map((each) => textAt(each, "image"));
  return [
    { name: VERDICT_VOLUME, downwardAPI: { items } },
    ...[...new Set(images)].map((reference, index) => ({
      name: `${IMAGE_VOLUME}${index}`,
      image: { reference, pullPolicy: "IfNotPresent" },
    })),
  ];
}
