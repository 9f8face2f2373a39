import { optionReader, type Options } from "../shell/options.ts";
import { OPAQUE } from "../shell/values.ts";
import type { Address } from "../target.ts";
import { notOnlyACheck, portAt, type Call, type Client, type Probe } from "./client.ts";

/** Statements that succeed on any server that is up, whatever it holds. */
const TRIVIAL_SQL =
  /^(select (\d+( as \w+| from dual)?|true|'\w+'|(version|now|current_database|getdate) ?\(\)|@@version|current_(date|timestamp)|(now\(\)|release_version|cluster_name|\*) from system\.local)|show (databases|status|version)|desc(ribe)? (cluster|keyspaces)|return 1|status|quit|exit|\\(q|l|conninfo)|)$/;

function query(target: Address, statements: readonly string[]): Probe {
  const all = statements
    .flatMap((text) => text.split(";"))
    .map((text) => text.trim().toLowerCase().replace(/\s+/g, " "));
  if (!all.every((statement) => TRIVIAL_SQL.test(statement))) throw notOnlyACheck();
  const constant = /^select '?(\d+|\w+(?='))/.exec(all[0] ?? "")?.[1];
  return { targets: [target], up: { stdout: `${constant ?? OPAQUE}\n` } };
}

/** A client with no statement among its arguments runs what its input holds. */
function statementsOf(options: Options, name: string, call: Call): string[] {
  return options.has(name) ? options.all(name) : [call.stdin()];
}

function postgresAt(options: Options, call: Call): Address {
  const database = options.get("d") ?? options.operands[0] ?? "";
  if (/^postgres(ql)?:\/\//.test(database)) return portAt(database);
  const setting = (name: string) => new RegExp(`(?:^| )${name}=(\\S+)`).exec(database)?.[1];
  return portAt(
    setting("host") ?? options.get("h") ?? call.variable("PGHOST") ?? "",
    setting("port") ?? options.get("p") ?? call.variable("PGPORT") ?? "5432",
  );
}

const POSTGRES = "h|host= p|port= U|username= d|dbname= q|quiet";
const pgIsReadyOptions = optionReader(`${POSTGRES} t|timeout=`);
const psqlOptions = optionReader(`${POSTGRES} c|command= l|list t|tuples-only A|no-align w|no-password X v|set=`);

export const pgIsReady: Client = (args, call) => ({
  targets: [postgresAt(pgIsReadyOptions(args), call)],
  up: { stdout: "accepting connections\n" },
  down: { stdout: "no response\n", status: 2 },
});

export const psql: Client = (args, call) => {
  const options = psqlOptions(args);
  return query(postgresAt(options, call), options.has("l") ? options.all("c") : statementsOf(options, "c", call));
};

const MYSQL = `h|host= P|port= u|user= p|password? s|silent v|verbose protocol= connect-timeout|connect_timeout= ssl?
  skip-ssl ssl-mode= ssl-ca= ssl-cert= ssl-key= ssl-verify-server-cert? skip-ssl-verify-server-cert no-defaults
  get-server-public-key default-auth=`;
const mysqlAdminOptions = optionReader(`${MYSQL} w|wait?`);
const mysqlOptions = optionReader(`${MYSQL} e|execute= D|database= N|skip-column-names B|batch`);

function mysqlAt(options: Options, call: Call): Address {
  return portAt(
    options.get("h") ?? call.variable("MYSQL_HOST") ?? "",
    options.get("P") ?? call.variable("MYSQL_TCP_PORT") ?? "3306",
  );
}

export const mysqlAdmin: Client = (args, call) => {
  const options = mysqlAdminOptions(args);
  if (!options.operands.every((word) => /^(ping|status|version)$/.test(word))) throw notOnlyACheck();
  const stdout = options.operands.includes("ping") ? "mysqld is alive\n" : `Uptime: ${OPAQUE}\n`;
  return { targets: [mysqlAt(options, call)], retries: options.has("w"), up: { stdout } };
};

export const mysql: Client = (args, call) => {
  const options = mysqlOptions(args);
  if (options.operands.length > 1) throw notOnlyACheck();
  return query(mysqlAt(options, call), statementsOf(options, "e", call));
};

const redisOptions = optionReader(
  "h= p= a|pass= u= n= t= c e user= tls insecure cacert= cert= key= sni= raw no-auth-warning",
);

export const redisCli: Client = (args, call) => {
  const options = redisOptions(args);
  const command = (options.operands.join(" ") || call.stdin()).trim().toLowerCase();
  if (!/^(ping|info( \w+)?|time|get \S+)$/.test(command)) throw notOnlyACheck();
  const target = portAt(options.get("u") ?? options.get("h") ?? "", options.get("p") ?? "6379");
  return { targets: [target], up: { stdout: command === "ping" ? "PONG\n" : `${OPAQUE}\n` } };
};

const mongoOptions = optionReader(`host= port= eval= quiet norc u|username= p|password= authenticationDatabase=
  authenticationMechanism= tls|ssl tlsCAFile|sslCAFile= tlsCertificateKeyFile= tlsAllowInvalidCertificates
  tlsAllowInvalidHostnames`);
const TRIVIAL_JS =
  /^(?:print(?:json)?\()?(db\.(?:(?:admin|run)Command\((?:ping|\{ping:1\})\)|serverStatus\(\)|hello\(\)|isMaster\(\)|stats\(\)|version\(\)|getMongo\(\))(\.ok)?|print\([\w.!]*\)|quit\(0?\)|exit|db|1)\)?;?$/;

export const mongo: Client = (args, call) => {
  const options = mongoOptions(args);
  const [address = "", ...scripts] = options.operands;
  const statements = statementsOf(options, "eval", call).map((text) => TRIVIAL_JS.exec(text.replace(/[\s"']/g, "")));
  if (scripts.length > 0 || address.endsWith(".js") || statements.includes(null)) throw notOnlyACheck();
  // A replica set's name makes the client wait for an elected primary.
  if (/replicaSet=/.test(address + options.get("host")) || /^[^:]*\//.test(options.get("host") ?? ""))
    throw notOnlyACheck();
  const target = portAt(options.get("host") ?? (/[:/.]/.test(address) ? address : ""), options.get("port") ?? "27017");
  const [, statement = "", ok] = statements[0] ?? [];
  return {
    targets: [target],
    up: { stdout: ok ? "1\n" : statement.includes("ping") ? '{ ok: 1 }\n{ "ok" : 1 }\n' : `${OPAQUE}\n` },
  };
};

/** A client that takes its server as `host` and `port`, or as operands, and its statement as `query`. */
function sqlClient(spec: string, defaultPort: string): Client {
  const read = optionReader(spec);
  return (args, call) => {
    const options = read(args);
    const [host = "", port = options.get("port"), ...more] = [...options.all("host"), ...options.operands];
    if (more.length > 0 || (options.has("host") && options.operands.length > 0)) throw notOnlyACheck();
    return query(
      portAt(host.replace(/^tcp:(?!\/)/, "").replace(/,(\d+)$/, ":$1"), port ?? defaultPort),
      statementsOf(options, "query", call),
    );
  };
}

export const cqlsh = sqlClient(
  "query|e|execute= u|username= p|password= ssl cqlversion= connect-timeout= request-timeout=",
  "9042",
);
export const clickhouse = sqlClient("host|h= port= query|q= user|u= password= database|d= secure|s", "9000");
export const sqlcmd = sqlClient("host|S= query|Q|q= U= P= d= l= t= C N b", "1433");
