import fc from "fast-check";
import { Admission } from "../../../src/admission/admission.ts";
import { BadReview, requestOf, reviewOf } from "../../../src/admission/review.ts";
import { Engine } from "../../../src/engine/engine.ts";
import { PolicyCache } from "../../../src/engine/policy-cache.ts";
import { Workloads } from "../../../src/engine/workloads.ts";
import { Holds } from "../../../src/controllers/holds.ts";
import { SILENT } from "../../../src/util/log.ts";
import { garbledReviews } from "../../cluster/support/reviews.ts";
import { peer } from "../kube/support.ts";

// The cluster suite sends fewer of these to a real gate. Here every read fails, which is enough to reach all parsing.
test("a garbled review gets a verdict, or is called malformed", async () => {
  const { client, close } = await peer((_, response) => response.writeHead(503).end());
  const engine = new Engine(client);
  const around = {
    client,
    engine,
    log: SILENT,
    lease: { isLeader: false, onAcquire() {} },
    tenancy: { strictNamespaces: false, secrets: false },
    workloads: new Workloads(engine),
    policies: new PolicyCache(client, engine),
  };
  const holds = new Holds(around);
  const admission = new Admission(around, holds.dependents, { extraKinds: [], excludedNamespaces: [], maxDelayed: 1 });
  const outcomes = new Set<string>();
  const check = async ([body, path]: [string, string]) => {
    try {
      const request = requestOf(JSON.parse(body));
      const reply = await admission.review(request, { phase: path.slice(1), deadline: 0, onHangUp() {} });
      expect(JSON.parse(JSON.stringify(reviewOf(request.uid, reply))).response.uid).toBe(request.uid);
      outcomes.add(reply.outcome);
    } catch (error) {
      if (!(error instanceof BadReview)) throw error;
      outcomes.add("malformed");
    }
  };
  try {
    await fc.assert(fc.asyncProperty(garbledReviews("shop"), check), { seed: 7, numRuns: 2500, endOnFailure: true });
  } finally {
    await holds.stop();
    engine.stop();
    close();
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(["malformed", "admitted", "warned", "held", "refused"]));
}, 60_000);
