import {
  annotated,
  configMap,
  cronJob,
  db,
  hook,
  inPhase,
  inWave,
  job,
  MIGRATE,
  NS,
  ours,
  RELEASES,
  service,
  testRule,
  waiting,
  web,
  widget,
} from "../support.ts";

const migrate = job(NS, "migrate", { labels: { version: "1" } });
const brief = job(NS, "migrate", { labels: { version: "1" }, spec: { ttlSecondsAfterFinished: 0 } });
const policy = ours("NeedsPolicy", "p", { needs: ["cm/a"] });

testRule("wave", {
  errors: [
    ["of 0, so it is deleted before deployment/web is created", [inWave(-1, brief), web(MIGRATE)]],
    ["since Argo CD waits for the Job itself", [inPhase("PreSync", brief), web(MIGRATE)]],
    ["deleted before cronjob/c", [inWave(-1, brief), cronJob(NS, "c", { needs: MIGRATE })]],
    [
      "Argo CD waits for job/seed in wave -1 before it applies configmap/a in wave 0",
      [configMap(NS, "a"), inWave(-1, job(NS, "seed", { needs: "cm/a" }))],
    ],
    ["deployment/db in wave 10", [service(NS, "db"), inWave(10, db()), inWave(9, web("service/db"))]],
    [
      "job/seed in the PreSync phase",
      [inWave(-5, configMap(NS, "a")), inPhase("PreSync", job(NS, "seed", { needs: "cm/a" }))],
    ],
    ["job/migrate in the PostSync phase", [inPhase("PostSync", migrate), inWave(99, web(MIGRATE))]],
    [
      "job/migrate in wave 2 of the PostSync phase",
      [annotated({ "helm.sh/hook-weight": "2" }, hook("post-upgrade")), inWave(0, web(MIGRATE))],
    ],
    ["waits for widget/w in wave 0", [inWave(1, configMap(NS, "a")), waiting("cm/a", widget())]],
    ["cm/a [policy/p]: Argo CD waits", [inWave(-1, policy), web(), inWave(1, configMap(NS, "a"))]],
    ["a hook that no sync runs", [inPhase("SyncFail", migrate), web(MIGRATE)]],
  ],
  clean: [
    ["a TTL of 0 in the same wave", [inWave(0, brief), web(MIGRATE)]],
    ["an optional need on a Job with a TTL of 0", [inWave(-1, brief), web(`${MIGRATE} --optional`)]],
    ["the same wave", [inWave(3, web("service/db")), inWave(3, service(NS, "db")), inWave(3, db())]],
    ["reject before an earlier wave in the file", [inWave(1, web(MIGRATE, { mode: "reject" })), migrate]],
    ["a CronJob, which is healthy at once", [cronJob(NS, "c", { needs: "cm/a" }), inWave(1, configMap(NS, "a"))]],
    ["a hold that times out", [annotated(RELEASES, web("cm/a")), inWave(1, configMap(NS, "a"))]],
    ["a Helm hook that Argo CD's own annotation overrides", [inPhase("Sync", hook("post-install")), web(MIGRATE)]],
    ["a pre-upgrade hook, which every sync runs", [hook("pre-upgrade"), inWave(1, web(MIGRATE))]],
    [
      "a hook that is deleted when the sync ends",
      [
        annotated({ "argocd.argoproj.io/hook-delete-policy": "HookSucceeded" }, inPhase("PreSync", migrate)),
        web(MIGRATE),
      ],
    ],
    ["an object that something else applies", [inPhase("Skip", configMap(NS, "a")), web("cm/a")]],
    ["a policy that comes after the workload", [inWave(2, policy), web(), inWave(1, configMap(NS, "a"))]],
  ],
});
