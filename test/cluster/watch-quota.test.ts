// The gate's engine with small limits, on the real API server. Only its clock and its sweeps are the test's to move.
import { jest } from "@jest/globals";
import { Engine } from "../../src/engine/engine.ts";
import { LIMITS } from "../../src/engine/caches/watch-quota.ts";
import { connect } from "../../src/kube/connect.ts";
import { parseNeeds } from "../../src/needs/parse.ts";
import { listener } from "../sandbox/listener.ts";
import { apply, configMap, namespace, sandbox } from "./support/index.ts";

const MINUTE = 60_000;
const SWEEP = 2000;
const FULL = { state: "unknown", reason: "the gate has reached its cap of watches" };

let engine, client;

/** Tenants together get four fifths of each limit. */
function start(limits = {}) {
  jest.useFakeTimers({ doNotFake: ["nextTick", "queueMicrotask", "setImmediate", "setTimeout", "clearTimeout"] });
  ({ client } = connect({ kubeconfig: sandbox.kubeconfig }));
  engine = new Engine(client, { limits: { ...LIMITS, ...limits }, addresses: { allow: "any" } });
}

afterEach(() => {
  engine.stop();
  client.close();
  jest.useRealTimers();
});

/** A namespace's annotation names a need. */
function named(text, namespace) {
  const args = [parseNeeds(text).needs[0], { namespace, trust: "annotation" }];
  const find = () => engine.find(...args);
  /** Resolves once the finding has this state or reason, and subscribes until then, as a held pod does. */
  const until = (wanted) =>
    new Promise<void>((resolve) => {
      const look = () => [find().state, find().reason].includes(wanted) && setImmediate(() => resolve(stop()));
      const stop = engine.subscribe(...args, look);
      look();
    });
  return { find, until, hold: () => engine.subscribe(...args, () => {}) };
}

/** Needs that were asked about once, as by a dry run. Each has a watch of its own. */
async function asked(count) {
  const ns = await namespace();
  const needs = Array.from({ length: count }, (_, index) => named(`configmap/a --for condition=C${index}`, ns));
  await Promise.all(needs.map((need) => need.until("missing")));
  return needs;
}

test.each([
  ["an object", async (ns) => (await apply(configMap(ns, "go"))) && "configmap/go"],
  ["an API", async () => "apiversion/apps/v1"],
  ["an address", async () => `tcp/${(await listener()).address}`],
])("at the gate's cap, a need on %s gets a watch that another tenant left unused for a minute", async (_name, make) => {
  start({ watches: 5 });
  const [ns, [held, busy]] = await Promise.all([namespace(), asked(4)]);
  held.hold();
  const need = named(await make(ns), ns);
  const met = need.until("ready");
  jest.advanceTimersByTime(MINUTE - SWEEP);
  expect(need.find()).toMatchObject(FULL);
  busy.find();
  jest.advanceTimersByTime(2 * SWEEP);
  expect(need.find()).not.toMatchObject(FULL);
  await met;
  // A need whose cache had been dropped would be unknown until the next list.
  expect([held.find(), busy.find()]).toMatchObject([{ state: "missing" }, { state: "missing" }]);
});

test("at the gate's cap of objects, a need gets the records that another tenant left unused", async () => {
  const [other, ns] = await Promise.all([namespace(), namespace()]);
  await apply(...["a", "b", "c"].map((name) => configMap(other, name)), configMap(ns, "go"));
  start({ records: 5 });
  // Kubernetes adds the fourth.
  await named("configmap/kube-root-ca.crt", other).until("ready");
  jest.advanceTimersByTime(MINUTE / 2);
  const need = named("configmap/go", ns);
  need.hold();
  await need.until("the gate has reached its cap of cached objects");
  jest.advanceTimersByTime(2 * MINUTE);
  await need.until("ready");
});

test("below those caps, an unused need stays warm for ten minutes", async () => {
  start();
  const [early, late] = await asked(2);
  jest.advanceTimersByTime(9 * MINUTE);
  expect(early.find()).toMatchObject({ state: "missing" });
  jest.advanceTimersByTime(3 * MINUTE);
  expect(late.find()).toMatchObject({ state: "unknown", obstacle: "cold" });
});
