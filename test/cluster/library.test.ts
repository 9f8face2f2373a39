import { pathToFileURL } from "node:url";
import { run } from "../sandbox/processes.ts";
import { apply, configMap, job, namespace, ROOT, sandbox } from "./support/index.ts";
import { plainFront } from "./support/kubeconfigs.ts";

/** Runs a script that imports the built package. It must end by itself, so nothing may stay open. */
async function script(body: string, env = {}) {
  const source = `import * as kubeneeds from "${pathToFileURL(`${ROOT}dist/index.js`)}";
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const { code, stdout, stderr } = await run(process.execPath, ["--input-type=module", "-e", source], {
    env: { ...sandbox.env, ...env },
    signal: AbortSignal.timeout(30_000),
  });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}

test.concurrent("check reports, and wait shows progress until its needs are met", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "here"));
  const result = await script(`
    const { execFile } = await import("node:child_process");
    const options = { namespace: "${ns}" };
    const report = await kubeneeds.check("cm/here, cm/later", options);
    const progress = [];
    const onProgress = (results) => {
      if (progress.push(results[0].state) === 1) execFile("kubectl", ["create", "cm", "later", "-n", "${ns}"]);
    };
    return { report, progress, results: await kubeneeds.wait(["cm/later"], { ...options, onProgress }) };`);
  const exists = { state: "ready", reason: "exists" };
  expect(result).toEqual({
    report: {
      met: false,
      results: [
        { need: "cm/here", ...exists },
        { need: "cm/later", state: "missing", reason: "not found" },
      ],
    },
    progress: ["missing", "ready"],
    results: [{ need: "cm/later", ...exists }],
  });
});

test.concurrent("wait rejects on a failed need, a timeout and an abort, and leaves nothing open", async () => {
  const ns = await namespace();
  await apply(job(ns, "broken", { state: "failed" }));
  const outcomes = await script(`
    const stop = new AbortController();
    const many = Array.from({ length: 12 }, (_, n) => "job/never-" + n);
    const end = (needs, options) => kubeneeds.wait(needs, { namespace: "${ns}", ...options }).catch((error) =>
      error instanceof kubeneeds.NotMetError ? [error.reason, error.results[0].state] : error.name);
    return Promise.all([
      end("job/broken"),
      end(many, { timeoutMs: 1500 }),
      end(many, { signal: stop.signal, onProgress: () => setTimeout(() => stop.abort(), 200) }),
    ]);`);
  expect(outcomes).toEqual([["failed", "failed"], ["timeout", "missing"], "AbortError"]);
});

test.concurrent("an abort ends a look that the API server never answers", async () => {
  const silent = await plainFront(() => new Promise(() => {}));
  const body = `return kubeneeds.wait("nodes", { signal: AbortSignal.timeout(1500) }).catch(({ name }) => name);`;
  expect(await script(body, { KUBECONFIG: silent.kubeconfig }).finally(silent.close)).toBe("TimeoutError");
});
