import {
  annotated,
  asHook,
  configMap,
  cronJob,
  hook,
  MIGRATE,
  NS,
  service,
  testRule,
  waiting,
  web,
  widget,
} from "../support.ts";

const cleaned = (object) => annotated({ "helm.sh/hook-delete-policy": "before-hook-creation, hook-succeeded" }, object);

testRule("hook", {
  errors: [
    [
      "of 0, so it is deleted before job/seed is created",
      [hook("pre-install", { spec: { ttlSecondsAfterFinished: 0 } }), hook("pre-install", { needs: MIGRATE }, "seed")],
    ],
    ["post-install hook, which helm --wait", [hook("post-install, post-upgrade"), web(MIGRATE)]],
    ["the upgrade deadlocks", [web(MIGRATE), hook("pre-install,post-upgrade")]],
    ["Helm waits for this hook", [service(NS, "db"), hook("pre-install", { needs: "service/db" })]],
    ["the install deadlocks", [waiting(MIGRATE, widget()), hook("post-install")]],
    ["only a pre-upgrade hook, so an install never creates it", [web(MIGRATE), hook("pre-upgrade")]],
    [
      "only a post-upgrade and pre-rollback hook",
      [cronJob(NS, "c", { needs: MIGRATE }), hook("post-upgrade,pre-rollback")],
    ],
    ["configmap/a is only a test hook", [web("cm/a"), asHook("test", configMap(NS, "a"))]],
    ["deleted on success, before deployment/web is created", [web(MIGRATE), cleaned(hook("pre-install,pre-upgrade"))]],
    ["configmap/a is a hook that is deleted", [web("cm/a"), cleaned(asHook("pre-install", configMap(NS, "a")))]],
    ["before job/seed is created", [hook("post-install", { needs: MIGRATE }, "seed"), cleaned(hook("pre-install"))]],
    [
      "remove its ttlSecondsAfterFinished",
      [web(MIGRATE), hook("pre-install", { spec: { ttlSecondsAfterFinished: 0 } })],
    ],
  ],
  warnings: [["add pre-upgrade", [web("job/migrate --same-image"), hook("pre-install")]]],
  clean: [
    [
      "a hook after the hook it needs",
      [annotated({ "helm.sh/hook-weight": "5" }, hook("post-install", { needs: MIGRATE }, "a")), hook("post-install")],
    ],
    ["a CronJob, which helm does not wait for", [cronJob(NS, "c", { needs: MIGRATE }), hook("post-install")]],
    ["no replicas", [web(MIGRATE, { replicas: 0 }), hook("post-install")]],
    ["an optional need on an upgrade's hook", [web("job/migrate --same-image --optional"), hook("pre-upgrade")]],
    ["an optional need on a deleted hook", [web(`${MIGRATE} --optional`), cleaned(hook("pre-install"))]],
    ["one upgrade hook that needs another", [hook("pre-upgrade", { needs: MIGRATE }, "seed"), hook("pre-upgrade")]],
    [
      "a hook that is deleted after the next hook has run",
      [hook("pre-install", { needs: MIGRATE }, "seed"), cleaned(hook("pre-install"))],
    ],
    [
      "a deleted hook that its dependent saw complete",
      [cronJob(NS, "c", { needs: MIGRATE }), cleaned(hook("post-install"))],
    ],
    [
      "a hook that stays until its next run",
      [web(MIGRATE), annotated({ "helm.sh/hook-delete-policy": "before-hook-creation" }, hook("pre-install"))],
    ],
  ],
});
