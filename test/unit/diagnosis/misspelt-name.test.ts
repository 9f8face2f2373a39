import { misspeltName } from "../../../src/diagnosis/misspelt-name.ts";

test.each([
  ["postgress", "postgres"],
  ["rdeis", "redis"],
  ["shop-databse", "shop-database"],
  ["orderapi", "order-api"],
  ["cach", "cache"],
  ["dbb", "db"],
  ["aip", "api"],
  ["apii", "api"],
  ["shop-ddb", "shop-db"],
])("%s is a slip for %s", (name, meant) => {
  expect(misspeltName(name, ["web", meant])).toBe(meant);
});

test.each([
  ["team-a", "team-b"],
  ["shard1", "shard2"],
  ["redis", "redis2"],
  ["postgres-ro", "postgres-rw"],
  ["postgres-r", "postgres"],
  ["migrate-3f9c2ab", "migrate-3f9c2ad"],
  ["minio", "mimir"],
  ["api", "app"],
  ["db1", "db2"],
  ["db1", "db11"],
  ["db", "db2"],
  ["dba", "db"],
  ["mq", "db"],
  ["team-aa", "team-a"],
  ["migrate-3f9c2ab", "migrate-3f9c2ba"],
])("%s is no slip for %s", (name, other) => {
  expect(misspeltName(name, [other])).toBeUndefined();
});
