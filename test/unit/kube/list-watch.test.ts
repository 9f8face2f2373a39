import type { ServerResponse } from "node:http";
import { jest } from "@jest/globals";
import { hasCode } from "../../../src/kube/client.ts";
import { Informer } from "../../../src/kube/informer.ts";
import { PODS } from "../../../src/api/resource.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { peer } from "./support.ts";

const object = (name: string) => ({ metadata: { namespace: "shop", name } });
const event = (type: string, body: object) => `${JSON.stringify({ type, object: body })}\n`;
let stop: () => void;
afterEach(() => stop());

async function mirrored() {
  const wire = {
    names: ["a", "b"],
    status: 200,
    listedAt: [] as number[],
    watch: undefined as ServerResponse | undefined,
  };
  const { client, close } = await peer(({ url }, response) => {
    if (url!.includes("watch=true")) return (wire.watch = response).flushHeaders();
    wire.listedAt.push(performance.now());
    response.writeHead(wire.status, wire.status === 429 ? { "retry-after": 1 } : {});
    response.end(JSON.stringify({ metadata: { resourceVersion: "1" }, items: wire.names.map(object) }));
  });
  client.timings.watchSeconds = 1;
  const mirror = new Informer(client, { resource: PODS });
  const health: boolean[] = [];
  mirror.onHealth(() => health.push(mirror.error === undefined));
  const errors: unknown[] = [];
  mirror.onHealth(() => errors.push(mirror.error));
  stop = () => [mirror.stop(), close()];
  mirror.start();
  await waitFor(() => wire.watch !== undefined);
  return { wire, health, errors, names: () => [...mirror.values()].map(({ metadata }) => metadata.name) };
}

test.each([
  ["is reset", (watch) => watch.destroy()],
  ["ends within an event", (watch) => watch.end('{"type":"ADD')],
  ["carries rubbish", (watch) => watch.write("<html>\n")],
  ["has expired", (watch) => watch.write(event("ERROR", { code: 410, message: "too old" }))],
  ["falls silent", () => {}],
])(
  "a watch that %s loses contact, and a new list shows what was deleted",
  async (_, spoil) => {
    const { wire, health, names } = await mirrored();
    wire.watch!.write(event("ADDED", object("c")));
    await eventually(() => expect(names()).toEqual(["a", "b", "c"]));
    wire.names = ["b"];
    spoil(wire.watch);
    await eventually(() => expect(health).toEqual([true, false, true]));
    expect(names()).toEqual(["b"]);
  },
  30_000,
);

test.each([
  [500, [300, 600, 1200]],
  [429, [1000]],
])(
  "after a %d, lists are at least %j ms apart",
  async (status, least) => {
    const { wire } = await mirrored();
    wire.status = status;
    wire.watch!.destroy();
    await waitFor(() => wire.listedAt.length >= least.length + 2);
    least.forEach((ms, at) => expect(wire.listedAt[at + 2]! - wire.listedAt[at + 1]!).toBeGreaterThan(ms - 5));
  },
  30_000,
);

test("a 403 straight after a lost connection is believed only when it comes again", async () => {
  const { wire, errors } = await mirrored();
  wire.status = 403;
  wire.watch!.destroy();
  await waitFor(() => errors.some((error) => hasCode(error, 403)));
  // The first list, the doubted one and the believed one.
  expect(wire.listedAt.length).toBeGreaterThanOrEqual(3);
});

const UNSCHEDULED = { fieldSelector: "spec.nodeName=" };

test.each([
  ["the first list with a field selector over all namespaces", 60, UNSCHEDULED, 0],
  ["such a list after a quick one", 10, UNSCHEDULED, 1],
  ["a list in one namespace", 10, { ...UNSCHEDULED, namespace: "shop" }, 0],
  ["a list with no selector", 10, {}, 0],
])("%s is given up after %d s", async (_, seconds, scope, answered) => {
  let asked = 0;
  const { client, close } = await peer((_request, response) => asked++ < answered && response.end("{}"));
  jest.useFakeTimers({ advanceTimers: true, doNotFake: ["nextTick", "queueMicrotask", "setImmediate", "Date"] });
  client.timings.pollMs = 1;
  const informer = new Informer(client, { resource: PODS, ...scope });
  stop = () => [informer.stop(), close(), jest.useRealTimers()];
  informer.start();
  await waitFor(() => asked > answered);
  await waitFor(() => (jest.advanceTimersByTime(60_000), informer.error));
  expect(String(informer.error)).toContain(`no answer from the API server in ${seconds} s`);
});
