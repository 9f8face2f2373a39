import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { MAIN, ROOT } from "../../sandbox/names.ts";
import { run } from "../../sandbox/processes.ts";
import { service, until, waiting, workload } from "./support.ts";

const SLOW = 60_000;
const shop = readFileSync(join(ROOT, "examples/adopt/shop.yaml"), "utf8");
const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-adopt-"));
afterAll(() => rmSync(scratch, { recursive: true }));

function folderWith(files: Record<string, string>) {
  const cwd = mkdtempSync(join(scratch, "case-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const adopt = (args: string, input?: string) =>
    run(process.execPath, [MAIN, "adopt", ...args.split(" ")], { env: {}, cwd, input });
  return { cwd, adopt, read: (name: string) => readFileSync(join(cwd, name), "utf8") };
}

test(
  "the plan names each container and says once what changes",
  async () => {
    const { code, stdout } = await folderWith({ "shop.yaml": shop }).adopt("-f shop.yaml");
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /deployment\/orders -n default \(shop.yaml:\d+\)\n {2}remove {2}wait-for-stores, and need service\/postgres, service\/redis\n {2}remove {2}volume scripts/,
    );
    expect(stdout).toContain("4 of 4 init containers can go.");
    expect(stdout.match(/Mode init: .* waits again when its node reboots/g)).toHaveLength(1);
  },
  SLOW,
);

test(
  "the plan offers --add-probes, which adds the probe and removes the wait",
  async () => {
    const db = workload("db", { containers: [{ name: "app", image: "db:1" }] });
    const objects = [service("db"), db, waiting("web", until("nc -z db 80"))];
    const { adopt, read } = folderWith({ "app.yaml": objects.map((each) => stringify(each)).join("---\n") });
    expect((await adopt("-f app.yaml")).stdout).toContain(
      "0 of 1 init container can go.\nWith --add-probes, 1 more can go.",
    );

    const { code, stdout } = await adopt("-f app.yaml --add-probes --write");
    expect(code).toBe(0);
    expect(stdout).toContain("add     a TCP readiness probe on port 80 to app");
    expect(stdout).not.toContain("With --add-probes");
    expect(read("app.yaml")).toMatch(/readinessProbe:\s+tcpSocket:\s+port: 80[^]*name: web[^]*needs: service\/db/);
    expect(read("app.yaml")).not.toContain("initContainers");
  },
  SLOW,
);

test(
  "--suggest prints a --with file, and a second --write changes nothing",
  async () => {
    const { cwd, adopt, read } = folderWith({ "real/shop.yaml": `\ufeff${shop}` });
    symlinkSync("real/shop.yaml", join(cwd, "shop.yaml"));
    chmodSync(join(cwd, "real/shop.yaml"), 0o640);
    const { stdout } = await adopt("-f shop.yaml --suggest");
    expect(stdout).toContain("    - service/redis # env CACHE_HOST of container catalog\n");
    writeFileSync(
      join(cwd, "with.yaml"),
      `${stdout}- {match: deployment/web, needs: [job/seed], remove: [wait-for-orders]}\n`,
    );

    expect((await adopt("-f shop.yaml --with with.yaml --write")).stdout).toContain("Wrote shop.yaml");
    const written = read("shop.yaml");
    expect(written).toMatch(/^\ufeff# A shop/);
    expect(written).not.toContain("initContainers");
    expect(lstatSync(join(cwd, "shop.yaml")).isSymbolicLink()).toBe(true);
    expect(statSync(join(cwd, "shop.yaml")).mode & 0o777).toBe(0o640);
    expect(readdirSync(join(cwd, "real"))).toEqual(["shop.yaml"]);
    expect(await adopt("-f shop.yaml --with with.yaml --write")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("No file changed"),
    });
    expect(read("shop.yaml")).toBe(written);
  },
  SLOW,
);

test.each([
  ["a broken file", { "z.yaml": "a: [" }, "", "z.yaml:1: not valid YAML"],
  [
    "a template",
    { "z.yaml": "{{- if .Values.a }}\na: b\n{{- end }}\n" },
    "",
    "helm template NAME CHART | kubeneeds adopt -f - -o yaml",
  ],
  [
    "a template that is YAML",
    { "Chart.yaml": "name: a", "templates/a.yaml": `${shop}# {{ .Values.a }}\n` },
    "",
    "helm template NAME CHART",
  ],
  ["a wrong --with", { "with.txt": "- match: job/a" }, " --with with.txt", "with.txt:1: job/a matches no workload"],
  ["standard input", {}, " -f -", "--write cannot change standard input"],
])(
  "with %s, nothing is written",
  async (_, files, flags, message) => {
    const { adopt, read } = folderWith({ "shop.yaml": shop, ...files });
    expect(await adopt(`-f . --write${flags}`, "")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
    expect(read("shop.yaml")).toBe(shop);
  },
  SLOW,
);

test(
  "a chart that renders nothing passes through the post-renderer",
  async () => {
    expect(await folderWith({}).adopt("-f - -o yaml", "---\n# Source: a.yaml\n")).toMatchObject({
      code: 0,
      stdout: "",
    });
  },
  SLOW,
);
