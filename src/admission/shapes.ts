import { z } from "zod";
import { CONTROLLERS, templatePath } from "../api/kinds.ts";

// What the gate reads of a review without looking twice. The API server never sends another shape; anyone else may.
const text = z.string().nullish();
const isText = (value: unknown): boolean => typeof value === "string";
const map = z
  .custom((value) => typeof value === "object" && Object.values(value ?? {}).every(isText), "expected a map of strings")
  .nullish();

/** Stops at the first bad item. `z.array` would describe every one, which for a huge list fills the heap. */
function list(item: z.ZodType): z.ZodType {
  const compiled = z.compile(item);
  const fits = (value: unknown): boolean => Array.isArray(value) && value.every((each) => z.validate(compiled, each));
  return z.custom(fits, "expected a list of well-formed items");
}

const texts = list(z.string()).nullish();
const owner = z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() });
const metadata = z
  .object({
    name: text,
    generateName: text,
    uid: text,
    labels: map,
    annotations: map,
    ownerReferences: list(owner).nullish(),
  })
  .optional();

const optional = (fields: z.ZodRawShape): z.ZodType => z.object(fields).nullish();
const listOf = (fields: z.ZodRawShape): z.ZodType => list(z.object(fields)).nullish();
const withSpec = (fields: z.ZodRawShape): z.ZodType => optional({ kind: text, metadata, spec: optional(fields) });

const term = { key: z.string(), operator: z.string(), values: texts };
const selector = optional({ matchLabels: map, matchExpressions: listOf(term) });
const pod = withSpec({
  nodeName: text,
  schedulingGates: listOf({ name: z.string() }),
  affinity: optional({
    nodeAffinity: optional({
      requiredDuringSchedulingIgnoredDuringExecution: optional({
        nodeSelectorTerms: listOf({ matchFields: listOf(term) }),
      }),
    }),
  }),
});

/** A workload with a template at the end of `path`, which alternates `spec` and a template's key. */
function leadingTo([, key, ...rest]: readonly string[]): z.ZodType {
  return key === undefined ? optional({ metadata }) : withSpec({ [key]: leadingTo(rest) });
}

const policy = withSpec({
  ...Object.fromEntries(["mode", "updateMode", "scope", "timeout", "onTimeout", "message"].map((key) => [key, text])),
  needs: texts,
  kinds: texts,
  namespaceSelector: selector,
  objectSelector: selector,
  exempt: optional({
    users: list(z.string()).optional(),
    groups: list(z.string()).optional(),
    namespaces: list(z.object({ name: z.string(), until: text })).optional(),
  }),
});

function objects(object: z.ZodType): z.ZodType {
  return z.compile(z.object({ request: z.object({ object, oldObject: object }) }));
}

const BY_KIND = new Map<string, z.ZodType>([
  ["/Pod", objects(pod)],
  ...CONTROLLERS.map(({ group, kind }) => [`${group}/${kind}`, objects(leadingTo(templatePath(kind)))] as const),
  ["kubeneeds.io/NeedsPolicy", objects(policy)],
  ["kubeneeds.io/NeedSet", objects(withSpec({ needs: texts }))],
]);
const OTHER = objects(optional({ kind: text, metadata }));

const envelope = z.compile(
  z.object({
    request: z.object({
      uid: z.string().max(256),
      kind: z.object({ group: z.string(), kind: z.string().max(256) }),
      namespace: z
        .string()
        .regex(/^[a-z0-9-]{0,63}$/)
        .optional(),
      operation: z.string(),
      options: optional({ fieldManager: text }),
      userInfo: z.object({ username: z.string().optional(), groups: texts }),
    }),
  }),
);

/** The first thing that is wrong with a review, if any. */
export function flawOf(review: unknown): string | undefined {
  const { data, error } = envelope.safeParse(review);
  const kind = data?.request.kind;
  const issue = (error ?? (BY_KIND.get(`${kind?.group}/${kind?.kind}`) ?? OTHER).safeParse(review).error)?.issues[0];
  return issue && `${issue.path.join(".") || "body"}: ${issue.message}`;
}
