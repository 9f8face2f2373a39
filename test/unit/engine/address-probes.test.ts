import { jest } from "@jest/globals";
import { AddressProbes, UNANSWERED } from "../../../src/engine/probes/address-probes.ts";
import type { Outcome } from "../../../src/engine/evaluation/reader.ts";

const DB = { kind: "tcp", host: "db.test", port: 5432 } as const;
const [OPEN, SHUT]: Outcome[] = [
  { state: "ready", reason: "accepts connections" },
  { state: "waiting", reason: "connection refused" },
];

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function setUp(takesMs = 1) {
  const peer = { outcome: SHUT, dials: 0 };
  const probes = new AddressProbes(() => {
    peer.dials++;
    return new Promise((resolve) => setTimeout(() => resolve(peer.outcome), takesMs));
  });
  const follow = (waiting: boolean) => {
    const follower = { wakes: 0, waiting, release: () => {} };
    probes.read(DB, {
      wake: () => follower.wakes++,
      isWaiting: () => follower.waiting,
      keep: (release) => (follower.release = release),
    });
    return follower;
  };
  return { peer, probes, follow, ask: () => probes.recent(DB) };
}

const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);

test("a thousand followers share one stream of probes, and hear of a change within a second", async () => {
  const { peer, follow } = setUp();
  const followers = Array.from({ length: 1000 }, () => follow(true));
  await pass(10_000);
  expect(peer.dials).toBeLessThanOrEqual(14);
  peer.outcome = OPEN;
  await pass(1000);
  expect(new Set(followers.map(({ wakes }) => wakes))).toEqual(new Set([2]));
});

test("an address that nobody waits for is probed slowly, and dropped once nobody follows it", async () => {
  const { peer, probes, follow } = setUp();
  const follower = follow(false);
  await pass(35_000);
  expect(peer.dials).toBeLessThanOrEqual(4);
  peer.dials = 0;
  follower.waiting = true;
  await pass(250);
  expect(peer.dials).toBeGreaterThan(0);
  follower.release();
  peer.dials = 0;
  await pass(60_000);
  expect([peer.dials, probes.size]).toEqual([0, 0]);
});

test("a request renews an old failure, which is cold meanwhile, and a flood of requests adds no probes", async () => {
  const { peer, follow, ask } = setUp();
  follow(false);
  await pass(5000);
  peer.outcome = OPEN;
  for (let turn = 0; turn < 100; turn++) expect(ask()).toEqual({ ...SHUT, obstacle: "cold" });
  await pass(1);
  for (let turn = 0; turn < 100; turn++) expect(ask()).toEqual(OPEN);
  expect(peer.dials).toBe(2);
});

test("after a refusal the address is probed every second for ten, so the next apply finds it current", async () => {
  const { peer, follow, ask } = setUp();
  follow(false);
  await pass(1);
  expect(ask()).toEqual(SHUT);
  await pass(5000);
  expect(ask()).toEqual(SHUT);
  await pass(12_000);
  const dials = peer.dials;
  expect(dials).toBeGreaterThan(15);
  await pass(7000);
  expect(peer.dials).toBe(dials);
});

test("an address that hangs is cold until its first probe gives up, and never again while it is asked about", async () => {
  const { follow, ask } = setUp(5000);
  follow(false);
  const answers = [];
  for (let second = 0; second < 30; second++, await pass(1000)) answers.push(ask());
  expect(answers).toEqual([...Array(5).fill(UNANSWERED), ...Array(25).fill(SHUT)]);
});
