import { once } from "node:events";
import { createServer } from "node:net";
import { pathToFileURL } from "node:url";
import * as library from "../../../src/index.ts";
import { ROOT } from "../../sandbox/names.ts";
import { listen } from "../../sandbox/network.ts";
import { run } from "../../sandbox/processes.ts";
import { make, widget } from "../readiness/objects.ts";

const { check, InputError, judge, parseNeeds, wait } = library;

test("it exports what it promises, and no more", () => {
  expect(Object.keys(library).sort().join(" ")).toBe("ClusterError InputError NotMetError check judge parseNeeds wait");
});

test("importing it starts nothing, and listens for nothing", async () => {
  const source = `const state = () => JSON.stringify([process.eventNames(), Object.keys(globalThis)]);
    const before = state();
    await import("${pathToFileURL(`${ROOT}dist/index.js`)}");
    const timers = process.getActiveResourcesInfo().filter((name) => /Timeout|TCP|Process/.test(name));
    process.exitCode = state() === before && timers.length === 0 ? 0 : 1;`;
  expect(await run(process.execPath, ["--input-type=module", "-e", source])).toEqual({
    code: 0,
    stdout: "",
    stderr: "",
  });
}, 60_000);

test("parseNeeds gives canonical needs, which it reads again unchanged", () => {
  const needs = parseNeeds(["Service db --namespace=data, pods -A", { text: "job/migrate", namespace: "shop" }]);
  expect(needs).toEqual([
    { text: "service/db -n data" },
    { text: "pods -A" },
    { text: "job/migrate", namespace: "shop" },
  ]);
  expect(parseNeeds(needs)).toEqual(needs);
});

test.each([["service/db\njob/\npods -l"], [["service/db", "job/", "pods -l"]]])(
  "each mistake in %j has its line",
  (needs) => {
    expect(() => parseNeeds(needs)).toThrow(
      expect.objectContaining({
        name: "InputError",
        problems: [2, 3].map((line) => ({ line, message: expect.any(String) })),
      }),
    );
  },
);

test.each([
  ["", {}, "name a need"],
  [[" "], {}, "name a need"],
  [undefined, {}, "give needs as text"],
  ["nodes", { namespace: "../x" }, "is not a namespace"],
  ["nodes", { timeoutMs: "5m" }, "timeoutMs must be a number"],
  ["nodes", { timeoutMs: NaN }, "timeoutMs must be a number"],
  ["nodes", { env: { KUBECONFIG: "/absent/config" } }, "cannot load the kubeconfig: there is none at /absent/config"],
])("%j with %j rejects with an InputError", async (needs, options, words) => {
  for (const call of [check, wait]) {
    const error = await call(needs, options).catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(words);
  }
});

test("wait reports each change once, and ends with a callback's error or a signal's reason", async () => {
  const server = createServer();
  const port = await listen(server, "127.0.0.1");
  await once(server.close(), "close");
  const [need, reason] = [`tcp/127.0.0.1:${port}`, new Error("stop")];
  await expect(wait(need, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  await expect(wait(need, { onProgress: () => JSON.parse("{") })).rejects.toThrow("JSON");
  const states: string[] = [];
  await expect(wait(need, { timeoutMs: 600, onProgress: ([{ state }]) => states.push(state) })).rejects.toMatchObject({
    reason: "timeout",
    message: `timed out after 600 ms: ${need}: waiting (connection refused)`,
  });
  expect(states).toEqual(["waiting"]);
});

test("judge uses the rules that it is given, and leaves its input alone", () => {
  const spec = { group: "example.com", kind: "Widget", ready: "self.status.up" };
  const rule = { apiVersion: "kubeneeds.io/v1alpha1", kind: "ReadinessRule", metadata: { name: "up" }, spec };
  const objects = [widget({ up: true }), widget({ up: false }), make("/ConfigMap")];
  const before = JSON.stringify(objects);
  expect(judge(objects, { rules: [rule] }).map(({ state }) => state)).toEqual(["ready", "waiting", "ready"]);
  expect(JSON.stringify(objects)).toBe(before);
});

test.each([
  [make("/ConfigMap"), "must be an array"],
  [[{ metadata: { name: "from-a-list" } }], "objects[0] needs an apiVersion and a kind"],
  [[{ apiVersion: "v1", kind: "PodList", items: [] }], "pass its items"],
])("judge refuses %j", (objects, words) => {
  expect(() => judge(objects)).toThrow(
    expect.objectContaining({ name: "InputError", message: expect.stringContaining(words) }),
  );
});
