import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { callersFrom } from "../../../src/cli/commands/serve-callers.ts";
import { WebhookServer } from "../../../src/server/webhooks.ts";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";
import { pod } from "../../cluster/support/builders.ts";
import { poster, reviewOf } from "../../cluster/support/reviews.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { listen } from "../../sandbox/network.ts";
import { issueClient } from "../../sandbox/webhook-client.ts";
import { DAY, fresh, HOST, recordingLog, resigned } from "../tls/support.ts";

const [ca, otherCa, own] = await Promise.all([issueCa(DAY), issueCa(DAY), fresh()]);
const rotated = await issueServing(own.ca, [HOST], DAY);
const clients = {
  right: await issueClient(ca, "api"),
  misnamed: await issueClient(ca, "someone"),
  foreign: await issueClient(otherCa, "api"),
  none: {},
};

const bundles = { root: ca.cert, intermediate: resigned(ca.cert, otherCa) };

const CASES = [
  ["right", "api", undefined],
  ["misnamed", undefined, undefined],
  ["misnamed", "api", 'is for "someone"'],
  ["foreign", "api", "fails against --client-ca"],
  ["foreign", undefined, "fails against --client-ca"],
  ["none", undefined, "no client certificate"],
];

test.each(Object.keys(bundles).flatMap((bundle) => CASES.map((each) => [bundle, ...each])))(
  "under a %s, certificate %s with --client-name %s, before and after a rotation",
  async (bundle, client, name, refusal) => {
    const reasons = [];
    let judged = 0;
    const webhooks = new WebhookServer({
      judge: () => () => (judged++, { outcome: "admitted" }),
      observe() {},
      timeoutSeconds: 25,
      callers: { ca: bundles[bundle], name },
      log: { ...recordingLog(), warn: (_, { why }) => reasons.push(why) },
    });
    const address = `127.0.0.1:${await listen(webhooks.server, "127.0.0.1")}`;
    // Each answer then closes its connection, so the second request resumes the TLS session.
    webhooks.draining = true;
    try {
      for (const files of [own.files, rotated]) {
        webhooks.present({ cert: files["tls.crt"], key: files["tls.key"] });
        const post = poster(address, { ca: own.ca.cert, servername: HOST, ...clients[client] });
        for (let turn = 0; turn < 2; turn++) expect((await post(reviewOf(pod("a", "a")))).code).toBe(refusal ? 0 : 200);
        post.close();
      }
      expect(judged).toBe(refusal ? 0 : 4);
      if (refusal) await waitFor(() => reasons.length > 0, { timeoutMs: 3000 });
      expect(reasons.slice(0, 1)).toEqual(refusal ? [expect.stringContaining(refusal)] : []);
    } finally {
      webhooks.server.close().closeAllConnections();
    }
  },
);

test("flags that would not check what they say are refused", () => {
  const dir = mkdtempSync(`${tmpdir()}/callers-`);
  try {
    const files = { empty: "", key: ca.key, bundle: `# Ours\n${ca.cert}${otherCa.cert}` };
    for (const [name, text] of Object.entries(files)) writeFileSync(`${dir}/${name}`, text);
    for (const name of ["empty", "key", "absent"])
      expect(() => callersFrom({ clientCa: `${dir}/${name}` })).toThrow("cannot read a PEM certificate");
    expect(() => callersFrom({ clientName: "api" })).toThrow("needs --client-ca");
    expect(() => callersFrom({ clientCa: `${dir}/bundle`, clientName: "" })).toThrow("is empty");
    expect(callersFrom({ clientCa: `${dir}/bundle` })).toEqual({ ca: files.bundle });
    expect(callersFrom({})).toBeUndefined();
  } finally {
    rmSync(dir, { recursive: true });
  }
});
