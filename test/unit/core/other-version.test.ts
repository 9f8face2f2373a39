import { otherVersion } from "../../../src/core/workloads/images.ts";

test.each([
  [["shop/app:1"], ["shop/app:2"], { job: "shop/app:1", pod: "shop/app:2" }],
  [["docker.io/library/app:1"], ["app:2"], { job: "docker.io/library/app:1", pod: "app:2" }],
  [["app@sha256:aa"], ["app@sha256:bb"], { job: "app@sha256:aa", pod: "app@sha256:bb" }],
  [["shop/app:1"], ["mesh/proxy:9", "shop/app:2"], { job: "shop/app:1", pod: "shop/app:2" }],
  [["shop/app:2"], ["shop/app:2"], undefined],
  [["shop/app:2@sha256:aa"], ["shop/app:2"], undefined],
  [["shop/sql:1"], ["shop/app:2"], undefined],
  [["busybox:1.35"], ["shop/app:2", "busybox:1.36"], undefined],
  [["shop/app:2", "mesh/proxy:8"], ["shop/app:2", "mesh/proxy:9"], undefined],
])("a Job that ran %j, and a pod that runs %j", (job, pod, expected) => {
  expect(otherVersion(job, pod)).toEqual(expected);
});
