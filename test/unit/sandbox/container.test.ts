import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expand, render } from "../../sandbox/kubelet/container.ts";
import { SecretVolumes } from "../../sandbox/kubelet/volumes.ts";

const pod = { metadata: { name: "gate-1", namespace: "kubeneeds" } };

test.each([
  ["--host=$(IP):$(IP)", "--host=127.0.0.2:127.0.0.2"],
  ["$(OTHER) $(constructor)", "$(OTHER) $(constructor)"],
  ["$$(IP) $IP", "$(IP) $IP"],
])("%s expands to %s", (text, expanded) => {
  expect(expand(text, { IP: "127.0.0.2" })).toBe(expanded);
});

test("variables see those before them, and arguments see all", () => {
  const container = {
    args: ["--host=$(IP)", "--identity=$(NAME)"],
    resources: { limits: { memory: "1Gi", cpu: "250m" } },
    env: [
      { name: "MB", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1Mi" } } },
      { name: "CORES", valueFrom: { resourceFieldRef: { resource: "limits.cpu", divisor: "0" } } },
      { name: "NODE_OPTIONS", value: "--max-old-space-size=$(MB) $(IP)" },
      { name: "IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      { name: "NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    ],
  };
  expect(render(pod, container, "127.96.128.1")).toEqual({
    args: ["--host=127.96.128.1", "--identity=gate-1"],
    env: {
      MB: "1024",
      CORES: "1",
      NODE_OPTIONS: "--max-old-space-size=1024 $(IP)",
      IP: "127.96.128.1",
      NAME: "gate-1",
    },
  });
});

test.each([{ command: ["sh"] }, { env: [{ name: "A", valueFrom: { secretKeyRef: { key: "a" } } }] }])(
  "what the sandbox cannot render is an error: %j",
  (container) => {
    expect(() => render(pod, container, "127.96.128.1")).toThrow("does not support");
  },
);

test("a Secret volume is a folder that follows its Secret, and paths are pointed at it", async () => {
  const root = mkdtempSync(join(tmpdir(), "kubeneeds-volume-"));
  const secret = { data: { "tls.crt": btoa("first") } };
  const volumes = new SecretVolumes(
    { get: async () => secret },
    { ...pod, spec: { volumes: [{ name: "tls", secret: { secretName: "mine" } }] } },
    { volumeMounts: [{ name: "tls", mountPath: "/etc/tls" }] },
    root,
  );
  expect(volumes.relocate("--dir=/etc/tls")).toBe(`--dir=${root}/etc/tls`);
  expect(volumes.relocate("/etc/tls-other")).toBe("/etc/tls-other");
  for (const content of ["first", "second"]) {
    secret.data["tls.crt"] = btoa(content);
    await volumes.sync();
    expect(readFileSync(volumes.relocate("/etc/tls/tls.crt"), "utf8")).toBe(content);
  }
  rmSync(root, { recursive: true });
});
