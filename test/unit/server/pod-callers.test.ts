// When verdicts are renewed. test/disruptive/pod-callers.test.ts has what they are, on a real API server.
import { addressOf, PodCallers } from "../../../src/server/pod-callers.ts";
import { recordingLog } from "../tls/support.ts";

const API_SERVER = "10.0.0.1";
const remoteAddress = "10.1.0.7";

function setUp() {
  const world = { now: 0, namespace: undefined, lookups: 0, calledFrom: API_SERVER, silent: false };
  const client = {
    async get(_, { query }) {
      if (!query.fieldSelector.includes(remoteAddress)) return { items: [] };
      world.lookups++;
      if (world.silent) await new Promise(() => {});
      return { items: world.namespace ? [{ metadata: { namespace: world.namespace, name: "a" } }] : [] };
    },
    post: async () => ({ metadata: { annotations: { "kubeneeds.io/called-from": world.calledFrom } } }),
  };
  const settings = { namespace: "gate", excludedNamespaces: ["kube-system"], timeoutSeconds: 0.1 };
  const callers = new PodCallers({ client, log: recordingLog() }, settings, { now: () => world.now });
  return { world, callers };
}

test("a pod that connects before its status shows its address is refused on that connection soon after", async () => {
  const { world, callers } = setUp();
  const socket = { remoteAddress };
  expect([await callers.allows(socket), callers.allows(socket)]).toEqual([true, true]);
  Object.assign(world, { namespace: "shop", now: 10_000 });
  // The open connection does not wait for the renewal, and a new one does.
  expect([callers.allows(socket), await callers.allows({ remoteAddress })]).toEqual([true, false]);
  expect(callers.allows(socket)).toBe(false);
});

test("a refused address is served once it has passed to a trusted pod", async () => {
  const { world, callers } = setUp();
  world.namespace = "shop";
  expect(await callers.allows({ remoteAddress })).toBe(false);
  Object.assign(world, { namespace: "kube-system", now: 10_000 });
  expect(await callers.allows({ remoteAddress })).toBe(true);
});

test("a steady caller costs the API server less than a lookup a minute", async () => {
  const { world, callers } = setUp();
  for (; world.now < 600_000; world.now += 1000) await callers.allows({ remoteAddress });
  expect(world.lookups).toBeLessThan(10);
});

test.each([
  ["only replicas of an earlier release answer the dry run", { calledFrom: undefined }],
  ["the lookup never ends", { silent: true }],
])("a pod's address is served while %s", async (_, trouble) => {
  const { world, callers } = setUp();
  Object.assign(world, { namespace: "shop" }, trouble);
  expect(await callers.allows({ remoteAddress })).toBe(true);
});

test.each([
  ["::ffff:10.1.0.7", "10.1.0.7"],
  ["fd00::7", "fd00::7"],
])("%s is looked up as %s", (remoteAddress, address) => {
  expect(addressOf({ remoteAddress })).toBe(address);
});
