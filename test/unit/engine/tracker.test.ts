import { Tracker } from "../../../src/engine/caches/tracker.ts";
import { SYSTEM_CLOCK } from "../../../src/util/clock.ts";

function tracked() {
  const world = { state: "waiting", holds: 0, heard: [], wake: () => {} };
  const woken = [];
  const tracker = new Tracker(
    SYSTEM_CLOCK,
    undefined,
    ({ wake, keep }) => {
      Object.assign(world, { wake, holds: world.holds + 1 });
      keep(() => world.holds--);
      return { state: world.state };
    },
    (each) => woken.push(each),
  );
  const become = (state) => Object.assign(world, { state }).wake();
  const listen = () => tracker.listen(() => world.heard.push(tracker.current().state));
  const announce = () => woken.splice(0).forEach((each) => each.tell());
  return { world, tracker, become, listen, announce };
}

test("a finding is kept until a change wakes it, and what it held is let go", () => {
  const { world, tracker, become } = tracked();
  tracker.current();
  world.state = "missing";
  expect(tracker.current().state).toBe("waiting");
  become("ready");
  expect([tracker.current().state, world.holds]).toEqual(["ready", 1]);
  tracker.close();
  expect(world.holds).toBe(0);
});

test("listeners hear of a change, and not of a wake that changed nothing", () => {
  const { world, become, listen, announce } = tracked();
  listen();
  for (const state of ["waiting", "ready", "ready"]) {
    become(state);
    announce();
  }
  expect(world.heard).toEqual(["ready"]);
});

test("a change back is announced if someone saw the state in between", () => {
  const { world, tracker, become, listen, announce } = tracked();
  listen();
  become("ready");
  tracker.current();
  become("waiting");
  announce();
  expect(world.heard).toEqual(["waiting"]);
});
