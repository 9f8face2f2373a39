import { Engine } from "../../src/engine/engine.ts";
import { connect } from "../../src/kube/connect.ts";
import { getOne } from "../../src/kube/list.ts";
import { parseNeeds } from "../../src/needs/parse.ts";
import { apply, crd, eventually, find, list, namespace, ref, remove, sandbox, unique } from "./support/index.ts";

// The 404 for a type that is not served says "the server could not find…", which holds the name `server`.
test.concurrent.each([
  ["alone in its group", []],
  ["beside another type", ["Gizmo"]],
])("a type that is no longer served, %s, does not meet --optional", async (_name, siblings) => {
  const [ns, group] = [await namespace(), `${unique("gone")}.example`];
  const definition = await apply(...siblings.map((kind) => crd(group, kind)), crd(group, "Widget"));
  await list(ref(`${group}/v1`, "Widget", ns));
  const { client } = connect({ kubeconfig: sandbox.kubeconfig });
  const engine = new Engine(client);
  const [need] = parseNeeds(`widgets.${group}/server --optional`).needs;
  const look = () => engine.settle(need, { namespace: ns, trust: "caller" }, Date.now() + 20_000);
  const resource = { group, version: "v1", plural: "widgets", kind: "Widget", namespaced: true };
  try {
    await eventually(async () => expect(await look()).toMatchObject({ state: "ready" }));
    await remove(definition);
    await eventually(async () => expect(await find(definition)).toBeUndefined());
    await eventually(() =>
      expect(getOne(client, { resource, namespace: ns, name: "server" })).rejects.toMatchObject({ code: 404 }),
    );
    // The engine's discovery still lists the type, so it asks for the object.
    expect(engine.types.discovery.served?.serves(group, "widgets")).toBe(true);
    expect(await look()).toMatchObject({ state: "missing", reason: "the type is not served" });
  } finally {
    engine.stop();
    client.close();
  }
});
