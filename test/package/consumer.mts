// A user's program. main.ts compiles it strictly against the installed package, and runs it on the sandbox.
import assert from "node:assert/strict";
import * as everything from "kubeneeds";
import { check, InputError, judge, type NeedResult, NotMetError, parseNeeds, type State, wait } from "kubeneeds";

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
// This stops compiling if a declaration is missing, and so decays to `any`.
const typed: Equal<Awaited<ReturnType<typeof check>>["results"][number]["state"], "ready" | "waiting" | "missing" | "failed" | "unknown"> = true;
assert.ok(typed);
assert.equal(Object.keys(everything).join(" "), "ClusterError InputError NotMetError check judge parseNeeds wait");

const needs = parseNeeds("Nodes --min 1\nnamespace default");
assert.deepEqual(needs, [{ text: "nodes --min 1" }, { text: "namespace/default" }]);
assert.throws(() => parseNeeds("job/"), InputError);

assert.equal((await check(needs)).met, true);

const seen: State[] = [];
const onProgress = (results: NeedResult[]) => seen.push(...results.map(({ state }) => state));
await wait(needs, { signal: AbortSignal.timeout(30_000), onProgress });
assert.deepEqual(seen, ["ready", "ready"]);

await assert.rejects(
  wait("configmap/absent", { namespace: "default", timeoutMs: 500 }),
  (error) => error instanceof NotMetError && error.reason === "timeout" && error.results[0]?.state === "missing",
);

const status = { conditions: [{ type: "Complete", status: "True" }] };
assert.equal(judge([{ apiVersion: "batch/v1", kind: "Job", metadata: { name: "migrate" }, status }])[0]?.state, "ready");

const internal = "kubeneeds/dist/cli/main.js";
await assert.rejects(import(internal), { code: "ERR_PACKAGE_PATH_NOT_EXPORTED" });
