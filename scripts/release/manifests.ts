import { execFileSync } from "node:child_process";
import { parseAllDocuments, stringify } from "yaml";

interface Manifest {
  kind: string;
  metadata: { annotations?: Record<string, string> };
}

const NAME = "kubeneeds";

const INSTALL = `# kubeneeds without Helm, generated from its chart. To install or upgrade:
#
#   kubectl apply -f install.yaml
#   kubectl rollout status deployment/${NAME} -n ${NAME} --timeout=5m
#
# To remove it, follow uninstall.yaml. Deleting only what this file holds would leave held pods held for ever.
`;

const UNINSTALL = `# A Job that removes the gate's webhooks, then frees every held pod. Wait for it before you delete the rest, which
# includes the CRDs and so every policy:
#
#   kubectl apply -f uninstall.yaml
#   kubectl wait job/${NAME}-disarm -n ${NAME} --for=condition=Complete --timeout=10m
#   kubectl delete -f uninstall.yaml -f install.yaml --ignore-not-found
`;

/** Renders the chart for kubectl. `values` are Helm's own flags, such as `--set replicas=3`. */
export function renderManifests(helm: string, chart: string, values: string[]): Record<string, string> {
  const args = ["template", NAME, chart, "--namespace", NAME, "--include-crds", "--kube-version", "1.30.0", ...values];
  const text = execFileSync(helm, args, { encoding: "utf8", stdio: "pipe" });
  // Kubernetes reads YAML 1.1, so a string such as "on" must keep its quotes.
  const objects: Manifest[] = parseAllDocuments(text, { version: "1.1" }).flatMap((document) => document.toJS() ?? []);
  const hookOf = ({ metadata }: Manifest) => metadata.annotations?.["helm.sh/hook"];
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: NAME } };
  return {
    "install.yaml": INSTALL + write([namespace, ...objects.filter((object) => !hookOf(object))]),
    // kubectl would run a hook at once, so the uninstall hook gets a file of its own.
    "uninstall.yaml": UNINSTALL + write(objects.filter((object) => hookOf(object) === "pre-delete")),
  };
}

function write(objects: object[]): string {
  const withoutHelm = (key: string, value: unknown) => {
    if (key === "app.kubernetes.io/managed-by") return "kubectl";
    return key.startsWith("helm.sh/") ? undefined : value;
  };
  const plain: object[] = JSON.parse(JSON.stringify(objects, withoutHelm));
  return plain.map((object) => `---\n${stringify(object, { version: "1.1", lineWidth: 0 })}`).join("");
}
