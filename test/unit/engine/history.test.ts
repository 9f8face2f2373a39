import { WorkloadHistory } from "../../../src/revisions/history.ts";

const run = (id) => ({ namespace: "shop", run: id, meets: ["job/migrate"] });

function history() {
  const store = { status: {}, writes: [] as { started: object }[] };
  const write = async (changes) => void store.writes.push(structuredClone(changes));
  return { store, memory: new WorkloadHistory(() => store.status, write) };
}

test("once a change is stored, by whichever replica, later stored changes show through", () => {
  const { store, memory } = history();
  memory.set("jobs", "key", run("first"));
  store.status = { jobs: { key: run("first") } };
  memory.settle();
  store.status = { jobs: { key: run("second") } };
  expect(memory.get("jobs", "key")).toEqual(run("second"));
});

test("a Job forgotten while its record is on its way back stays forgotten", async () => {
  const { store, memory } = history();
  memory.set("jobs", "key", run("first"));
  await memory.save();
  memory.set("jobs", "key", undefined);
  memory.settle();
  store.status = { jobs: { key: run("first") } };
  expect(memory.get("jobs", "key")).toBeUndefined();
  await memory.save();
  expect(store.writes).toEqual([{ jobs: { key: run("first") } }, { jobs: { key: null } }]);
});

test("a replica that never saves keeps only the newest revisions", async () => {
  const { store, memory } = history();
  for (let minute = 0; minute < 100; minute++) {
    memory.set("started", `run-${minute}`, new Date(minute * 60_000).toISOString());
    memory.prune();
  }
  await memory.save();
  const newest = Array.from({ length: 32 }, (_, index) => `run-${68 + index}`);
  expect(store.writes.map(({ started }) => Object.keys(started))).toEqual([newest]);
});

test.each([
  ["StatefulSet", { labels: { app: "db" }, inner: {}, images: { app: "db:1" }, marked: true }],
  ["ReplicaSet", undefined],
])("what a %s's refused pod was like is kept, if need be, as long as the refusal", (kind, expected) => {
  const { memory } = history();
  const pod = { kind: "Pod", owner: { kind }, labels: { app: "db" }, images: { app: "db:1" }, marked: true };
  memory.refuse("v1", pod);
  memory.refuse("v1", { ...pod, labels: { app: "db", ordinal: "1" } });
  expect([memory.keys("refused"), memory.get("refusedPods", "v1")]).toEqual([["v1"], expected]);
  memory.forget("refused", "v1");
  expect([memory.keys("refused"), memory.keys("refusedPods")]).toEqual([[], []]);
});
