import type { Client } from "./client.ts";
import { clickhouse, cqlsh, mysql, mysqlAdmin, redisCli, sqlcmd } from "./databases.ts";
import { curl, wget } from "./http.ts";
import { k8sWaitFor, kubectl } from "./kubectl.ts";
import { entrypoint, kubeneeds } from "./kubeneeds.ts";
import { mongo } from "./mongodb.ts";
import { dig, getent, host, nc, nslookup, ping, socat, telnet } from "./network.ts";
import { pgIsReady, psql } from "./postgres.ts";
import {
  elasticsearchTool,
  etcdctl,
  grpcHealthProbe,
  influx,
  kafkaTopics,
  kafkaVersions,
  kcat,
  nats,
  rabbitmq,
  temporal,
} from "./servers.ts";
import { dockerize, wait4x, waitForIt, waitForPort } from "./waiters.ts";

/** Each client by its program's name, less `.sh`. A new client also needs rows in test/unit/adopt/clients.test.ts. */
export const CLIENTS: ReadonlyMap<string, Client> = new Map(
  Object.entries({
    "clickhouse-client": clickhouse,
    cqlsh,
    curl,
    dig,
    dockerize,
    etcdctl,
    getent,
    grpc_health_probe: grpcHealthProbe,
    "grpc-health-probe": grpcHealthProbe,
    host,
    influx,
    "kafka-broker-api-versions": kafkaVersions,
    "kafka-topics": kafkaTopics,
    kafkacat: kcat,
    kcat,
    kubectl,
    kubeneeds,
    "kubernetes-entrypoint": entrypoint,
    mariadb: mysql,
    "mariadb-admin": mysqlAdmin,
    mongo,
    mongosh: mongo,
    mysql,
    mysqladmin: mysqlAdmin,
    nats,
    nc,
    ncat: nc,
    netcat: nc,
    nslookup,
    oc: kubectl,
    pg_isready: pgIsReady,
    ping,
    psql,
    "rabbitmq-diagnostics": rabbitmq,
    rabbitmqctl: rabbitmq,
    "redis-cli": redisCli,
    socat,
    sqlcmd,
    telnet,
    temporal,
    "temporal-elasticsearch-tool": elasticsearchTool,
    "valkey-cli": redisCli,
    wait4x,
    wait_for: k8sWaitFor,
    "wait-for": waitForIt,
    "wait-for-it": waitForIt,
    "wait-for-port": waitForPort,
    wget,
  }),
);

/** People copy these tools into any folder of an image, so they are trusted outside the system's folders too. */
const COPIED = /^(wait4x|wait-for(-it|-port)?|dockerize|kubectl|kubernetes-entrypoint|kubeneeds|grpc.health.probe)$/;

/** `standard` says that the program is in one of the system's folders. */
export function clientNamed(program: string, standard: boolean): Client | undefined {
  const name = program.replace(/^((?:wait|kafka).*)\.sh$/, "$1");
  return standard || COPIED.test(name) ? CLIENTS.get(name) : undefined;
}
