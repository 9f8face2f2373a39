import { hook, inPhase, job, MIGRATE, NS, testRule, web } from "../support.ts";

const migration = (options = {}, name = "migrate") => hook("pre-install,pre-upgrade", options, name);

testRule("stale-job", {
  warnings: [
    ["no version label", [web("job/migrate"), migration()]],
    ["no version label", [web("job/migrate -l app=migrate"), migration()]],
    ["write job/migrate --same-image", [web("job/migrate"), migration()]],
    ["write job/migrate --same-image", [web("job/migrate"), inPhase("Sync", job(NS, "migrate"))]],
    ["the label version=1 is hard-coded", [web(MIGRATE, { image: "app:2" }), migration({ image: "app:2" })]],
    ["the Job runs no image of deployment/web", [web("job/migrate"), migration({ image: "sql:9" })]],
  ],
  clean: [
    ["a hook Job tied by its image", [web("job/migrate --same-image"), migration()]],
    [
      "a version label that is the image's tag",
      [web(MIGRATE, { image: "hub:5000/app:v1-alpine@sha256:ab" }), migration({ image: "sql:9" })],
    ],
    ["a hook Job labelled by revision", [web("job/migrate -l revision=7"), migration({ labels: { revision: "7" } })]],
    ["a hook Job named by version", [web("job/migrate-1-4-0"), migration({}, "migrate-1-4-0")]],
  ],
});
