import { Keep } from "../keep.ts";
import { optionReader, type Options } from "../shell/options.ts";
import type { Address } from "../target.ts";
import { loggingIn, notOnlyACheck, partsOf, portAt, type Call, type Client } from "./client.ts";
import { query, statementsOf } from "./databases.ts";

type Settings = Partial<Record<string, string>>;

const VARIABLES: Settings = {
  host: "PGHOST",
  hostaddr: "PGHOSTADDR",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  service: "PGSERVICE",
  target_session_attrs: "PGTARGETSESSIONATTRS",
};

/** What `-d` holds: a URL, `KEY=VALUE` pairs or a database's name. */
function settingsIn(text: string): Settings {
  if (/^postgres(ql)?:\/\//.test(text)) {
    const { path, query } = partsOf(text);
    const { host, port } = portAt(text, "-");
    const user = /\/\/([^:/@]*)[^/]*@/.exec(text)?.[1];
    return { host, port: port === "-" ? "" : port, user, dbname: path, ...Object.fromEntries(query) };
  }
  if (!text.includes("=")) return { dbname: text };
  const pairs = [...text.matchAll(/(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(\S*))/g)];
  return Object.fromEntries(pairs.map(([, key, quoted, bare]) => [key, quoted ?? bare]));
}

/** As libpq decides: the connection string wins over the options, and those over the variables. */
export function postgresAt(database: string, options: Settings, call: Call): { server: Address; login: Address } {
  const inString = settingsIn(database);
  const setting = (key: string) => inString[key] || options[key] || call.stated(VARIABLES[key] ?? "");
  const orGuess = (key: string) => setting(key) || call.variable(VARIABLES[key] ?? "");
  if (setting("service")) throw new Keep("its server is named in a service file, which is not in the input");
  if ((setting("target_session_attrs") || "any") !== "any") throw notOnlyACheck();
  const host = setting("hostaddr") || orGuess("host") || "";
  if (/^[/@%]/.test(host)) throw new Keep("it checks a socket, which only the pod itself can");
  const server = portAt(host, orGuess("port") || "5432");
  const name = orGuess("dbname") || orGuess("user");
  return { server, login: loggingIn(server, "PostgreSQL database", name) };
}

function targetsOf(options: Options, call: Call, defaultDatabase?: string) {
  const operands = [...options.operands];
  const database = options.get("d") ?? operands.shift() ?? defaultDatabase ?? "";
  return postgresAt(
    database,
    { host: options.get("h"), port: options.get("p"), user: options.get("U") ?? operands[0] },
    call,
  );
}

const COMMON = "h|host= p|port= U|username= d|dbname= q|quiet";
const pgIsReadyOptions = optionReader(`${COMMON} t|timeout=`);
const psqlOptions = optionReader(`${COMMON} c|command= l|list t|tuples-only A|no-align w|no-password X v|set=
  P|pset=`);

/** It succeeds whether or not the database and the user exist. */
export const pgIsReady: Client = (args, call) => ({
  targets: [targetsOf(pgIsReadyOptions(args), call).server],
  up: { stdout: "accepting connections\n" },
  down: { stdout: "no response\n", status: 2 },
});

export const psql: Client = (args, call) => {
  const options = psqlOptions(args);
  const { login } = targetsOf(options, call, options.has("l") ? "postgres" : undefined);
  return query(login, options.has("l") ? options.all("c") : statementsOf(options, "c", call));
};
