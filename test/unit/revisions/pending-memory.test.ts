import { PendingMemory } from "../../../src/revisions/pending-memory.ts";

const run = (id) => ({ namespace: "shop", run: id, meets: ["job/migrate"] });

function history({ failures = 0 } = {}) {
  const store = { status: {}, writes: [] as object[] };
  const write = async ({ status }) => {
    if (store.writes.push(structuredClone(status)) <= failures) throw new Error("unreachable");
  };
  return { store, memory: new PendingMemory({ stored: () => store.status, write, onChange() {}, clock: Date }) };
}

test("once a change is stored, by whichever replica, later stored changes show through", () => {
  const { store, memory } = history();
  memory.set("jobs", "key", run("first"));
  store.status = { jobs: { key: run("first") } };
  memory.dropStored();
  store.status = { jobs: { key: run("second") } };
  expect(memory.get("jobs", "key")).toEqual(run("second"));
});

test("a Job forgotten while its record is on its way back stays forgotten", async () => {
  const { store, memory } = history();
  memory.set("jobs", "key", run("first"));
  await memory.save();
  memory.set("jobs", "key", undefined);
  memory.dropStored();
  store.status = { jobs: { key: run("first") } };
  expect(memory.get("jobs", "key")).toBeUndefined();
  await memory.save();
  expect(store.writes).toEqual([{ jobs: { key: run("first") } }, { jobs: { key: null } }]);
});

test("what could not be stored is tried again, and what was stored is not", async () => {
  const { store, memory } = history({ failures: 1 });
  memory.set("started", "a", "now");
  await expect(memory.save()).rejects.toThrow("unreachable");
  await Promise.all([memory.save(), memory.save()]);
  expect(store.writes).toEqual([{ started: { a: "now" } }, { started: { a: "now" } }]);
  expect(memory.unsaved()).toBe(false);
});

test("a tentative entry can be read only once it is stored, and is not tried again", async () => {
  const { store, memory } = history({ failures: 1 });
  const start = [{ map: "started", key: "a", entry: "now" }];
  await expect(memory.save(undefined, () => start)).rejects.toThrow("unreachable");
  await memory.save();
  expect([memory.get("started", "a"), store.writes.length]).toEqual([undefined, 1]);
  await memory.save(undefined, () => start);
  expect([memory.get("started", "a"), memory.unsaved()]).toEqual(["now", false]);
});
