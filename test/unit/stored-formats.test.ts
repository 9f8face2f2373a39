// What each release stored in a cluster. `npm run test:upgrade -- --save-samples` writes the samples.
import { readFileSync } from "node:fs";
import { recallJobs } from "../../src/engine/evaluation/jobs.ts";
import type { ObjectNeed } from "../../src/needs/need.ts";
import { parseNeeds } from "../../src/needs/parse.ts";
import { bindings } from "../../src/core/binding/bindings.ts";
import { heldDependent, nextPod } from "../../src/core/binding/dependents.ts";
import { heldPodOf } from "../../src/core/held/held-pod.ts";
import { readPolicy } from "../../src/core/policies/needs-policy.ts";
import { revisionIn, storedMemory } from "../../src/core/status/memory.ts";
import { ownerOf, revisionsIn, statusName } from "../../src/core/status/needs-status.ts";
import { observedWorkload } from "../../src/core/workloads/rollout.ts";
import { lineageOf, type Owner } from "../../src/core/workloads/workload.ts";
import { anchorOf, certificatesIn, readCredential } from "../../src/tls/credential.ts";
import { issueCa, issueServing, lifetimeOf } from "../../src/tls/issue.ts";
import type { Json } from "../sandbox/api.ts";
import { RELEASES } from "../upgrade/releases.ts";

const NAMESPACE = "before-upgrade";
const DAY_MS = 86_400_000;

describe.each(Object.keys(RELEASES))("what %s stored", (version) => {
  function samples(name: string): Json[] {
    return JSON.parse(readFileSync(new URL(`../upgrade/fixtures/${version}/${name}.json`, import.meta.url), "utf8"));
  }

  const named = (file: string, name: string) => samples(file).find(({ metadata }) => metadata.name === name);
  const workloads = samples("workloads").map(observedWorkload);
  const findOwner = ({ uid }: Owner) => workloads.find((workload) => workload.uid === uid);
  const policies = { all: samples("needs-policies").map(readPolicy), since: () => 0 };

  describe("a NeedsStatus", () => {
    test.each(samples("needs-statuses"))("$metadata.name is found under its name, and names its workload", (status) => {
      const [{ kind, name, uid }] = status.metadata.ownerReferences;
      expect(ownerOf(status)).toEqual({ namespace: NAMESPACE, kind, name, uid });
      expect(statusName({ kind, name })).toBe(status.metadata.name);
    });

    test.each([
      ["deployment-started", { started: true }],
      ["statefulset-started-set", { started: true }],
      ["deployment-held-by-policy", { started: false, held: true }],
    ])("%s keeps its revision's history", (name, expected) => {
      const stored = named("needs-statuses", name);
      const histories = revisionsIn(stored).map((revision) => revisionIn(stored.status, revision));
      expect(histories.map(({ started, held }) => ({ started: !!started, held: !!held }))).toMatchObject([expected]);
    });

    test.each([
      ["job/migrate", ["ready"]],
      ["job/migrate -l release=1", ["ready"]],
      ["job/migrate -l release=2", []],
    ])("its remembered Job answers %s", (text, states) => {
      const memory = storedMemory(named("needs-statuses", "deployment-migrated").status);
      const jobs = recallJobs(memory, parseNeeds(text).needs[0] as ObjectNeed, NAMESPACE, []);
      expect(jobs.map(({ verdict }) => verdict.state)).toEqual(states);
    });
  });

  test.each(samples("needs-policies"))(
    "the policy $metadata.name is valid, and as old as its status says",
    (object) => {
      const { requirement, reach } = readPolicy(object);
      expect(requirement).toMatchObject({ errors: [], mode: "hold", scope: "revision" });
      // With another digest the policy would look edited, and each revision that exists would count as started.
      expect(reach).toBe(object.status.reach.hash);
    },
  );

  test.each([
    ["held", "annotation"],
    ["held-set", "annotation"],
    ["held-pod", "annotation"],
    ["held-by-policy", `policy/${NAMESPACE}-later`],
  ])("the held pod of %s waits for the same need", (app, source) => {
    const object = samples("held-pods").find(({ metadata }) => metadata.labels.app === app);
    const { group, gated } = heldPodOf(object)!;
    const { dependent } = heldDependent(group, lineageOf(group.self, findOwner));
    const bound = bindings(dependent, policies).map(({ requirement, needs }) => [
      requirement.source.text,
      needs[0]?.text,
    ]);
    expect(bound).toEqual([[source, "configmap/later"]]);
    expect({ gated, revision: dependent.revision }).toEqual({
      gated: true,
      revision: object.metadata.annotations["kubeneeds.io/revision"],
    });
  });

  test("a marked template's next pod follows its workload's annotation", () => {
    const pod = nextPod(NAMESPACE, [observedWorkload(named("workloads", "held"))]);
    expect(bindings(pod, policies)).toMatchObject([{ action: "hold", needs: [{ text: "configmap/later" }] }]);
  });

  test("the TLS Secret has the entries that the gate reads today, and certificates that it accepts", async () => {
    const [{ data }] = samples("tls-secret");
    const [chain, authorities] = [certificatesIn(data["tls.crt"]), certificatesIn(data["ca.crt"])];
    expect(anchorOf(chain, authorities, Date.parse(chain[0]!.validTo) - DAY_MS)).toBe(authorities[0]);
    // A longer lifetime than the chart's would have them issued again at once.
    expect([...chain, ...authorities].map((each) => Math.round(lifetimeOf(each) / DAY_MS))).toEqual([90, 730]);

    // The sample has no keys, so new ones stand in for them.
    const host = "kubeneeds.kubeneeds.svc";
    const files = await issueServing(await issueCa(DAY_MS), [host], DAY_MS);
    expect(Object.keys(files).sort()).toEqual(Object.keys(data).sort());
    for (const name of ["tls.key", "ca.key"] as const) expect(files[name]).toContain(`BEGIN ${data[name].label}`);
    expect(readCredential(files, host, Date.now()).leaf.subjectAltName).toBe(chain[0]!.subjectAltName);
  });
});
