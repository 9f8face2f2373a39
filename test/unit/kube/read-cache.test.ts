import { SERVICES } from "../../../src/api/resource.ts";
import { ApiError } from "../../../src/kube/client.ts";
import { Objects, ReadCache } from "../../../src/kube/read-cache.ts";

const range = (length) => Array.from({ length }, (_, at) => `x${at}`);
const ALL = range(20).flatMap((namespace) =>
  range(20).map((name) => ({ metadata: { namespace, name, labels: { app: name } } })),
);
const widthOf = ({ namespace, name, labelSelector }) =>
  (name ?? labelSelector) ? "narrow" : namespace ? "namespace" : "cluster";

/** Opens stores on `ALL`, and counts them by how wide they are. */
class Counting extends ReadCache {
  opened = {};
  forbidden = [];
  poll = (_key, ask) => ask();
  open(scope) {
    const width = widthOf(scope);
    this.opened[width] = (this.opened[width] ?? 0) + 1;
    const error = this.forbidden.includes(width) ? new ApiError(403, "forbidden") : undefined;
    const objects = new Objects(new Objects(ALL).select(scope));
    return { scope, error, tried: Promise.resolve(), read: () => (error ? undefined : objects) };
  }
}

const names = (count) => range(count).map((name) => ({ namespace: "x0", name }));
const namespaces = (count) => range(count).map((namespace) => ({ namespace, name: "x1" }));
const labels = (count) => range(count).map((name) => ({ namespace: "x0", labelSelector: `app=${name}` }));

test.each([
  ["a few names are read alone", names(8), [], { narrow: 8 }],
  ["many names share one list", names(20), [], { narrow: 8, namespace: 1 }],
  ["many selectors share one list", labels(20), [], { narrow: 8, namespace: 1 }],
  ["many namespaces share one list", namespaces(20), [], { narrow: 8, cluster: 1 }],
  ["a namespaced Role", namespaces(20), ["cluster"], { narrow: 8, cluster: 1, namespace: 12 }],
  ["a Role that grants only get", names(20), ["cluster", "namespace"], { narrow: 20, namespace: 1 }],
])("%s", async (_name, scopes, forbidden, opened) => {
  const cache = Object.assign(new Counting(), { forbidden });
  for (const scope of [...scopes, ...scopes]) {
    const name = scope.name ?? scope.labelSelector.slice(4);
    const found = await cache.list({ resource: SERVICES, ...scope });
    expect(found).toMatchObject([{ metadata: { namespace: scope.namespace, name } }]);
  }
  expect(cache.opened).toEqual(opened);
});

test("what is forbidden at every width is an error, and not an empty list", async () => {
  const cache = Object.assign(new Counting(), { forbidden: ["narrow"] });
  await expect(cache.list({ resource: SERVICES, ...names(1)[0] })).rejects.toMatchObject({ code: 403 });
});
