import { gitOpsOwnerOf, otherWriters } from "../../../src/registration/other-writers.ts";
import { RepairBackoff } from "../../../src/registration/repair-backoff.ts";

const flux = (tool) => ({ [`${tool}.toolkit.fluxcd.io/name`]: "gate", [`${tool}.toolkit.fluxcd.io/namespace`]: "ops" });
const tracked = (id) => ({ annotations: { "argocd.argoproj.io/tracking-id": id } });
const instance = { "app.kubernetes.io/instance": "gate" };

test.each([
  [{ labels: flux("kustomize") }, "flux suspend kustomization gate -n ops"],
  [{ labels: flux("helm") }, "flux suspend helmrelease gate -n ops"],
  [tracked("gate:a.io/Kind:ns/name"), "argocd app set gate --sync-policy none"],
  [tracked("team_gate:a.io/Kind:ns/name"), "argocd app set team/gate --sync-policy none"],
  [{ labels: instance, managedFields: [{ manager: "argocd-controller" }] }, "argocd app set gate --sync-policy none"],
  [{ labels: instance, managedFields: [{ manager: "helm" }] }, undefined],
  [tracked("a; b:c"), undefined],
  [{}, undefined],
])("%j is paused by %s", (metadata, pause) => {
  expect(gitOpsOwnerOf({ metadata })?.pause).toBe(pause);
});

test("other writers come newest first, without the gate", () => {
  const managedFields = ["helm", "enforcer", "kubeneeds"].map((manager, day) => ({
    manager,
    time: `2030-01-0${day + 1}`,
  }));
  expect(otherWriters({ metadata: { managedFields } })).toEqual(["enforcer", "helm"]);
});

/** The waits, in seconds, against a writer that undoes each repair after `lastsMs`. */
function waitsAgainst(lastsMs: number): number[] {
  const backoff = new RepairBackoff();
  let now = 0;
  return Array.from({ length: 10 }, () => {
    const wait = backoff.delay((now += lastsMs));
    expect(backoff.delay((now += wait))).toBe(0);
    backoff.repaired(now);
    return wait / 1000;
  });
}

test("repairs that are undone at once slow down to one a minute, and stay there", () => {
  expect(waitsAgainst(0)).toEqual([0, 0, 2, 4, 8, 16, 32, 60, 60, 60]);
});

test("repairs that last never wait", () => {
  expect(waitsAgainst(30_000)).toEqual(Array(10).fill(0));
});
