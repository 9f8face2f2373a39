// One round of the TLS Secret's upkeep, on the real API server, at moments that a running gate cannot be stopped at.
import { connect } from "../../src/kube/connect.ts";
import { selfManaged } from "../../src/tls/self-managed.ts";
import { SILENT } from "../../src/util/log.ts";
import { create, find, namespace, ref, remove, sandbox } from "./support/index.ts";

const DAY = 86_400_000;
const { client } = connect({ kubeconfig: sandbox.kubeconfig });
const running = new AbortController().signal;

afterAll(() => client.close());

async function setUp() {
  const location = { client, log: SILENT, namespace: await namespace(), secretName: "tls" };
  const upkeep = selfManaged(location, "gate", { host: "gate.test.svc", lifetimeMs: DAY, caLifetimeMs: 3 * DAY });
  return { upkeep, secret: ref("v1", "Secret", location.namespace, "tls") };
}

test("a replica that stops while it makes keys writes no Secret", async () => {
  const { upkeep, secret } = await setUp();
  const stopping = new AbortController();
  const round = upkeep(undefined, stopping.signal);
  stopping.abort();
  await round;
  expect(await find(secret)).toBeUndefined();
  await upkeep(undefined, running);
  expect(await find(secret)).toMatchObject({ type: "kubernetes.io/tls" });
});

test("a replica deletes the immutable Secret that it read, and not one that another replica has made since", async () => {
  const { upkeep, secret } = await setUp();
  const read = await create({ ...secret, immutable: true });
  await remove(secret);
  const newer = await create({ ...secret, immutable: true });
  await upkeep(read, running);
  expect(await find(secret)).toMatchObject({ metadata: { uid: newer.metadata.uid } });
  await upkeep(newer, running);
  expect(await find(secret)).toBeUndefined();
});
