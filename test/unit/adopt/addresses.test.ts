// An address that the real client could not use, or a page that may be data, keeps the container.
import { env, keptFor, outcome, until } from "./support.ts";

test.each([
  ["nc -z pg", keptFor("gives no port")],
  ["nc -z pg $UNSET", keptFor("gives no port")],
  ["socat - TCP:pg </dev/null", keptFor("gives no port")],
  ["echo > /dev/tcp/pg/", keptFor("gives no port")],
  ["wait4x tcp pg", keptFor("gives no port")],
  ["dockerize -wait tcp://pg", keptFor("gives no port")],
  ["nc -z pg 0", keptFor("no port number")],
  ["nc -z pg 65536", keptFor("no port number")],
  ["nc -z pg redis", keptFor("no port number")],
  ["pg_isready -h pg -p tcp://10.0.0.1:5432", keptFor("no port number")],
  ["nc -z pg:5432 1", keptFor("two different ports")],
  ["nc -z http://pg 80", keptFor("a URL where")],
  ["echo | telnet pg/app 80 | grep Connected", keptFor("a URL where")],
  ["nc -z pg 5432", "service/pg"],
  ["nc -z pg:5432", "service/pg"],
])("a port: %s", (check, expected) => {
  expect(outcome(until(check))).toEqual(expected);
});

test.each([
  "nc -z {{ .Values.db }} 5432",
  "nc -z db {{.Values.port}}",
  "nc -z $HOST 5432",
  "PGHOST=$HOST pg_isready",
  "curl -f http://{{ db_host }}/health",
  "echo > /dev/tcp/{{ .Values.db }}/5432",
  "kubectl wait job/{{ .Release.Name }}-migrate --for=condition=complete",
])("a template that is not rendered: %s", (check) => {
  const container = { command: ["bash", "-c", until(check)], env: env({ HOST: "{{ .Values.db }}" }) };
  expect(outcome(container)).toEqual(keptFor("render the manifests first"));
});

test("kubectl's own template is not taken for a chart's", () => {
  expect(outcome(until("kubectl get cm flags -o go-template='{{.data}}'"))).toBe("configmap/flags --for create");
});

test.each(["/assets/ready", "/data/v2/_READY", "/exports/started", "/assets/health.txt"])(
  "%s may be a file",
  (path) => {
    expect(outcome(until(`curl -f minio:9000${path}`))).toEqual(keptFor("not known to be only a health check"));
  },
);

test.each(["/ready", "/minio/health/ready", "/debug/ready", "/shop/api/ready", "/shop/healthz", "/health.php"])(
  "%s is a health endpoint",
  (path) => {
    expect(outcome(until(`curl -f minio:9000${path}`))).toBe("service/minio");
  },
);
