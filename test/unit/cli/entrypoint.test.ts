import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname, networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { renderConfig } from "../../../src/cli/entrypoint/local.ts";
import { describeDependency, readSettings } from "../../../src/manifests/entrypoint-settings.ts";

const read = (env) => readSettings({ NAMESPACE: "home", POD_NAME: "me", ...env });

test.each([
  [{ DEPENDENCY_SERVICE: "db, infra:queue,," }, ["service/db -n home", "service/queue -n infra"]],
  [{ DEPENDENCY_JOBS: "a", NAMESPACE: "" }, ["job/a -n default"]],
  [
    { DEPENDENCY_JOBS: "a", DEPENDENCY_JOBS_JSON: '[{"name":"b"},{"namespace":"x","labels":{"v":2}}]' },
    ["job/b -n home", "jobs -n x -l v=2"],
  ],
  [{ DEPENDENCY_POD_JSON: '[{"labels":{"a":"b"},"requireSameNode":true}]' }, ["pods -n home -l a=b --same-node"]],
  [
    { DEPENDENCY_DAEMONSET: "net:agent", DEPENDENCY_CONTAINER: "proxy" },
    ["daemonset/agent -n net --same-node", "container proxy"],
  ],
  [
    { DEPENDENCY_SOCKET: "/run/a.sock", DEPENDENCY_CONFIG: "/etc/a.conf" },
    ["socket /run/a.sock", "config /etc/a.conf"],
  ],
  [
    { DEPENDENCY_CUSTOM_RESOURCE: '[{"apiVersion":"a.io/v1","kind":"Bucket","name":"b","extra":1}]' },
    ["bucket/b -n home"],
  ],
  [
    {
      DEPENDENCY_SERVICE: "",
      DEPENDENCY_POD_JSON: " ",
      DEPENDENCY_JOBS_JSON: "null",
      DEPENDENCY_CUSTOM_RESOURCE: "[]",
    },
    [],
  ],
])("%j", (env, expected) => {
  expect(read(env).dependencies.map(describeDependency)).toEqual(expected);
});

test.each([
  [{ DEPENDENCY_POD_JSON: "[{labels}]" }, "DEPENDENCY_POD_JSON is not valid JSON"],
  [{ DEPENDENCY_POD_JSON: '[{"label":{"a":"b"}}]' }, "DEPENDENCY_POD_JSON[0].labels"],
  [{ DEPENDENCY_POD_JSON: '[{"labels":{"a":"b,c"}}]' }, "not a label value"],
  [{ DEPENDENCY_JOBS_JSON: '{"name":"a"}' }, "DEPENDENCY_JOBS_JSON: "],
  [{ DEPENDENCY_JOBS_JSON: "[{}]" }, "either a name or labels"],
  [{ DEPENDENCY_JOBS_JSON: '[{"name":"a","labels":{"a":"b"}}]' }, "either a name or labels"],
  [{ DEPENDENCY_CUSTOM_RESOURCE: '[{"apiVersion":"../v1","kind":"A","name":"b"}]' }, "[0].apiVersion"],
  [{ DEPENDENCY_SERVICE: "a:b:c" }, 'DEPENDENCY_SERVICE: "a:b:c"'],
  [{ DEPENDENCY_DAEMONSET: "agent", POD_NAME: "" }, "POD_NAME must be"],
])("%j is refused", (env, message) => {
  expect(() => read(env)).toThrow(message);
});

test("splits COMMAND on spaces, and warns of a misspelt variable", () => {
  expect(read({ COMMAND: " echo  done", DEPENDENCY_SERVICES: "db" })).toMatchObject({
    command: ["echo", "done"],
    warnings: [expect.stringContaining("did you mean DEPENDENCY_SERVICE?")],
  });
});

test("renders a config once its template is mounted, and refuses what it cannot fill in", async () => {
  const root = mkdtempSync(join(tmpdir(), "kubeneeds-config-"));
  const [loopback] = Object.entries(networkInterfaces()).find(([, all]) =>
    all.some(({ address }) => address === "127.0.0.1"),
  );
  const render = () => renderConfig(join(root, "etc/app/a.conf"), loopback, root);
  try {
    expect(await render()).toMatchObject({ state: "missing" });
    mkdirSync(join(root, "a.conf"));
    writeFileSync(join(root, "a.conf/a.conf"), "{{ .IP }} {ip, {{{.IP_ERLANG}}}} @ {{- .HOSTNAME }}\n");
    expect(await render()).toMatchObject({ state: "ready" });
    expect(readFileSync(join(root, "etc/app/a.conf"), "utf8")).toBe(`127.0.0.1 {ip, {127,0,0,1}} @${hostname()}\n`);
    writeFileSync(join(root, "a.conf/a.conf"), "{{ .PORT }}");
    await expect(render()).rejects.toThrow("only .IP, .IP_ERLANG and .HOSTNAME");
  } finally {
    rmSync(root, { recursive: true });
  }
});
