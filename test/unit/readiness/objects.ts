/** `cond("Ready=False Expired")` */
export function cond(text, extra = {}) {
  const [, type, status, reason] = /^([^=]+)=(\S*) ?(.*)$/.exec(text);
  return { type, ...(status && { status }), ...(reason && { reason }), ...extra };
}

export const conds = (...texts) => ({ conditions: texts.map((text) => cond(text)) });

/** `type` is `GROUP/KIND`. */
export function make(type, fields = {}) {
  const [group, kind] = type.split("/");
  const metadata = { name: "x", namespace: "ns", ...fields.metadata };
  return { apiVersion: group ? `${group}/v1` : "v1", kind, ...fields, metadata };
}

export const widget = (status, fields = {}) => make("example.com/Widget", { status, ...fields });

export const DELETED = { deletionTimestamp: "2025-01-01T00:00:00Z" };

const IRREGULAR = { Settings: "settings", MatchableHttpGateway: "httpgateways" };

/** The resource name of a kind in the catalog. */
export const pluralOf = (kind) =>
  IRREGULAR[kind] ??
  `${kind
    .toLowerCase()
    .replace(/y$/, kind.endsWith("ay") ? "y" : "ie")
    .replace(/s$/, "se")}s`;
