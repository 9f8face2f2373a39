import fc from "fast-check";
import { Admission } from "../../../src/admission/admission.ts";
import { BadReview, requestOf, reviewOf } from "../../../src/admission/review.ts";
import { createDeps } from "../../../src/informers/deps.ts";
import { SYSTEM_CLOCK } from "../../../src/util/clock.ts";
import { SILENT } from "../../../src/util/log.ts";
import { garbledReviews } from "../../cluster/support/reviews.ts";
import { peer } from "../kube/support.ts";

// The cluster suite sends fewer of these to a real gate. Here every read fails, which is enough to reach all parsing.
test("a garbled review gets a verdict, or is called malformed", async () => {
  const { client, close } = await peer((_, response) => response.writeHead(503).end());
  const options = { extraKinds: [], excludedNamespaces: [], maxDelayed: 1 };
  const lease = { isLeader: false, onAcquire() {} };
  const tenancy = { strictNamespaces: false, secrets: false };
  const deps = createDeps({ client, lease, tenancy, log: SILENT, clock: SYSTEM_CLOCK }, options);
  const admission = new Admission(deps, options);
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
    deps.engine.stop();
    close();
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(["malformed", "admitted", "warned", "held", "refused"]));
}, 60_000);
