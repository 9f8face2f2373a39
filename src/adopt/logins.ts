// A server is ready before a Job or an operator has created a database in it, so a need on its Service is weaker than a
// login to that database. The two are the same only if the server creates the database as it starts.
import type { Item } from "../inspect/lint/bundle.ts";
import { listAt, textAt } from "../readiness/fields.ts";
import { quoted } from "../util/text.ts";
import { Environment } from "./environment.ts";
import { podSpecOf, type Input } from "./input.ts";
import { Keep } from "./keep.ts";
import { mountedFiles } from "./mounts.ts";
import { isKnown } from "./shell/values.ts";
import type { Login } from "./target.ts";

/** The names that every server has, and the variables from which the official and Bitnami images create others. */
const SERVERS: Readonly<Record<Login["to"], { builtIn: string; variables: string }>> = {
  "PostgreSQL database": {
    builtIn: "postgres template1",
    variables: "POSTGRES_DB POSTGRES_DATABASE POSTGRESQL_DATABASE",
  },
  "MySQL database": {
    builtIn: "mysql information_schema performance_schema sys",
    variables: "MYSQL_DATABASE MARIADB_DATABASE",
  },
  "MongoDB database": {
    builtIn: "admin $external",
    variables: "MONGO_INITDB_DATABASE MONGODB_DATABASE MONGODB_EXTRA_DATABASES",
  },
  "ClickHouse database": { builtIn: "default system", variables: "CLICKHOUSE_DB" },
  "SQL Server database": { builtIn: "master model msdb tempdb", variables: "" },
  vhost: { builtIn: "/", variables: "RABBITMQ_DEFAULT_VHOST RABBITMQ_VHOST" },
  "replica set": { builtIn: "", variables: "MONGODB_REPLICA_SET_NAME" },
};

const CREATE_DATABASE = /^[ \t]*create\s+database\s+(?:if\s+not\s+exists\s+)?["`]?([-\w]+)/gim;

/** Throws a Keep unless each login would succeed once these providers are ready. */
export function checkLogins(logins: readonly Login[], providers: readonly Item[], input: Input): void {
  for (const login of logins) {
    const { to, name } = login;
    if (!isKnown(name)) throw new Keep(`it logs in to a ${to} whose name is not in the input`);
    if (SERVERS[to].builtIn.split(" ").includes(name)) continue;
    const creates = (provider: Item) =>
      listAt(podSpecOf(provider), "containers").some((each) => createdBy(each, to, provider, input).includes(name));
    if (providers.length === 0 || !providers.every(creates))
      throw new Keep(`it logs in to the ${to} ${quoted(name)}, which no server in the input creates as it starts`);
  }
}

function createdBy(container: unknown, to: Login["to"], provider: Item, input: Input): string[] {
  const { variables } = new Environment(container, provider, input);
  const names = SERVERS[to].variables.split(" ").flatMap((name) => variables.get(name)?.value.split(",") ?? []);
  // The official image names the database after the user when nothing else does. Bitnami's creates none.
  if (to === "PostgreSQL database" && !names.some(Boolean) && !textAt(container, "image").includes("bitnami"))
    names.push(variables.get("POSTGRES_USER")?.value ?? "");
  const scripts = listAt(container, "volumeMounts")
    .filter((mount) => textAt(mount, "mountPath").startsWith("/docker-entrypoint-initdb.d"))
    .flatMap((mount) => mountedFiles(mount, provider, input));
  return [...names, ...scripts.flatMap(({ text }) => [...text.matchAll(CREATE_DATABASE)].map(([, name = ""]) => name))];
}
