import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import { issueCa, issueServing } from "../tls/issue.ts";

// `npm run certs`: files for `serve --tls-dir`.

const YEAR_MS = 365 * 86_400_000;
const HOSTS = ["localhost", "127.0.0.1", "kubeneeds.kubeneeds.svc"];

function addHost(host: string, hosts: string[] = []): string[] {
  if (!z.hostname().or(z.ipv6()).safeParse(host).success)
    throw new InvalidArgumentError("Give a DNS name or an IP address, with no scheme or port.");
  return [...hosts, host];
}

await new Command("npm run certs --")
  .argument("[host...]", `more names or addresses than ${HOSTS.join(", ")}`, addHost)
  .option("--dir <folder>", "where to write", "certs")
  .action(async (more: string[], { dir }: { dir: string }) => {
    const hosts = [...new Set([...HOSTS, ...more])];
    const files = await issueServing(await issueCa(YEAR_MS), hosts, YEAR_MS);
    await mkdir(dir, { recursive: true });
    await writeFile(join(dir, "ca.crt"), files["ca.crt"]);
    await writeFile(join(dir, "tls.crt"), files["tls.crt"]);
    await writeFile(join(dir, "tls.key"), files["tls.key"], { mode: 0o600 });
    console.log(`Wrote ca.crt, tls.crt and tls.key to ${dir}, for ${hosts.join(", ")}.`);
  })
  .parseAsync();
