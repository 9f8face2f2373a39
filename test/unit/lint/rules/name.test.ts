import { configMap, deployment, job, NS, ours, service, testRule, web } from "../support.ts";

testRule("name", {
  warnings: [
    ["did you mean service/db?", [service(NS, "db"), web("service/dbb")]],
    ["did you mean service/postgres?", [service(NS, "postgres"), web("service/postgress")]],
    ["did you mean job/migrate?", [job(NS, "migrate"), web("job/migarte --optional")]],
    ["did you mean svc/postgres?", [service("data", "postgres"), web("svc/postgre -n data")]],
    [
      "did you mean cm/settings?",
      [configMap("default", "settings"), ours("NeedSet", "s", { needs: ["cm/setings -n default"] })],
    ],
  ],
  clean: [
    ["both names", [service(NS, "postgres"), service(NS, "postgress"), web("service/postgress")]],
    ["a like name in another namespace", [service("data", "postgres"), web("service/postgress")]],
    ["a like name of another type", [configMap(NS, "postgres"), web("service/postgress")]],
    ["a sibling", [service(NS, "redis-1"), web("service/redis-2")]],
    ["a name like the workload's own", [service(NS, "order"), deployment(NS, "order", { needs: "service/orders" })]],
    ["an old name that must be gone", [service(NS, "postgres"), web("service/postgress --for delete")]],
  ],
});
