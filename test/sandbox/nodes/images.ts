import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { debianEnvironment } from "../binaries/debian.ts";
import type { Progress } from "../binaries/download.ts";
import { cacheFolder } from "../binaries/provide.ts";
import { ROOT } from "../names.ts";
import { mustRun } from "../processes.ts";
import { beside } from "./contain.ts";
import type { Layout } from "./layout.ts";
import { imageFolder } from "./registry.ts";

/** Each build of the gate takes about 60 MB of the cache. */
const KEPT_BUILDS = 8;

type Place = Pick<Layout, "scratch" | "tools">;

/** Runs a step of images.sh, with an image store of its own, in namespaces that end with this process. */
async function step({ scratch, tools }: Place, args: string[], signal?: AbortSignal): Promise<void> {
  const store = fs.mkdtempSync(join(scratch, "build-"));
  const { PATH, LD_LIBRARY_PATH } = debianEnvironment(tools.debian);
  const env = {
    npm_config_userconfig: join(homedir(), ".npmrc"),
    ...process.env,
    PATH: `${process.env.PATH}:${PATH}`,
    LD_LIBRARY_PATH,
    HOME: store,
  };
  const alone = ["--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  try {
    // unshare ignores SIGTERM while it waits.
    const options = { env, cwd: ROOT, signal, killSignal: "SIGKILL" };
    await mustRun("setpriv", [...alone, "bash", beside("images.sh"), ...args], options);
  } finally {
    await fs.promises.rm(store, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A digest of the files at and below `paths`. */
function digestOf(seed: string, paths: string[]): string {
  const hash = createHash("sha256").update(seed);
  const add = (path: string): void => {
    if (fs.statSync(ROOT + path).isFile()) hash.update(`${path}\0`).update(fs.readFileSync(ROOT + path));
    else for (const name of fs.readdirSync(ROOT + path).sort()) add(`${path}/${name}`);
  };
  paths.forEach(add);
  return hash.digest("hex").slice(0, 16);
}

/** Puts `pause`, `busybox`, `node` and `kubeneeds` in the registry. A build is reused until one of its inputs changes. */
export async function provideImages(place: Place, { say, signal }: Progress): Promise<void> {
  const cache = join(cacheFolder(process.env), "images");
  const images = join(place.scratch, "images");
  for (const folder of [cache, images]) fs.mkdirSync(folder, { recursive: true });

  async function provide(name: string, what: string, args: string[]): Promise<void> {
    const kept = join(cache, name);
    if (!fs.existsSync(kept)) {
      say(`Building ${what}`);
      const built = fs.mkdtempSync(join(place.scratch, "built-"));
      await step(place, [...args, built], signal);
      // The cache may be on another file system, and other sandboxes must see a build there whole or not at all.
      const partial = `${kept}.partial-${process.pid}`;
      await mustRun("mv", [built, partial]);
      if (!fs.existsSync(kept)) fs.renameSync(partial, kept);
    }
    fs.utimesSync(kept, new Date(), new Date());
    await fs.promises.cp(kept, images, { recursive: true });
  }

  const { debian, node } = place.tools;
  const bases = digestOf(node, ["test/image/base.sh", "test/sandbox/nodes/images.sh"]);
  await provide(`bases-${bases}`, "the base images", ["bases", debian, node]);
  const context = fs.readFileSync(`${ROOT}.dockerignore`, "utf8").match(/(?<=^!).*/gm) ?? [];
  const gate = digestOf(bases, ["Dockerfile", ...context]);
  const build = ["build", images, `${ROOT}Dockerfile`, ROOT, "kubeneeds"];
  await provide(`gate-${gate}`, "the gate's image from the Dockerfile", build);

  const builds = fs.readdirSync(cache).map((name) => join(cache, name));
  builds.sort((a, b) => fs.statSync(b).mtimeMs - fs.statSync(a).mtimeMs);
  for (const old of builds.slice(KEPT_BUILDS)) fs.rmSync(old, { recursive: true, force: true });
}

export interface ImageSource {
  /** The build's context. */
  folder?: string;
  /**
   * The text of a Dockerfile, which may start `FROM node` or `FROM busybox`. It gets `BASE_IMAGE=node` as an argument.
   * The default is the folder's own Dockerfile, or else one that copies the folder to /app on `node`.
   */
  dockerfile?: string;
}

/** Builds an image, which the nodes can then pull under `name` with any tag. It replaces an image of that name. */
export async function addImage(place: Place, name: string, { folder, dockerfile }: ImageSource): Promise<void> {
  const work = fs.mkdtempSync(join(place.scratch, "built-"));
  let file = join(folder ?? work, "Dockerfile");
  if (dockerfile || !fs.existsSync(file)) {
    file = join(work, "Dockerfile");
    fs.writeFileSync(file, dockerfile ?? "FROM node\nCOPY . /app\nWORKDIR /app\n");
  }
  await step(place, ["build", join(place.scratch, "images"), file, folder ?? work, "image", work]);
  const target = imageFolder(place.scratch, name);
  fs.rmSync(target, { recursive: true, force: true });
  fs.renameSync(join(work, "image"), target);
}
