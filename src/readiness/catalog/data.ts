import { type Entry, field, is, list, NO_OBJECTION, oneOf, READY, rules, wanting } from "./expressions.ts";

/** Databases, queues, storage and data processing. */
export const DATA: Entry[] = [
  // A hibernated cluster keeps its healthy phase.
  rules(
    "postgresql.cnpg.io",
    "Cluster",
    `${oneOf("phase", "Cluster in healthy state")} && ${field("readyInstances", "0")} > 0 &&
     !${is("Ready", "False")} && !${is("cnpg.io/hibernation")}`,
    `${field("phase")}.contains('unrecoverable')`,
  ),
  wanting("it is not suspended", rules("postgresql.cnpg.io", "ScheduledBackup", "!self.?spec.?suspend.orValue(false)")),
  // Its conditions are about backups and the proxy. Postgres itself is in the instance sets.
  wanting(
    "every instance set is ready, and so is the proxy",
    rules(
      "postgres-operator.crunchydata.com",
      "PostgresCluster",
      `size(${list("instances")}) > 0 && !${is("ProxyAvailable", "False")} &&
     self.status.instances.all(i, i.?readyReplicas.orValue(0) > 0 && i.readyReplicas >= i.?replicas.orValue(0))`,
    ),
  ),
  // The operator tries a failed create again, and calls a cluster that is scaled to zero Running.
  wanting(
    "it is Running, with at least one instance",
    rules(
      "acid.zalan.do",
      "postgresql",
      `${oneOf("PostgresClusterStatus", "Running")} && self.?spec.?numberOfInstances.orValue(1) > 0`,
      oneOf("PostgresClusterStatus", "Invalid"),
    ),
  ),
  rules("mysql.oracle.com", "InnoDBCluster", oneOf("cluster.status", "ONLINE"), oneOf("cluster.status", "INVALID")),
  // `errors` is a log, which outlives the errors. A stopped installation is Completed too.
  wanting(
    "it is Completed, and not stopped",
    rules(
      "clickhouse.altinity.com",
      "ClickHouseInstallation",
      `${oneOf("status", "Completed")} &&
     !(string(self.?spec.?stop.orValue('')).lowerAscii() in ['yes', 'true', 'on', '1', 'enable', 'enabled'])`,
      oneOf("status", "Aborted"),
    ),
  ),

  // ProposalReady comes before the rebalance.
  rules("kafka.strimzi.io", "KafkaRebalance", READY),

  wanting(
    "it is running and every broker's configuration is in sync",
    rules(
      "kafka.banzaicloud.io",
      "KafkaCluster",
      `${oneOf("state", "ClusterRunning")} &&
     ${field("brokersState", "{}")}.all(id, self.status.brokersState[id].?configurationState.orValue('') == 'ConfigInSync')`,
    ),
  ),

  rules(
    "minio.min.io",
    "Tenant",
    `${oneOf("currentState", "Initialized")} && !(${oneOf("healthStatus", "red", "yellow")})`,
  ),
  // The phase is the operator's, and stays Ready whatever Ceph itself says.
  rules(
    "ceph.rook.io",
    "CephCluster",
    `${oneOf("phase", "Ready", "Connected")} && ${oneOf("ceph.health", "HEALTH_OK")}`,
  ),
  // A volume is detached, and its robustness unknown, until a pod uses it. Longhorn salvages a faulted volume.
  rules(
    "longhorn.io",
    "Volume",
    `${oneOf("state", "detached")} && !(${oneOf("robustness", "faulted")}) ||
     ${oneOf("state", "attached")} && ${oneOf("robustness", "healthy")}`,
  ),
  // The phase stays Bound when an update is refused.
  rules(
    "trident.netapp.io",
    "TridentBackendConfig",
    `${oneOf("phase", "Bound")} && ${oneOf("lastOperationStatus", "Success")}`,
  ),
  // A volume that waits for its first consumer is ready, since holding that pod would keep the volume from binding.
  rules(
    "cdi.kubevirt.io",
    "DataVolume",
    `${oneOf("phase", "Succeeded", "WaitForFirstConsumer", "PendingPopulation")} || ${READY}`,
    oneOf("phase", "Failed"),
  ),

  // Only an application that is always restarted is meant to keep running.
  rules(
    "sparkoperator.k8s.io",
    "SparkApplication",
    `${field("applicationState.state")} == (self.?spec.?restartPolicy.?type.orValue('') == 'Always' ? 'RUNNING' : 'COMPLETED')`,
    oneOf("applicationState.state", "FAILED"),
  ),
  wanting(
    "it is Scheduled",
    rules(
      "sparkoperator.k8s.io",
      "ScheduledSparkApplication",
      oneOf("scheduleState", "Scheduled"),
      oneOf("scheduleState", "FailedValidation"),
    ),
  ),
  // A streaming job, despite its name.
  rules(
    "flink.apache.org",
    "FlinkSessionJob",
    oneOf("jobStatus.state", "RUNNING", "FINISHED"),
    oneOf("jobStatus.state", "FAILED"),
  ),
  rules("velero.io", "VolumeSnapshotLocation", `${NO_OBJECTION} && !(${oneOf("phase", "Unavailable")})`),
].flat();
