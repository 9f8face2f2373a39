// Clients of brokers and other servers, which are told where to ask and one thing to ask.
import { Keep } from "../keep.ts";
import { optionReader } from "../shell/options.ts";
import { OPAQUE, UNKNOWN } from "../shell/values.ts";
import { notOnlyACheck, portAt, type Client } from "./client.ts";

interface Entry {
  /** The first name of the option that gives the address is `at`. */
  options: string;
  singleDash?: boolean;
  /** What its operands must be. */
  operands?: RegExp;
  /** The option, such as `--list`, that makes the call only a check. */
  requires?: string;
  port: string;
  /** A variable that gives the address when no option does. */
  variable?: string;
  prints?: string;
}

function client({
  options: spec,
  singleDash,
  operands = /^$/,
  requires,
  port,
  variable,
  prints = OPAQUE,
}: Entry): Client {
  const read = optionReader(spec, { singleDash });
  return (args, call) => {
    const options = read(args);
    if (!operands.test(options.operands.join(" ")) || (requires && !options.has(requires))) throw notOnlyACheck();
    if (options.all("at").length > 1) throw new Keep("it names its server twice");
    const address = options.get("at") ?? (variable && call.variable(variable)) ?? "";
    return { targets: [portAt(address, /:\/\//.test(address) ? undefined : port)], up: { stdout: `${prints}\n` } };
  };
}

export const kafkaTopics = client({
  options: "at|bootstrap-server= list command-config=",
  requires: "list",
  port: "9092",
});
export const kafkaVersions = client({ options: "at|bootstrap-server= command-config=", port: "9092" });
export const kcat = client({ options: "at|b= L m= q", requires: "L", port: "9092" });

export const etcdctl = client({
  options: "at|endpoints= cacert= cert= key= user= dial-timeout= command-timeout=",
  operands: /^endpoint (health|status)$/,
  variable: "ETCDCTL_ENDPOINTS",
  port: "2379",
  prints: "is healthy",
});

export const rabbitmq = client({
  options: "at|n|node= q|quiet t|timeout= l|longnames erlang-cookie=",
  operands: /^(ping|status|check_running|check_port_connectivity|await_startup)$/,
  // These tools talk to the node's Erlang port, which a name server on the node hands out.
  port: UNKNOWN,
});

export const grpcHealthProbe = client({
  options: "at|addr= connect-timeout= rpc-timeout= tls tls-no-verify tls-ca-cert= v",
  singleDash: true,
  port: "",
  prints: "status: SERVING",
});

export const influx = client({
  options: "at|host= skip-verify",
  singleDash: true,
  operands: /^ping$/,
  variable: "INFLUX_HOST",
  port: "8086",
  prints: "OK",
});

export const temporal = client({
  options: "at|address|ad=",
  operands: /^(operator )?cluster health$/,
  variable: "TEMPORAL_ADDRESS",
  port: "7233",
  prints: "SERVING",
});

export const elasticsearchTool = client({
  options: "at|endpoint|ep= user|u= password|pw=",
  operands: /^ping$/,
  variable: "ES_SERVER",
  port: "9200",
});

export const nats = client({
  options: "at|s|server= timeout=",
  operands: /^(server check connection|rtt)$/,
  variable: "NATS_URL",
  port: "4222",
});
