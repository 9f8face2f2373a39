import type { KubeObject, Labels } from "../api/object.ts";
import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from "../api/resource.ts";
import type { Selector } from "../needs/need.ts";
import { fromLabelSelector, matches } from "../needs/selector.ts";
import { isBuiltIn } from "../readiness/built-in.ts";
import { at, groupOf, isFields, listAt, textAt } from "../readiness/fields.ts";
import { typeOf } from "./built-in-types.ts";
import { matchCondition, type CreateRequest } from "./match-condition.ts";

/** One fail-closed entry of a webhook configuration, which the API server would call when an object is created. */
export interface WebhookCall {
  configuration: KubeObject;
  /** The entry's name. */
  webhook: string;
  /** Absent where the entry has a `url`. */
  service?: { namespace: string; name: string };
  /** False where it depends on what the input does not show, such as a namespace's labels or who applies the object. */
  certain: boolean;
}

/** Undefined is "the input does not show". */
type Answer = boolean | undefined;

const NAME_LABEL = "kubernetes.io/metadata.name";

export function isWebhookConfiguration(object: KubeObject): boolean {
  return [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS].some(
    ({ group, kind }) => kind === object.kind && group === groupOf(object),
  );
}

/** The fail-closed webhooks among a set of manifests, and which objects they would be called for. */
export class InputWebhooks {
  private readonly entries: Entry[];
  /** Every resource that a rule names. */
  private readonly listed: Set<string>;
  private readonly namespaces = new Map<string, Labels>();
  /** CRDs' specs, by `GROUP/KIND`. */
  private readonly definitions = new Map<string, unknown>();

  constructor(objects: readonly KubeObject[]) {
    this.entries = objects.filter(isWebhookConfiguration).flatMap(entriesOf);
    const resources = this.entries.flatMap(({ rules }) => rules.flatMap((rule) => listAt(rule, "resources")));
    this.listed = new Set(resources.map((resource) => String(resource).replace(/\/.*/, "")));
    for (const object of objects) {
      const { apiVersion, kind, spec } = object;
      if (apiVersion === "v1" && kind === "Namespace")
        this.namespaces.set(textAt(object, "metadata", "name"), namespaceLabels(object));
      if (kind === "CustomResourceDefinition")
        this.definitions.set(`${textAt(spec, "group")}/${textAt(spec, "names", "kind")}`, spec);
    }
  }

  /** `namespace` is where the object goes: "" if it is cluster-scoped, and undefined if the caller does not know. */
  calledFor(object: KubeObject, namespace: string | undefined): WebhookCall[] {
    const group = groupOf(object);
    // The API server calls no webhook for this group, so that a broken webhook can always be removed.
    if (this.entries.length === 0 || group === MUTATING_WEBHOOKS.group) return [];
    const kind = textAt(object, "kind");
    const definition = this.definitions.get(`${group}/${kind}`);
    const plural = textAt(definition, "names", "plural") || this.guessPlural(group, kind);
    const version = textAt(object, "apiVersion").replace(/^.*\//, "");
    const request: CreateRequest = { object, namespace, group, version, plural };

    return this.entries.flatMap(({ call, rules, exact, objectSelector, namespaceSelector, conditions }) => {
      const byRule = rules.map((rule) => ruleMatches(rule, request, exact, definition));
      if (byRule.every((answer) => answer === false) || !matches(objectSelector, object.metadata?.labels)) return [];
      const answers = [
        byRule.includes(true) || undefined,
        this.namespaceMatches(namespaceSelector, request),
        ...conditions.map((condition) => condition(request)),
      ];
      return answers.includes(false) ? [] : { ...call, certain: !answers.includes(undefined) };
    });
  }

  /** A post-renderer does not see a chart's `crds/` folder, so the rules' own spelling decides between likely plurals. */
  private guessPlural(group: string, kind: string): string {
    const [singular = "", usual = ""] = typeOf(group, kind).spellings;
    return [usual, `${singular}es`, `${singular}s`, singular].find((each) => this.listed.has(each)) ?? usual;
  }

  private namespaceMatches(selector: Selector, { object, namespace, group, plural }: CreateRequest): Answer {
    if (group === "" && plural === "namespaces") return matches(selector, namespaceLabels(object));
    if (namespace === "") return true;
    const written = namespace === undefined ? undefined : this.namespaces.get(namespace);
    if (written) return matches(selector, written);
    // Few namespaces carry a webhook's opt-out label, so one outside the input is taken not to. It may have opted in.
    const known: Labels = namespace === undefined ? {} : { [NAME_LABEL]: namespace };
    const failing = selector.filter((term) => !matches([term], known));
    if (failing.length === 0) return true;
    return failing.some(({ key }) => Object.hasOwn(known, key)) ? false : undefined;
  }
}

interface Entry {
  call: Omit<WebhookCall, "certain">;
  rules: readonly unknown[];
  exact: boolean;
  objectSelector: Selector;
  namespaceSelector: Selector;
  conditions: ((request: CreateRequest) => Answer)[];
}

function entriesOf(configuration: KubeObject): Entry[] {
  const failClosed = listAt(configuration, "webhooks").filter((entry) => at(entry, "failurePolicy") !== "Ignore");
  return failClosed.map((entry) => {
    const ref = at(entry, "clientConfig", "service");
    const service = ref ? { namespace: textAt(ref, "namespace"), name: textAt(ref, "name") } : undefined;
    return {
      call: { configuration, webhook: textAt(entry, "name"), service },
      rules: listAt(entry, "rules"),
      exact: at(entry, "matchPolicy") === "Exact",
      objectSelector: selectorOf(at(entry, "objectSelector")),
      namespaceSelector: selectorOf(at(entry, "namespaceSelector")),
      conditions: listAt(entry, "matchConditions").map((each) => matchCondition(textAt(each, "expression"))),
    };
  });
}

/** No API server has checked this selector yet, so any field may have any shape. */
function selectorOf(selector: unknown): Selector {
  const matchLabels = at(selector, "matchLabels");
  return fromLabelSelector({
    matchLabels: isFields(matchLabels) ? (matchLabels as Labels) : undefined,
    matchExpressions: listAt(selector, "matchExpressions").map((term) => ({
      key: textAt(term, "key"),
      operator: textAt(term, "operator"),
      values: listAt(term, "values").filter((value) => typeof value === "string"),
    })),
  });
}

function namespaceLabels(namespace: KubeObject): Labels {
  return { ...namespace.metadata?.labels, [NAME_LABEL]: textAt(namespace, "metadata", "name") };
}

function ruleMatches(rule: unknown, request: CreateRequest, exact: boolean, definition: unknown): Answer {
  const lists = (field: string, ...values: string[]) =>
    listAt(rule, field).some((entry) => entry === "*" || values.includes(entry as string));
  const { group, version, plural, namespace } = request;
  const scope = textAt(rule, "scope") || "*";
  const inScope = scope === "*" || scope === (namespace === "" ? "Cluster" : "Namespaced");
  const covered =
    lists("operations", "CREATE") && lists("apiGroups", group) && lists("resources", plural, `${plural}/*`, "*/*");
  // Without its CRD, a custom kind's scope is only the caller's guess.
  if (!covered || (!inScope && (definition !== undefined || isBuiltIn(group)))) return false;
  if (lists("apiVersions", version)) return inScope || undefined;
  if (exact) return false;
  // By default the API server converts the object to any other version that the rule lists and the cluster has.
  if (definition === undefined) return undefined;
  return lists("apiVersions", ...listAt(definition, "versions").map((each) => textAt(each, "name")));
}
