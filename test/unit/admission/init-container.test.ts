import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { containerPatch, WAIT_SCRIPT } from "../../../src/admission/init-container.ts";
import { canTakeContainer } from "../../../src/core/workloads/init-container.ts";

const OPTIONS = { image: "busybox", prefetch: true };
const app = { name: "app", image: "app:1" };

function patched(spec, options) {
  const fields = containerPatch({ spec }, options).map(({ path, value }) => [path.split("/")[2], value]);
  return { ...spec, ...Object.fromEntries(fields) };
}

describe("the pod patch", () => {
  const own = { containers: [app], initContainers: [{ name: "setup", image: "app:1" }], volumes: [{ name: "data" }] };

  test("puts the container first and once, and takes it out of a copy that is in another mode", () => {
    const once = patched(own, OPTIONS);
    expect(once.initContainers.map(({ name }) => name)).toEqual(["kubeneeds", "setup"]);
    expect(containerPatch({ spec: once }, OPTIONS)).toEqual([]);
    expect(patched(once, undefined)).toEqual(own);
    expect(containerPatch({ spec: own }, undefined)).toEqual([]);
  });

  test.each([
    ["each image once", own, true, ["app:1"]],
    ["nothing when turned off", own, false, []],
    ["no image that is never pulled", { containers: [{ ...app, imagePullPolicy: "Never" }] }, true, []],
  ])("prefetches %s", (_name, spec, prefetch, images) => {
    const { volumes } = patched(spec, { ...OPTIONS, prefetch });
    expect(volumes.flatMap(({ image }) => image?.reference ?? [])).toEqual(images);
  });

  test.each([
    [{}, {}],
    [
      { cpu: "1", memory: "1Gi" },
      { cpu: "1", memory: "1Gi" },
    ],
    [{ cpu: "1", "example.com/gpu": "1" }, { cpu: "1" }],
  ])("gives it the amounts %j as %j", (limits, expected) => {
    const [{ resources }] = patched({ containers: [{ ...app, resources: { limits } }] }, OPTIONS).initContainers;
    expect(resources).toEqual({ requests: {}, limits: expected });
  });

  test.each([
    [undefined, undefined, 65532],
    [0, undefined, 65532],
    [1000, undefined, 1000],
    [1000, 2000, 2000],
  ])("with the pod's user %s and the container's %s, runs it as %s", (pod, container, expected) => {
    const containers = [{ ...app, securityContext: { runAsUser: container } }];
    const [ours] = patched({ securityContext: { runAsUser: pod }, containers }, OPTIONS).initContainers;
    expect(ours.securityContext.runAsUser).toBe(expected);
  });
});

test.each([
  [{ nodeName: "a" }, true],
  [{ os: { name: "windows" } }, false],
  [{ nodeSelector: { "kubernetes.io/os": "windows" } }, false],
  [{ initContainers: [{ name: "kubeneeds" }] }, false],
])("a pod with %j can take the container: %s", (spec, expected) => {
  expect(canTakeContainer({ spec: { containers: [app], ...spec } })).toBe(expected);
});

describe("the script", () => {
  const needs = "$(echo run) `echo run` %s \\n";

  /** `sleep` takes no time here, and writes `go` at its thousandth call. */
  function run(verdict, { fractions = true } = {}) {
    const dir = mkdtempSync(join(tmpdir(), "verdict-"));
    writeFileSync(join(dir, "verdict"), verdict);
    writeFileSync(join(dir, "needs"), needs);
    const sleep = `dir=$1 calls=0
      sleep() { [ "$1" = 1 ] || ${fractions} || return 1; calls=$((calls + 1)); [ $calls -lt 1000 ] || printf go >"$dir/verdict"; }
      trap 'echo "slept $calls"' EXIT`;
    const { status, stdout } = spawnSync("sh", ["-c", `${sleep}\n${WAIT_SCRIPT}`, "sh", dir], { encoding: "utf8" });
    rmSync(dir, { recursive: true });
    return { status, lines: stdout.trim().split("\n") };
  }

  const [waiting, down] = [`waiting for ${needs}`, "no verdict in 60 s, so the gate is taken to be down"];

  test.each([
    ["go", {}, ["slept 0"]],
    ["wait", {}, [waiting, "slept 1000"]],
    ["wait-again", {}, [waiting, "slept 1000"]],
    ["used", {}, [waiting, down, "slept 240"]],
    ["used", { fractions: false }, [waiting, down, "slept 60"]],
    ["", {}, [waiting, down, "slept 240"]],
  ])("on the verdict %j, with %j", (verdict, options, lines) => {
    expect(run(verdict, options)).toEqual({ status: 0, lines });
  });
});
