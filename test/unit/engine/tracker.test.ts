import { setImmediate as turn } from "node:timers/promises";
import { Tracker } from "../../../src/engine/caches/tracker.ts";

function tracked() {
  const world = { state: "waiting", evaluations: 0, holds: 0, heard: [], wake: () => {} };
  const tracker = new Tracker(
    undefined,
    ({ wake, keep }) => {
      Object.assign(world, { wake, evaluations: world.evaluations + 1, holds: world.holds + 1 });
      keep(() => world.holds--);
      return { state: world.state };
    },
    (woken) => setImmediate(() => woken.tell()),
  );
  const become = (state) => Object.assign(world, { state }).wake();
  const listen = () => tracker.listen(() => world.heard.push(tracker.current().state));
  return { world, tracker, become, listen };
}

test("a finding is worked out once, and again only when asked for after a change", () => {
  const { world, tracker, become } = tracked();
  tracker.current();
  tracker.current();
  become("missing");
  become("ready");
  expect(world.evaluations).toBe(1);
  expect(tracker.current().state).toBe("ready");
  expect(world).toMatchObject({ evaluations: 2, holds: 1 });
  tracker.close();
  expect(world.holds).toBe(0);
});

test("listeners hear of a change, and not of a wake that changed nothing", async () => {
  const { world, become, listen } = tracked();
  listen();
  for (const state of ["waiting", "ready", "ready"]) await turn(become(state));
  expect(world.heard).toEqual(["ready"]);
});

test("a change back is announced if someone saw the state in between", async () => {
  const { world, tracker, become, listen } = tracked();
  listen();
  become("ready");
  tracker.current();
  await turn(become("waiting"));
  expect(world.heard).toEqual(["waiting"]);
});
