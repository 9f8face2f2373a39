import { render } from "./support.ts";

// The queries are checked by `npm run test:alerts`.
const on = { enabled: true };
const { find } = render({ monitoring: { serviceMonitor: on, dashboard: on } });

test("none of it is installed by default", () => {
  expect(render().objects.filter(({ kind }) => /ServiceMonitor|PrometheusRule|ConfigMap/.test(kind))).toEqual([]);
});

test("the ServiceMonitor finds the Service's metrics port", () => {
  const [{ spec }, service] = [find("ServiceMonitor"), find("Service")];
  expect(service.metadata.labels).toMatchObject(spec.selector.matchLabels);
  expect(service.spec.ports.find(({ name }) => name === spec.endpoints[0].port).port).toBe(8080);
});

test("the dashboard's panels fill its grid without overlap", () => {
  const { panels } = JSON.parse(find("ConfigMap", "kubeneeds-dashboard").data["kubeneeds.json"]);
  const cells = panels.flatMap(({ gridPos: { x, y, w, h } }) =>
    Array.from({ length: w * h }, (_, cell) => (y + Math.floor(cell / w)) * 24 + x + (cell % w)),
  );
  expect(cells.sort((a, b) => a - b)).toEqual([...Array(24 * 52).keys()]);
});

test("metrics name namespaces only with byNamespace", () => {
  const flags = (values) => render(values).container.args.filter((arg) => arg.startsWith("--namespace-metrics"));
  expect(flags({})).toEqual([]);
  expect(flags({ monitoring: { byNamespace: { enabled: true, limit: 20 } } })).toEqual(["--namespace-metrics=20"]);
});
