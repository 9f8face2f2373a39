import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { provideBinaries } from "../../sandbox/binaries/provide.ts";
import { toolsFor } from "../../sandbox/binaries/tools.ts";
import { parseVersions } from "../../sandbox/binaries/versions.ts";
import { listen } from "../../sandbox/network.ts";

const KUBERNETES = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];
const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const script = (name) => `#!/bin/sh\necho ${name}\n`;

let dir, server, files, requests, said, tools;
const provide = (env = {}) =>
  provideBinaries({ XDG_CACHE_HOME: dir, ...env }, { say: (line) => said.push(line) }, tools);

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
}

function archive(member, name) {
  put(join(dir, "packed", member), script(name));
  return execFileSync("tar", ["-czf", "-", "-C", join(dir, "packed"), member]);
}

/** The four projects' layouts, and their three styles of checksum file. */
function releases() {
  const etcd = archive("etcd-v3.5.21-linux-amd64/etcd", "etcd");
  const helm = archive("linux-amd64/helm", "helm");
  const node = archive("node-v24.16.0-linux-x64/bin/node", "node");
  const other = `${sha256("other")}  for-another-platform.zip\n`;
  return new Map([
    ...KUBERNETES.flatMap((name) => [
      [`/v1.34.3/bin/linux/amd64/${name}`, script(name)],
      [`/v1.34.3/bin/linux/amd64/${name}.sha256`, sha256(script(name))],
    ]),
    ["/v3.5.21/etcd-v3.5.21-linux-amd64.tar.gz", etcd],
    ["/v3.5.21/SHA256SUMS", `${other}${sha256(etcd)}  etcd-v3.5.21-linux-amd64.tar.gz\n`],
    ["/helm-v4.2.0-linux-amd64.tar.gz", helm],
    ["/helm-v4.2.0-linux-amd64.tar.gz.sha256sum", `${sha256(helm)}  helm-v4.2.0-linux-amd64.tar.gz\n`],
    ["/v24.16.0/node-v24.16.0-linux-x64.tar.gz", node],
    ["/v24.16.0/SHASUMS256.txt", `${other}${sha256(node)}  node-v24.16.0-linux-x64.tar.gz\n`],
  ]);
}

beforeEach(async () => {
  dir = mkdtempSync(join(tmpdir(), "kubeneeds-binaries-"));
  [files, requests, said] = [releases(), [], []];
  server = http.createServer((request, response) => {
    requests.push(request.url);
    const file = files.get(request.url);
    if (typeof file === "function") return file(response);
    response.statusCode = file ? 200 : 404;
    response.end(file);
  });
  const site = `http://127.0.0.1:${await listen(server, "127.0.0.1")}`;
  tools = toolsFor(parseVersions("node=24"), { kubernetes: site, etcd: site, helm: site, node: site }, "x64");
});

afterEach(() => {
  server.close().closeAllConnections();
  rmSync(dir, { recursive: true });
});

describe("official releases", () => {
  test("are downloaded with progress, unpacked, runnable and cached", async () => {
    const binaries = await provide();
    for (const name of [...KUBERNETES, "etcd", "helm", "node"]) {
      expect(execFileSync(binaries[name], { encoding: "utf8" })).toBe(`${name}\n`);
    }
    expect(said).toContain("  kubectl: 0.0 MB (100%)");
    requests = [];
    expect(await provide()).toEqual(binaries);
    expect(requests).toEqual([]);
  });

  const helm = "/helm-v4.2.0-linux-amd64.tar.gz";
  const cutShort = (response) =>
    response.writeHead(200, { "content-length": 999 }).write("a", () => response.destroy());
  test.each([
    ["a changed file", helm, "changed", /has SHA-256 \w{64}, but \w{64} is published/],
    ["a missing file", helm, undefined, /answered 404.*KUBENEEDS_BINARIES/],
    ["a broken connection", helm, cutShort, /broke off/],
    ["another file's checksum", `${helm}.sha256sum`, `${sha256("x")}  other.tar.gz`, /has no checksum for helm-v4/],
  ])("%s leaves nothing in the cache, and the next try works", async (_name, path, served, message) => {
    const good = files.get(path);
    files.set(path, served);
    await expect(provide()).rejects.toThrow(message);
    const cached = readdirSync(join(dir, "kubeneeds"), { recursive: true });
    expect(cached.filter((file) => file.includes("helm-4.2.0/"))).toEqual([]);
    files.set(path, good);
    expect(readFileSync((await provide()).helm, "utf8")).toBe(script("helm"));
  });
});

describe("conda", () => {
  function installConda(name, body) {
    put(join(dir, "path", name), `#!/bin/sh\nPATH=/usr/bin:/bin\necho "$@" >> ${dir}/calls\n${body}\n`);
    return { PATH: join(dir, "path") };
  }
  const creates = `mkdir -p "$4/bin" && cd "$4/bin" && touch ${KUBERNETES.join(" ")} etcd helm node`;
  const calls = () => readFileSync(join(dir, "calls"), "utf8").trim().split("\n");

  test.each(["micromamba", "mamba", "conda"])("%s is preferred to a download, and asked once", async (name) => {
    const env = installConda(name, creates);
    await provide(env);
    expect((await provide(env)).helm).toBe(join(dir, "kubeneeds/conda/helm-4.2.0/bin/helm"));
    expect(calls().map((call) => call.split("--override-channels -c conda-forge ")[1])).toEqual([
      "kubernetes-server=1.34.3 kubernetes-client=1.34.3",
      "etcd=3.4.16",
      "kubernetes-helm=4.2.0",
      "nodejs=24.16.0",
    ]);
    expect(requests).toEqual([]);
  });

  test("a failed install is not taken for a cached one", async () => {
    const env = installConda("conda", `${creates}; exit 1`);
    await expect(provide(env)).rejects.toThrow("could not install kubernetes-server=1.34.3");
    await expect(provide(env)).rejects.toThrow("could not install kubernetes-server=1.34.3");
  });
});

test("a named folder is the only source, and what it lacks is named", async () => {
  const env = { KUBENEEDS_BINARIES: "mine", INIT_CWD: dir };
  for (const name of [...KUBERNETES, "etcd", "node"]) put(join(dir, "mine", name), script(name));
  await expect(provide(env)).rejects.toThrow(`${dir}/mine lacks helm`);
  put(join(dir, "mine", "helm"), script("helm"));
  expect((await provide(env)).etcd).toBe(join(dir, "mine", "etcd"));
  expect(requests).toEqual([]);
});

test.each([
  [undefined, { kubernetes: "1.34.3", helm: "4.2.0" }],
  ["kubernetes=1.30,helm=3,node=24", { kubernetes: "1.30.3", helm: "3.19.0", node: "24.16.0" }],
  [" Helm=v3, kubernetes=1.33.1 ", { kubernetes: "1.33.1", helm: "3.19.0" }],
])("versions %j", (setting, versions) => {
  expect(parseVersions(setting)).toEqual(versions);
});

test.each([
  ["1.30", 'cannot read "1.30"'],
  ["k8s=1.30", 'cannot read "k8s=1.30"'],
  ["helm=../2", "helm takes 3, 4 or a full X.Y.Z"],
])("versions %j are refused", (setting, message) => {
  expect(() => parseVersions(setting)).toThrow(message);
});
