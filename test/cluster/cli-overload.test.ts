import { setTimeout as delay } from "node:timers/promises";
import {
  apply,
  deployment,
  isHeld,
  isReady,
  kubeneeds,
  list,
  namespace,
  pod,
  ref,
  unique,
  untilPods,
} from "./support/index.ts";
import { plainFront } from "./support/kubeconfigs.ts";

/** Longer than the gate's own client waits. */
const SLOW_MS = 10_500;
/** The API server compresses an answer of more than 128 KiB. */
const podAnnotations = { padding: "x".repeat(140_000) };

/** Runs a command against an API server that refuses each request once with 429, and is slow with its first lists of pods. */
async function overloaded(args: string, until: Promise<unknown> = Promise.resolve()) {
  const seen = new Map<string, number>();
  const front = await plainFront(async ({ method, url = "" }, response) => {
    const key = `${method} ${url}`;
    seen.set(key, (seen.get(key) ?? 0) + 1);
    // Only discovery sends Retry-After, so that both ways to wait are used and the test stays short.
    if (seen.get(key) === 1) response.writeHead(429, url === "/apis" ? { "retry-after": 1 } : {}).end("busy");
    else if (seen.get(key) === 2 && slow.test(url)) await Promise.all([delay(SLOW_MS), until]);
  });
  // `why` lists pods twice in turn, and one slow list shows enough: the one that its need causes.
  const slow = args.startsWith("why") ? /\/pods\?.*labelSelector/ : /\/pods\?/;
  try {
    const result = await kubeneeds(args, { env: { KUBECONFIG: front.kubeconfig } });
    return { ...result, gzipped: front.answers.some((headers) => headers["content-encoding"] === "gzip") };
  } finally {
    front.close();
  }
}

/** Empty twins of the chart's webhook configurations, so that `disarm` leaves the shared gate alone. */
async function spareWebhooks(): Promise<string> {
  const name = unique("spare");
  for (const kind of ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]) {
    const type = ref("admissionregistration.k8s.io/v1", kind);
    for (const { metadata } of await list(type))
      if (/^(0-)?kubeneeds/.test(metadata.name))
        await apply({ ...type, metadata: { name: metadata.name.replace("kubeneeds", name) } });
  }
  return name;
}

test("check, wait, why, release and disarm outlast 429s and a slow list, and take gzip", async () => {
  const [ns, other, spare] = await Promise.all([namespace(), namespace(), spareWebhooks()]);
  await untilPods(await apply(pod(ns, "db", { podAnnotations })), isReady);
  const held = (home: string) => apply(deployment(home, "web", { needs: "pods -l app=db --min 2", podAnnotations }));
  const [stuck, freed] = await Promise.all([held(ns), held(other)]);
  await Promise.all([untilPods(stuck, isHeld), untilPods(freed, isHeld)]);

  const others = Promise.all([
    overloaded(`check pods -l app=db apiversion/apps/v1 -n ${ns}`),
    overloaded(`wait pods -l app=db -n ${ns} --timeout 60s`),
    overloaded(`why deployment/web -n ${ns}`),
    overloaded(`release --all -n ${other}`),
  ]);
  const disarm = await overloaded(`disarm --name ${spare}`, others);
  const [check, wait, why, release] = await others;

  const coped = { gzipped: true, stderr: "warning: the API server is overloaded (429); trying again\n" };
  expect(check).toMatchObject({ ...coped, code: 0, stdout: expect.stringContaining("1 of 1 ready") });
  expect(wait).toMatchObject({ ...coped, code: 0 });
  expect(why).toMatchObject({ ...coped, code: 1, stdout: expect.stringContaining("too few exist") });
  expect(release).toMatchObject({ ...coped, code: 0, stdout: expect.stringContaining("released 1 of 1") });
  expect(disarm).toMatchObject({ ...coped, code: 0, stdout: expect.stringContaining("none is held") });
  expect(disarm.stdout).not.toContain("trying again");
  await Promise.all([untilPods(stuck, isReady), untilPods(freed, isReady)]);
});
