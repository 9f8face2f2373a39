import { ownMountCause } from "../../../src/diagnosis/own-mount.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";

const BOUND = "--for jsonpath={.status.phase}=Bound";
const TYPES = {
  secret: { group: "", kind: "Secret" },
  pvc: { group: "", kind: "PersistentVolumeClaim" },
  resourceclaim: { group: "resource.k8s.io", kind: "ResourceClaim" },
  cm: { group: "", kind: "ConfigMap" },
};
const claim = (spec) => ({ metadata: {}, spec });
const OBJECTS = {
  "SecretProviderClass/vault": { spec: { secretObjects: [{ secretName: "login", labels: { from: "vault" } }] } },
  "PersistentVolumeClaim/late": claim({ storageClassName: "zonal" }),
  "PersistentVolumeClaim/unmounted": claim({ storageClassName: "zonal" }),
  "PersistentVolumeClaim/pinned": claim({ storageClassName: "zonal", volumeName: "disk" }),
  "PersistentVolumeClaim/early": claim({ storageClassName: "nfs" }),
  "StorageClass/zonal": { metadata: { name: "zonal" }, volumeBindingMode: "WaitForFirstConsumer" },
  "StorageClass/nfs": { volumeBindingMode: "Immediate" },
  "ResourceClaim/gpu": {},
};
const pod = {
  spec: {
    volumes: [
      { csi: { volumeAttributes: { secretProviderClass: "vault" } } },
      ...["late", "pinned", "early", "absent"].map((claimName) => ({ persistentVolumeClaim: { claimName } })),
    ],
    resourceClaims: [{ resourceClaimName: "gpu" }],
  },
};

async function ask(text) {
  const [need] = parseNeeds(text).needs;
  const reads = [];
  const cause = await ownMountCause(need, TYPES[need.type], pod, async ({ kind }, name) => {
    reads.push(`${kind}/${name}`);
    return OBJECTS[`${kind}/${name}`];
  });
  return { cause, reads };
}

test.each([
  ["secret/login", "only when a pod mounts secretproviderclass/vault"],
  ["secret -l from=vault", "secret/login is written"],
  [`pvc/late ${BOUND}`, "storageclass/zonal is WaitForFirstConsumer"],
  ["pvc/late --for jsonpath={.spec.volumeName}", "pvc/late is bound only when"],
  ["resourceclaim/gpu --for jsonpath={.status.allocation}", "is allocated only when"],
])("%s waits for the pod itself", async (text, words) => {
  expect((await ask(text)).cause).toContain(words);
});

test.each([
  "secret/other",
  "secret/login --optional",
  "secret/login --for delete",
  "pvc/late",
  "pvc/late --for jsonpath={.status.phase}=Pending",
  `pvc/pinned ${BOUND}`,
  `pvc/early ${BOUND}`,
  `pvc/unmounted ${BOUND}`,
  "resourceclaim/gpu",
])("%s does not", async (text) => {
  expect((await ask(text)).cause).toBeUndefined();
});

test("only the objects that bear on the need's type are read", async () => {
  expect((await ask("cm/login")).reads).toEqual([]);
  expect((await ask("secret/login")).reads).toEqual(["SecretProviderClass/vault"]);
});
