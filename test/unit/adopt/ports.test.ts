// A need on a Service stands for a wait only if a probe covers the port that is waited for.
import { planAdoption } from "../../../src/adopt/plan.ts";
import { keptFor, outcome, service, until, waiting, workload } from "./support.ts";

const WAIT = until("nc -z db 80");
const on = (port) => ({ ports: [{ containerPort: port }] });
const probing = (port) => ({ readinessProbe: { tcpSocket: { port } } });
const db = (a, b?) => workload("db", { containers: [{ name: "a", ...a }, ...(b ? [{ name: "b", ...b }] : [])] });
const withSidecar = (more) =>
  workload("db", {
    containers: [{ name: "a", ...probing(81) }],
    initContainers: [{ name: "proxy", restartPolicy: "Always", ...on(80), ...more }],
  });
const testPod = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "test", labels: { app: "db" }, annotations: { "helm.sh/hook": "test" } },
  spec: { containers: [{ name: "wget" }] },
};

test.each([
  ["a port that the Service lacks", { port: 81 }, [db(probing(81))], keptFor("no TCP port 80")],
  ["a UDP port", { port: 80, protocol: "UDP" }, [db(probing(80))], keptFor("no TCP port 80")],
  ["a name that no pod declares", { port: 80, targetPort: "web" }, [db(probing(80))], keptFor('named "web"')],
  ["only an exporter's probe", { port: 80 }, [db({}, { ...on(9121), ...probing(9121) })], keptFor("no readiness")],
  ["another container's probe of the port", { port: 80 }, [db(on(80), probing(80))], "service/db"],
  ["a sidecar with no probe", { port: 80 }, [withSidecar({})], keptFor("write one")],
  ["a sidecar with a probe", { port: 80 }, [withSidecar(probing(80))], "service/db"],
  ["a chart's test pod", { port: 80 }, [db({ ...on(80), ...probing(80) }), testPod], "service/db"],
])("%s", (_name, port, providers, expected) => {
  expect(outcome(WAIT, [service("db", { ports: [port] }), ...providers])).toEqual(expected);
});

test.each([
  ["a targetPort of 0", { port: 80, targetPort: 0 }, db({}), "a"],
  ["an exporter that comes first", { port: 80 }, db({ ...on(9121), ...probing(9121) }, {}), "b"],
])("--add-probes with %s", (_name, port, provider, container) => {
  const objects = [provider, service("db", { ports: [port] }), waiting("web", WAIT)];
  const { workloads } = planAdoption(objects, { addProbes: true });
  expect(workloads.flatMap(({ change }) => change?.probes ?? [])).toEqual([{ container, port: 80 }]);
});
