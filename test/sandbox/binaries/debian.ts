import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { mustRun } from "../processes.ts";
import type { Progress } from "./download.ts";

const PACKAGES = [
  ...["containerd", "runc", "containernetworking-plugins", "iptables", "iproute2"],
  ...["buildah", "busybox-static", "tini"],
];

/**
 * Unpacks Debian's container tools, and the libraries that this machine lacks for them, into `prefix`. Installing them
 * instead would start a containerd on the host.
 */
export async function unpackDebianTools(prefix: string, { say, signal }: Progress): Promise<void> {
  if (existsSync(prefix)) return;
  if (!existsSync("/usr/bin/apt-get")) throw new Error("real nodes need apt-get, to fetch containerd and runc");
  say(`Unpacking ${PACKAGES.join(", ")} into ${prefix}`);
  mkdirSync(dirname(prefix), { recursive: true });
  const scratch = mkdtempSync(`${prefix}.partial-`);
  try {
    const [lists, archives, root] = ["lists", "archives", "root"].map((name) => join(scratch, name));
    for (const folder of [lists, archives]) mkdirSync(join(folder, "partial"), { recursive: true });
    const settings = [
      `Dir::State::lists=${lists}`,
      `Dir::Cache=${scratch}`,
      "Debug::NoLocking=1",
      "APT::Sandbox::User=root",
    ].flatMap((setting) => ["-o", setting]);
    const apt = (...args: string[]) => mustRun("apt-get", ["-qq", ...settings, ...args], { signal });
    await apt("update");
    await apt("install", "--download-only", "--reinstall", "--no-install-recommends", ...PACKAGES);
    for (const file of readdirSync(archives).filter((name) => name.endsWith(".deb"))) {
      await mustRun("dpkg-deb", ["-x", join(archives, file), root], { signal });
    }
    // An installation makes these links with update-alternatives.
    for (const name of ["iptables", "ip6tables"].flatMap((name) => [name, `${name}-save`, `${name}-restore`])) {
      symlinkSync("xtables-nft-multi", join(root, "usr/sbin", name));
    }
    // Another sandbox may have finished first.
    if (!existsSync(prefix)) renameSync(root, prefix);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The variables under which the programs in `prefix` are found, and find their libraries. */
export function debianEnvironment(prefix: string) {
  const libraries = `lib/${process.arch === "x64" ? "x86_64" : "aarch64"}-linux-gnu`;
  const programs = ["usr/sbin", "usr/bin", "sbin", "bin"];
  return {
    PATH: [prefix, "/"].flatMap((root) => programs.map((folder) => join(root, folder))).join(":"),
    LD_LIBRARY_PATH: [join(prefix, "usr", libraries), join(prefix, libraries)].join(":"),
    XTABLES_LIBDIR: join(prefix, "usr", libraries, "xtables"),
  };
}
