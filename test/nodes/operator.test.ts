// Installs examples/operator as docs/guides/operators.md does. KUBENEEDS_INSTALLS=10 repeats each install ten times.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { helmOf, POST_RENDERER } from "../cluster/support/helm.ts";
import { kubectl, kubeneeds, list, ref, RELEASE, ROOT, unique } from "./support/index.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-operator-"));
afterAll(() => rmSync(scratch, { recursive: true }));

/** A copy under a name of its own, so that several can be installed at once. */
function copyOfExample(namespace?: string) {
  const name = unique("greeter");
  const [chart, ns] = [join(scratch, name), namespace ?? name];
  cpSync(join(ROOT, "examples/operator"), chart, { recursive: true });
  for (const path of readdirSync(chart, { recursive: true }).filter((each) => each.endsWith(".yaml"))) {
    const file = join(chart, path);
    const text = readFileSync(file, "utf8").replaceAll("greeter", name);
    writeFileSync(file, text.replaceAll(`namespace: ${name}`, `namespace: ${ns}`));
  }
  return { name, ns, chart, manifests: join(chart, "manifests") };
}

async function succeeding(running) {
  const { code, stdout, stderr } = await running;
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

const withHelm =
  (major) =>
  async ({ ns, name, chart }) => {
    const helm = await helmOf(major, scratch);
    const adopting = [...POST_RENDERER[major], "--post-renderer-args=--webhooks"];
    await helm("install", name, chart, `--namespace=${ns}`, "--create-namespace", ...adopting);
  };

const INSTALLS = {
  "Helm 3": withHelm(3),
  "Helm 4": withHelm(4),
  async kubectl({ manifests }) {
    await succeeding(kubeneeds(["ensure-crd", "-f", manifests]));
    const input = await succeeding(kubeneeds(["adopt", "--webhooks", "-f", manifests, "-o", "yaml"]));
    await succeeding(kubectl("apply -f -", { input }));
  },
};
const tools = Object.keys(INSTALLS);
const turns = Array.from({ length: Number(process.env.KUBENEEDS_INSTALLS ?? 1) }, (_, index) => index + 1);
const remove = ({ manifests }) => kubectl(["delete", "--ignore-not-found", "--wait=false", "-f", manifests]);

test.concurrent.each(turns.flatMap((turn) => tools.map((tool) => [tool, turn])))(
  "%s installs an operator and its resources at the first try (%i)",
  async (tool) => {
    const example = copyOfExample();
    try {
      await INSTALLS[tool](example);
      const greetings = await list(ref(`${example.name}.example.com/v1`, "Greeting", example.ns));
      const wanted = ["east", "north", "south", "west", "world"].map((to) => `Hello, ${to}`);
      expect(greetings.map(({ spec }) => spec.text)).toEqual(wanted);
    } finally {
      await remove(example);
    }
  },
);

test.concurrent.each(tools)("%s fails in a namespace for which the gate is never called", async (tool) => {
  const example = copyOfExample(RELEASE);
  try {
    await expect(INSTALLS[tool](example)).rejects.toThrow(/failed calling webhook \W+\w+\.greeter/);
  } finally {
    await remove(example);
  }
});
