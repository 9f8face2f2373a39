import { Keep } from "../keep.ts";
import { optionReader, type Options } from "../shell/options.ts";
import { OPAQUE } from "../shell/values.ts";
import type { Address, Login } from "../target.ts";
import { loggingIn, notOnlyACheck, withPortOption, type Call, type Client, type Probe } from "./client.ts";

/** Statements that succeed on any server that is up, whatever it holds. */
const TRIVIAL_SQL =
  /^(select (\d+( as \w+| from dual)?|true|'\w+'|(version|now|current_database|getdate) ?\(\)|@@version|current_(date|timestamp)|(now\(\)|release_version|cluster_name|\*) from system\.local)|show (databases|status|version)|desc(ribe)? (cluster|keyspaces)|return 1|status|quit|exit|\\(q|l|conninfo)|)$/;

export function query(target: Address, statements: readonly string[]): Probe {
  const all = statements
    .flatMap((text) => text.split(";"))
    .map((text) => text.trim().toLowerCase().replace(/\s+/g, " "));
  if (!all.every((statement) => TRIVIAL_SQL.test(statement))) throw notOnlyACheck();
  const constant = /^select '?(\d+|\w+(?='))/.exec(all[0] ?? "")?.[1];
  return { targets: [target], up: { stdout: `${constant ?? OPAQUE}\n` } };
}

/** A client with no statement among its arguments runs what its input holds. */
export function statementsOf(options: Options, name: string, call: Call): string[] {
  return options.has(name) ? options.all(name) : [call.stdin()];
}

const MYSQL = `h|host= P|port= u|user= p|password? s|silent v|verbose protocol= connect-timeout|connect_timeout= ssl?
  skip-ssl ssl-mode= ssl-ca= ssl-cert= ssl-key= ssl-verify-server-cert? skip-ssl-verify-server-cert no-defaults
  get-server-public-key default-auth=`;
const mysqlAdminOptions = optionReader(`${MYSQL} w|wait?`);
const mysqlOptions = optionReader(`${MYSQL} e|execute= D|database= N|skip-column-names B|batch n|unbuffered r|raw
  L|skip-line-numbers E|vertical`);

function mysqlAt(options: Options, call: Call): Address {
  if (!/^tcp$/i.test(options.get("protocol") ?? "tcp"))
    throw new Keep("it checks a socket, which only the pod itself can");
  const host = options.get("h") ?? call.variable("MYSQL_HOST") ?? "";
  return withPortOption(host, options.get("P"), call.variable("MYSQL_TCP_PORT") ?? "3306");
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
  const statements = statementsOf(options, "e", call).flatMap((text) => text.split(";"));
  const used = statements.map((text) => /^\s*use\s+`?([^\s`]+)`?\s*$/i.exec(text)?.[1]);
  const target = [options.operands[0] ?? options.get("D"), ...used].reduce(
    (address, name) => loggingIn(address, "MySQL database", name),
    mysqlAt(options, call),
  );
  return query(
    target,
    statements.filter((_, index) => !used[index]),
  );
};

const redisOptions = optionReader(
  "h= p= a|pass= u= n= t= c e user= tls insecure cacert= cert= key= sni= raw no-auth-warning",
);

export const redisCli: Client = (args, call) => {
  const options = redisOptions(args);
  const command = (options.operands.join(" ") || call.stdin()).trim().toLowerCase();
  if (!/^(ping|info( \w+)?|time|get \S+)$/.test(command)) throw notOnlyACheck();
  if (options.has("u") && options.has("h")) throw new Keep("it names its server twice");
  const target = withPortOption(options.get("u") ?? options.get("h") ?? "", options.get("p"), "6379");
  return { targets: [target], up: { stdout: command === "ping" ? "PONG\n" : `${OPAQUE}\n` } };
};

interface SqlClient {
  /** It takes its server as `host` and `port`, or as operands, its statement as `query`, and perhaps a `database`. */
  options: string;
  defaultPort(options: Options, call: Call): string;
  login?: { to: Login["to"]; variable: string };
}

function sqlClient({ options: spec, defaultPort, login }: SqlClient): Client {
  const read = optionReader(spec);
  return (args, call) => {
    const options = read(args);
    const [host = "", port = options.get("port"), ...more] = [...options.all("host"), ...options.operands];
    if (more.length > 0 || options.all("host").length > (options.operands.length > 0 ? 0 : 1)) throw notOnlyACheck();
    const server = host.replace(/^tcp:(?!\/)/, "").replace(/,(\d+)$/, ":$1");
    // clickhouse-client also takes a URL, whose path and query may change the database and the port.
    if (server.includes("/")) throw notOnlyACheck();
    const address = withPortOption(server, port, defaultPort(options, call));
    const target = login
      ? loggingIn(address, login.to, options.get("database") ?? call.variable(login.variable))
      : address;
    return query(target, statementsOf(options, "query", call));
  };
}

export const cqlsh = sqlClient({
  options: "query|e|execute= u|username= p|password= ssl cqlversion= connect-timeout= request-timeout=",
  defaultPort: (_, call) => call.variable("CQLSH_PORT") ?? "9042",
});
export const clickhouse = sqlClient({
  options: "host|h= port= query|q= user|u= password= database|d= secure|s",
  defaultPort: (options) => (options.has("secure") ? "9440" : "9000"),
  login: { to: "ClickHouse database", variable: "CLICKHOUSE_DATABASE" },
});
export const sqlcmd = sqlClient({
  options: "host|S= query|Q|q= U= P= database|d= l= t= C N b",
  defaultPort: () => "1433",
  login: { to: "SQL Server database", variable: "SQLCMDDBNAME" },
});
