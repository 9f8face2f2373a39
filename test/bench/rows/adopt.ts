// The time of `kubeneeds adopt`, against that of `kubeneeds lint` on the same input. It needs no cluster.
import { median, type Result, times } from "../fixture.ts";
import { repeat, run } from "./lint.ts";

const SIZES = [20, 2000];
const ROUNDS = 3;

const SCRIPTS: ((host: string) => string)[] = [
  (host) => `until nc -z ${host} 8080; do echo waiting; sleep 2; done`,
  (host) => `until curl -sf http://${host}:8080/healthz; do sleep 2; done`,
  (host) => `until nslookup ${host}.default.svc.cluster.local; do sleep 2; done`,
  (host) => `for try in $(seq 30); do pg_isready -h ${host} && exit 0; sleep 2; done; exit 1`,
  (host) => `kubectl rollout status deployment/${host} --timeout=5m`,
];

/** Each workload but the first waits for an earlier one, and no two have the same script. One in ten has no probe. */
const workload = (index: number): string => `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: w${index}
spec:
  selector:
    matchLabels:
      app: w${index}
  template:
    metadata:
      labels:
        app: w${index}
    spec:
      initContainers:
        - name: wait
          image: tools:1
          command:
            - sh
            - -c
            - ${SCRIPTS[index % SCRIPTS.length](index > 0 ? `w${index - 1}` : "database")}
      containers:
        - name: app
          image: app:1
          ${index % 10 === 0 ? "" : "readinessProbe: {tcpSocket: {port: 8080}}"}
---
apiVersion: v1
kind: Service
metadata:
  name: w${index}
spec:
  selector:
    app: w${index}
  ports:
    - port: 8080
---
apiVersion: zoo.example/v1
kind: Duck
metadata:
  name: d${index}
`;

/** Its backend is the last workload, and so needs all the others. */
const webhook = (count: number): string => `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: zoo
webhooks:
  - name: check.zoo.example
    clientConfig: {service: {name: w${count - 1}, namespace: default}}
    rules: [{operations: [CREATE], apiGroups: [zoo.example], apiVersions: [v1], resources: [ducks]}]
`;

export function adoptAgainstLint(): Result[] {
  return SIZES.flatMap(againstLint);
}

function againstLint(count: number): Result[] {
  const input = repeat(count, workload) + webhook(count);
  const commands = [
    { command: ["lint", "--ignore", "webhook"], output: "no findings" },
    { command: ["adopt"], output: `of ${count} init containers can go` },
    { command: ["adopt", "--add-probes"], output: `${count} of ${count} init containers can go` },
    { command: ["adopt", "--webhooks"], output: `${count} objects will wait` },
    { command: ["adopt", "-o", "yaml"], output: `kubeneeds.io/needs: deployment/w${count - 2} --for rollout` },
  ];
  const rounds = Array.from({ length: ROUNDS }, () =>
    commands.map(({ command, output }) => run(input, { status: 0, output }, command).seconds),
  );
  const [lint, ...others] = commands.map((_, column) => median(rounds.map((round) => round[column])));
  return others.map((seconds, index) => ({
    measure: `${commands[index + 1].command.join(" ")}, ${count} workloads that each wait`,
    seen: `${seconds.toFixed(2)} s, against ${lint.toFixed(2)} s for lint: ${times(seconds / lint)}`,
    target: "at most 3x",
    met: seconds <= 3 * lint,
  }));
}
