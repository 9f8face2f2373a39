import { jest } from "@jest/globals";
import { AddressProbes, UNANSWERED } from "../../../src/engine/address-probes.ts";
import type { Outcome } from "../../../src/engine/reader.ts";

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
  /** The outcome, and how long a request waited for it on the fake clock. */
  const ask = async () => {
    const start = Date.now();
    let answer: [Outcome, number] | undefined;
    void probes.recent(DB).then((outcome) => (answer = [outcome, Date.now() - start]));
    for (await pass(0); !answer;) await pass(1);
    return answer;
  };
  return { peer, probes, follow, ask };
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
  expect(peer.dials).toBe(4);
  follower.waiting = true;
  await pass(250);
  expect(peer.dials).toBe(5);
  follower.release();
  await pass(60_000);
  expect([peer.dials, probes.size]).toEqual([5, 0]);
});

test("a request renews an old result, and a flood of requests adds no probes", async () => {
  const { peer, follow, ask } = setUp();
  follow(false);
  await pass(5000);
  peer.outcome = OPEN;
  expect(await ask()).toEqual([OPEN, 1]);
  for (let turn = 0; turn < 100; turn++) expect(await ask()).toEqual([OPEN, 0]);
  expect(peer.dials).toBe(2);
});

test("an address that hangs costs its first request half a second, and later ones nothing", async () => {
  const { peer, follow, ask } = setUp(5000);
  follow(true);
  expect(await ask()).toEqual([UNANSWERED, 500]);
  expect(await ask()).toEqual([UNANSWERED, 0]);
  await pass(4750);
  expect(await ask()).toEqual([SHUT, 0]);
  expect(peer.dials).toBe(2);
});
