import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import tls from "node:tls";
import { Command } from "commander";
import { addTlsOptions, certificatesFrom, type TlsFlags } from "../../../src/cli/commands/serve-tls.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { ROOT } from "../../sandbox/names.ts";
import { listen } from "../../sandbox/network.ts";
import { DAY, recordingLog } from "./support.ts";

function parse(...args: string[]) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  addTlsOptions(command);
  return command.parse(args, { from: "user" }).opts<TlsFlags>();
}

test("lifetimes are read as durations", () => {
  expect(parse("--cert-lifetime=1h30m")).toEqual({
    certLifetime: 5_400_000,
    caLifetime: 730 * DAY,
    caOverlap: 300_000,
  });
});

test.each([
  ["--cert-lifetime=90", "Write a number and a unit"],
  ["--ca-overlap=-5m", "from 1s"],
  ["--cert-lifetime=1s", "from 6s"],
  ["--ca-lifetime=9999999d", "to 36500d"],
  ["--ca-lifetime=1d", "--ca-lifetime must be at least --cert-lifetime"],
  ["--tls-dir=certs --tls-secret=mine", "cannot be used with"],
  ["--tls-secret=mine --cert-lifetime=1d", "cannot be used with"],
])("%s is refused", async (args, message) => {
  await expect(async () => certificatesFrom(parse(...args.split(" ")))).rejects.toThrow(message);
});

test("--tls-dir waits for the files of `npm run certs`, and a client accepts them", async () => {
  const folder = mkdtempSync(join(tmpdir(), "kubeneeds-certs-"));
  const log = recordingLog();
  const certificates = (await certificatesFrom(parse("--tls-dir", folder)))({
    log,
    published: () => undefined,
  } as never);
  const server = tls.createServer((socket) => socket.end());
  certificates.onChange(() => server.setSecureContext(certificates.serving()!));
  certificates.start();
  try {
    await eventually(() => expect(log.lines[0]).toMatch(/^cannot read folder .*ENOENT.*tls\.crt/));
    execFileSync("npm", ["run", "certs", "--", "--dir", folder, "gate.example"], { cwd: ROOT });
    expect(statSync(join(folder, "tls.key")).mode & 0o077).toBe(0);
    await waitFor(() => certificates.serving() !== undefined);

    const address = { host: "127.0.0.1", port: await listen(server, "127.0.0.1") };
    const client = tls.connect({ ...address, servername: "gate.example", ca: certificates.caBundle() });
    await once(client, "secureConnect");
    const served = client.getPeerX509Certificate()!.toString();
    client.destroy();
    expect(served).toBe(readFileSync(join(folder, "tls.crt"), "utf8").replaceAll("\r", ""));
  } finally {
    certificates.stop();
    server.close();
    rmSync(folder, { recursive: true });
  }
}, 60_000);
