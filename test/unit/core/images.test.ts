import { hashedImages, type JobImages, runsSameImage } from "../../../src/core/workloads/images.ts";

const [A, B] = ["a", "b"].map((digit) => `sha256:${digit.repeat(64)}`);

function expectSame(job: JobImages, pod: string[], same: boolean) {
  expect(runsSameImage(job, pod)).toBe(same);
  expect(runsSameImage(hashedImages(job), pod)).toBe(same);
}

test.each([
  ["app:1", "app:1", true],
  ["app:1", "app:2", false],
  ["app:1", "other:1", false],
  ["app", "docker.io/library/app:latest", true],
  ["team/app:1", "index.docker.io/team/app:1", true],
  ["team/app:1", "example.com/team/app:1", false],
  ["localhost:5000/app", "localhost:5000/app:latest", true],
  ["localhost:5000/app", "localhost:5001/app", false],
  [`app@${A}`, `app@${A}`, true],
  [`app@${A}`, `app@${B}`, false],
  [`app:1@${A}`, `app@${A}`, true],
  [`app:1@${A}`, `app:1@${B}`, false],
  [`app:1@${A}`, "app:1", true],
  [`app@${A}`, "app", false],
  [`app@${A}`, `mirror.example.com/app:7@${A}`, true],
])("%s and %s: %s", (a, b, same) => {
  expectSame({ containers: [a] }, [b], same);
  expectSame({ containers: [b] }, [a], same);
});

test.each([
  ["a proxy in both, last release", ["app:1", "proxy:5"], [], ["app:2", "proxy:5"], false],
  ["a proxy in both, this release", ["app:2", "proxy:5"], [], ["app:2", "proxy:5"], true],
  ["a proxy first in both, last release", ["proxy:5", "app:1"], [], ["proxy:5", "app:2"], false],
  ["a proxy first in both, this release", ["proxy:5", "app:2"], [], ["proxy:5", "app:2"], true],
  ["only a proxy in common", ["migrate:1", "proxy:5"], [], ["app:2", "proxy:5"], false],
  ["a native sidecar in the Job", ["app:1"], ["proxy:5"], ["proxy:5", "app:2"], false],
  ["a sidecar injected first", ["app:2"], [], ["mesh:1", "app:2"], true],
  ["the migration in an init container, this release", ["busybox"], ["app:2"], ["app:2"], true],
  ["the migration in an init container, last release", ["busybox"], ["app:1"], ["app:2", "busybox"], false],
  ["helpers of different versions", ["app:2"], ["busybox:1"], ["app:2", "busybox:2"], true],
  ["no containers", [], [], ["app:2"], false],
])("%s", (_, containers, initContainers, pod, same) => {
  expectSame({ containers, initContainers }, pod, same);
});
