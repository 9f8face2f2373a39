// Names end up in API paths and field selectors, so each pattern is an allow-list.
// None admits `/`, `%`, `?`, `#`, `,`, `=`, `\`, a space or a leading dot.

const LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const SUBDOMAIN_PART = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const QUALIFIED_PART = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;

/** What a namespace or a Service may be called. */
export function isDnsLabel(text: string): boolean {
  return LABEL.test(text);
}

/** What most objects, and every API group, may be called. */
export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && text.split(".").every((part) => SUBDOMAIN_PART.test(part));
}

/** Wider than a subdomain: RBAC has `system:auth-delegator`, and the core APIService is `v1.`. */
export function isObjectName(text: string): boolean {
  return /^[A-Za-z0-9][-\w.:@+]{0,252}$/.test(text);
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf("/");
  return (slash < 0 || isDnsSubdomain(text.slice(0, slash))) && QUALIFIED_PART.test(text.slice(slash + 1));
}

export function isLabelValue(text: string): boolean {
  return text === "" || QUALIFIED_PART.test(text);
}
