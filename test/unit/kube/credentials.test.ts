import { readFileSync, writeFileSync } from "node:fs";
import { jest } from "@jest/globals";
import { connect, type ConnectOptions } from "../../../src/kube/connect.ts";
import { kubeconfigFile, peer, scratchFile } from "./support.ts";

let open: Awaited<ReturnType<typeof peer>>;
beforeAll(async () => {
  open = await peer(({ url, headers }, response) =>
    response.writeHead(url === "/expired" ? 401 : 200, { connection: "close" }).end(JSON.stringify(headers)),
  );
});
afterAll(() => open.close());
afterEach(() => jest.restoreAllMocks());

function clientOf(user: object, options: ConnectOptions = {}) {
  const kubeconfig = kubeconfigFile({ server: open.url, "insecure-skip-tls-verify": true }, user);
  return connect({ kubeconfig, env: { PATH: process.env.PATH }, ...options }).client;
}

const shell = (script: string, more = {}) => ({ exec: { command: "sh", args: ["-c", script], ...more } });
/** Its token is its process id, so each run gives another. */
const counting = (expiry = "") => shell(`echo '{"status": {"token": "'$$'"${expiry}}}'`);
const tokenOf = async (client) => (await client.get("/")).authorization;

function later(ms: number): void {
  jest.spyOn(Date, "now").mockReturnValue(Date.now() + ms);
}

test("a credential with no expiry is kept until the API server refuses it", async () => {
  const client = clientOf(counting());
  const [first, second] = await Promise.all([tokenOf(client), tokenOf(client)]);
  await expect(client.get("/expired")).rejects.toMatchObject({ code: 401 });
  expect([second, await tokenOf(client)]).toEqual([first, first]);
  later(11_000);
  const renewed = await tokenOf(client);
  expect(renewed).not.toBe(first);
  later(86_400_000);
  expect(await tokenOf(client)).toBe(renewed);
});

test("a credential is renewed once it has expired", async () => {
  const client = clientOf(counting(`, "expirationTimestamp": "${new Date(Date.now() + 3_600_000).toISOString()}"`));
  const first = await tokenOf(client);
  expect(await tokenOf(client)).toBe(first);
  later(3_600_000);
  expect(await tokenOf(client)).not.toBe(first);
});

test.each([
  [
    { exec: { command: "absent-plugin", installHint: "See the wiki." } },
    "absent-plugin is not installed. See the wiki.",
  ],
  [shell("echo denied >&2; exit 2"), "sh ended with exit code 2: denied"],
  [
    shell('echo \'{"status": {"token": hunter2\''),
    "sh did not print an ExecCredential with a token or a client certificate",
  ],
  [shell("true", { interactiveMode: "Always" }), "sh must prompt, and there is no terminal"],
])("a failing plugin (%#) is named with its cause", async (user, message) => {
  await expect(clientOf(user).get("/")).rejects.toMatchObject({ message: `the credential plugin ${message}` });
});

test("a static token outranks a plugin, and a token file outranks both", async () => {
  expect(await tokenOf(clientOf({ ...shell("exit 1"), token: "static" }))).toBe("Bearer static");
  expect(await tokenOf(clientOf({ token: "static", tokenFile: scratchFile("file\n") }))).toBe("Bearer file");
});

test("each impersonation flag replaces the kubeconfig's field", async () => {
  const user = { as: "ann", "as-uid": 7, "as-groups": ["a"], "as-user-extra": { "acme.test/scope": ["view"] } };
  expect(await clientOf(user, { impersonate: { groups: ["b", "c"] } }).get("/")).toMatchObject({
    "impersonate-user": "ann",
    "impersonate-uid": "7",
    "impersonate-group": "b, c",
    "impersonate-extra-acme.test%2fscope": "view",
  });
  expect(() => clientOf({}, { impersonate: { user: "ann\r\nx: y" } })).toThrow("control character");
});

test("a field of the wrong type is named, and its value is not", () => {
  expect(() => clientOf({ "as-groups": "hunter2" })).toThrow(/kubeconfig; check users\[0\]\.user\["as-groups"\]$/);
});

test("an expired OIDC token says what to run, and the token that kubectl then writes is picked up", async () => {
  const jwt = (seconds) =>
    `e30.${Buffer.from(JSON.stringify({ exp: Date.now() / 1000 + seconds })).toString("base64url")}.c2ln`;
  const [first, renewed] = [jwt(60), jwt(7200)];
  const config = { "id-token": first, "refresh-token": "once", "client-id": "a", "idp-issuer-url": open.url };
  const kubeconfig = kubeconfigFile(
    { server: open.url, "insecure-skip-tls-verify": true },
    { "auth-provider": { name: "oidc", config } },
  );
  const { client, context } = connect({ kubeconfig });
  expect(await tokenOf(client)).toBe(`Bearer ${first}`);
  later(61_000);
  await expect(tokenOf(client)).rejects.toThrow(
    `has expired; to renew it, run: kubectl --context=${context} auth whoami`,
  );
  writeFileSync(kubeconfig, readFileSync(kubeconfig, "utf8").replace(first, renewed));
  expect(await tokenOf(client)).toBe(`Bearer ${renewed}`);
});

describe("kuberc", () => {
  const HEAD = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n";
  const only = (entry) => `credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [${entry}]`;
  const plugin = shell(`echo '{"status": {"token": "ran"}}'`);
  const under = (text, env = {}, user = plugin) =>
    clientOf(user, { kuberc: scratchFile(HEAD + text), env: { PATH: "/bin", ...env } });

  test.each([
    ["aliases: []"],
    ["credentialPluginPolicy: AllowAll"],
    [only("{name: sh}")],
    [only("{name: absent}, {command: /bin/sh}")],
    ["credentialPluginPolicy: DenyAll", { KUBERC: "off" }],
    ["credentialPluginPolicy: DenyAll", { KUBECTL_KUBERC: "false" }],
  ])("lets the plugin run under %j", async (...[text, env]) => {
    expect(await tokenOf(under(text, env))).toBe("Bearer ran");
  });

  test.each([
    ["credentialPluginPolicy: DenyAll", "credentialPluginPolicy is DenyAll"],
    [only("{name: true}"), "check credentialPluginAllowlist[0].name"],
    [only("{name: cat}"), "add it to credentialPluginAllowlist"],
    [only(""), "add it to credentialPluginAllowlist"],
    ["credentialPluginAllowlist: [{name: cat}]", "must be Allowlist"],
    ["credentialPluginPolicy: denyall", "check credentialPluginPolicy"],
    ["credentialPluginPolicy: [", "is not a valid kuberc"],
  ])("refuses the plugin under %j", (text, message) => {
    expect(() => under(text)).toThrow(message);
  });

  test("KUBERC names another file, and no policy touches a static token", async () => {
    const KUBERC = scratchFile(`${HEAD}credentialPluginPolicy: DenyAll`);
    expect(() => under("", { KUBERC })).toThrow("DenyAll");
    expect(await tokenOf(under("", { KUBERC }, { token: "static" }))).toBe("Bearer static");
  });

  test("the program that was allowed runs, whatever PATH the kubeconfig gives it", async () => {
    const user = { exec: { ...plugin.exec, env: [{ name: "PATH", value: "/nowhere" }] } };
    expect(await tokenOf(under(only("{name: sh}"), {}, user))).toBe("Bearer ran");
  });
});
