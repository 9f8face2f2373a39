/** The logs stay, for reading after a failure. */
export default async function teardown() {
  await globalThis.sandbox?.shutDown();
}
