import { annotated, job, NS, RELEASES, testRule } from "../support.ts";

const queued = (activeDeadlineSeconds) =>
  job(NS, "j", { needs: "service/db", spec: { activeDeadlineSeconds, suspend: true } });

testRule("deadline", {
  warnings: [["activeDeadlineSeconds (60)", [queued(60)]]],
  clean: [["a deadline that outlasts the hold", [annotated(RELEASES, queued(600))]]],
});
