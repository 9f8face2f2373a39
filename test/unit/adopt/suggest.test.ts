import { planAdoption } from "../../../src/adopt/plan.ts";
import { configMap, env, service, workload } from "./support.ts";

const SERVICES = ["redis", "postgres", "orders-db", "web", "cartservice"].map((name) =>
  service(name, { ports: [{ port: 6379 }] }),
);

function suggested(container: object, data = {}) {
  const volumes = [{ name: "conf", configMap: { name: "conf" } }];
  const web = workload("web", {
    containers: [{ name: "app", volumeMounts: [{ name: "conf" }], ...container }],
    volumes,
  });
  return (
    planAdoption([web, configMap("conf", data), ...SERVICES], { suggest: true, namespace: "shop" }).workloads[0]
      ?.suggested ?? []
  );
}
const names = (found) => found.map(({ need }) => need.replace("service/", "")).join(" ");

test.each([
  ["REDIS_HOST", "redis", "redis"],
  ["REDIS", "redis", "redis"],
  ["REDIS_HOST_PRIMARY", "redis", "redis"],
  ["CART", "cartservice", "cartservice"],
  ["CART_SERVICE_NAME", "cartservice", "cartservice"],
  ["mongo", "orders-db:27017", "orders-db"],
  ["X", "redis:6379,postgres:6379", "redis postgres"],
  ["SEED_HOSTS", "redis, postgres", "redis postgres"],
  ["X", "redis.shop", "redis"],
  ["X", "redis.shop.svc.cluster.local", "redis"],
  ["X", "redis-0.redis:6379", "redis"],
  ["X", "postgres://postgres:postgres@orders-db/postgres", "orders-db"],
  ["X", "jdbc:postgresql://postgres:5432/web", "postgres"],
  ["X", "mongodb://redis:1,orders-db:2/a", "redis orders-db"],
  ["X", "root:secret@tcp(orders-db:3306)/a", "orders-db"],
  ["X", "Host=orders-db;Username=postgres;Database=redis", "orders-db"],
  ["X", "host=postgres user=redis", "postgres"],
  ["X", "dns:///cartservice:7070", "cartservice"],
  ["JAVA_OPTS", "-Xmx1g -Dcache.host=redis -Ddb.type=postgres", "redis"],
  ["CACHE_ADDR", "redis:$(PORT)", "redis"],
  ["POSTGRES_USER", "postgres", ""],
  ["POSTGRES_DB", "orders-db", ""],
  ["CACHE", "redis", ""],
  ["OTEL_SERVICE_NAME", "cartservice", ""],
  ["SELF_URL", "http://web", ""],
  ["X", "redis://cache.example.com/cartservice", ""],
  ["X", "https://redis.example.com", ""],
  ["X", "https://redis.io", ""],
  ["X", "redis.other.svc:6379", ""],
  ["X", "/etc/redis/redis.conf", ""],
  ["X", "redis:7", ""],
  ["X", "admin@redis", ""],
  ["NO_PROXY", "redis,orders-db", ""],
  ["CORS_ORIGINS", "http://cartservice", ""],
])("%s=%s", (key, value, expected) => expect(names(suggested({ env: env({ [key]: value }) }))).toBe(expected));

test.each([
  [["--cache-host", "redis"], "redis"],
  [["--db=orders-db:5432"], "orders-db"],
  [["-h", "postgres"], "postgres"],
  [["sh", "-c", "exec app --host postgres --user redis"], "postgres"],
  [["cartservice", "--store", "redis"], ""],
])("the arguments %j", (args, expected) => expect(names(suggested({ args }))).toBe(expected));

test.each([
  ["upstream carts {\n  server cartservice:6379;\n}\nproxy_pass http://redis/;", "cartservice redis"],
  ["cache:\n  host: redis\n  type: postgres\n# url: http://orders-db\n", "redis"],
  ['{\n  "cartUrl": "cartservice",\n  "name": "redis"\n}', "cartservice"],
  ["redis:\n  enabled: true\nservice: orders-db\n", ""],
])("the file %j", (text, expected) => expect(names(suggested({}, { "app.conf": text }))).toBe(expected));

test("each says where it was seen", () => {
  expect(
    suggested({ envFrom: [{ configMapRef: { name: "conf" } }], args: ["redis:6379"] }, { DB_HOST: "postgres" }),
  ).toEqual([
    { need: "service/postgres", from: "env DB_HOST of container app, from configmap/conf" },
    { need: "service/redis", from: "args of container app" },
  ]);
});

test("those on a cycle are marked, and none is applied", () => {
  const calling = (name: string, ...hosts: string[]) =>
    workload(name, { containers: [{ env: env({ HOSTS: hosts.join() }) }] });
  const { workloads } = planAdoption(
    [calling("a", "b", "c"), calling("b", "a"), workload("c"), ...["a", "b", "c"].map((name) => service(name))],
    { suggest: true },
  );
  expect(workloads.map(({ suggested }) => suggested.map(({ cycle }) => cycle))).toEqual([[true, undefined], [true]]);
  expect(workloads.map(({ change }) => change)).toEqual([undefined, undefined]);
});
