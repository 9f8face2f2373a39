import { lint } from "../../../src/inspect/lint/lint.ts";
import { deployment, job } from "../../cluster/support/builders.ts";

export {
  configMap,
  crd,
  cronJob,
  daemonSet,
  deployment,
  job,
  service,
  statefulSet,
} from "../../cluster/support/builders.ts";

export const NS = "shop";
export const MIGRATE = "job/migrate -l version=1";
export const RELEASES = { "kubeneeds.io/timeout": "1m", "kubeneeds.io/on-timeout": "release" };
export const ENABLED = { "kubeneeds.io/enabled": "true" };
export const FROM_CHART = { "app.kubernetes.io/managed-by": "Helm" };

export const web = (needs?, options = {}) => deployment(NS, "web", { needs, ...options });
export const db = (needs?, options = {}) => deployment(NS, "db", { needs, ...options });
export const ours = (kind, name, spec) => ({ apiVersion: "kubeneeds.io/v1alpha1", kind, metadata: { name }, spec });

/** The same object, with more entries in its labels or annotations. */
const adding = (field) => (entries, object) => ({
  ...object,
  metadata: { ...object.metadata, [field]: { ...object.metadata[field], ...entries } },
});
export const annotated = adding("annotations");
export const labelled = adding("labels");
export const inWave = (wave, object) => annotated({ "argocd.argoproj.io/sync-wave": String(wave) }, object);
export const inPhase = (phase, object) => annotated({ "argocd.argoproj.io/hook": phase }, object);
export const asHook = (when, object) => annotated({ "helm.sh/hook": when }, object);
export const hook = (when, options = {}, name = "migrate") =>
  asHook(when, job(NS, name, { labels: { version: "1" }, ...options }));

export const widget = (spec = {}) => ({
  apiVersion: "acme.io/v1",
  kind: "Widget",
  metadata: { namespace: NS, name: "w" },
  spec,
});
export const needing = (needs, object) => annotated({ "kubeneeds.io/needs": needs }, object);
export const waiting = (needs, object) => labelled(ENABLED, needing(needs, object));

/** A fail-closed webhook that the Service `db` serves. */
export const webhook = (group, resource, entry = {}) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "MutatingWebhookConfiguration",
  metadata: { name: "mesh" },
  webhooks: [
    {
      name: "admit.acme.io",
      clientConfig: { service: { namespace: NS, name: "db" } },
      rules: [{ operations: ["CREATE"], apiGroups: [group], apiVersions: ["*"], resources: [resource] }],
      ...entry,
    },
  ],
});

interface Table {
  /** Words of the one finding, by severity, and the objects that give it. No other rule may find anything there. */
  errors?: [words: string, objects: object[]][];
  warnings?: [words: string, objects: object[]][];
  /** Near misses, in which no rule finds anything. */
  clean: [name: string, objects: object[]][];
}

export function testRule(rule: string, { errors = [], warnings = [], clean }: Table) {
  const rows = [...errors.map((row) => ["error", ...row]), ...warnings.map((row) => ["warning", ...row])];
  test.each(rows)("%s: %s", (severity, words, objects) => {
    expect(lint(objects, "default")).toMatchObject([{ rule, severity, message: expect.stringContaining(words) }]);
  });
  test.each(clean)("clean: %s", (_name, objects) => {
    expect(lint(objects, "default")).toEqual([]);
  });
}
