import { Keep } from "../keep.ts";
import { optionReader } from "../shell/options.ts";
import { OPAQUE } from "../shell/values.ts";
import type { Address } from "../target.ts";
import { loggingIn, notOnlyACheck, partsOf, withPortOption, type Client } from "./client.ts";
import { statementsOf } from "./databases.ts";

/** A database need not exist unless a user is looked up in it. A replica set's name makes the client wait for a primary. */
export function mongoAt(url: string, flags: { port?: string; user?: boolean; authSource?: string } = {}): Address {
  const { path, query } = partsOf(url.replace(/[?&][^=]*/g, (key) => key.toLowerCase()));
  const authSource = flags.authSource ?? query.get("authsource") ?? path;
  const server = loggingIn(withPortOption(url, flags.port, "27017"), "replica set", query.get("replicaset"));
  return loggingIn(server, "MongoDB database", flags.user || url.includes("@") ? authSource : undefined);
}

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
  const [, replicaSet, host] = /^(?:([^:/]*)\/)?(.*)$/s.exec(options.get("host") ?? "") ?? [];
  const namesHost = /[:/.]/.test(address);
  if (host && namesHost) throw new Keep("it names its server twice");
  const url = namesHost ? address : `${host}/${address}`;
  const user = { user: options.has("u"), authSource: options.get("authenticationDatabase") };
  const target = loggingIn(mongoAt(url, { port: options.get("port"), ...user }), "replica set", replicaSet);
  const [, statement = "", ok] = statements[0] ?? [];
  return {
    targets: [target],
    up: { stdout: ok ? "1\n" : statement.includes("ping") ? '{ ok: 1 }\n{ "ok" : 1 }\n' : `${OPAQUE}\n` },
  };
};
