// The time of `kubeneeds adopt`, against that of `kubeneeds lint` on the same input. It needs no cluster.
import { median, type Result, times } from "../fixture.ts";
import { repeat, run } from "./lint.ts";

const WORKLOADS = 5000;
const ROUNDS = 3;

const SCRIPTS: ((host: string) => string)[] = [
  (host) => `until nc -z ${host} 8080; do echo waiting; sleep 2; done`,
  (host) => `until curl -sf http://${host}:8080/healthz; do sleep 2; done`,
  (host) => `until nslookup ${host}.default.svc.cluster.local; do sleep 2; done`,
  (host) => `for try in $(seq 30); do pg_isready -h ${host} && exit 0; sleep 2; done; exit 1`,
  (host) => `kubectl rollout status deployment/${host} --timeout=5m`,
];

/** Each workload but the first waits for an earlier one, and no two have the same script. */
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
          readinessProbe:
            tcpSocket:
              port: 8080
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
`;

export function adoptAgainstLint(): Result[] {
  const input = repeat(WORKLOADS, workload);
  const commands = [
    { command: ["lint"], output: "no findings" },
    { command: ["adopt"], output: `${WORKLOADS} of ${WORKLOADS} init containers can go` },
    { command: ["adopt", "-o", "yaml"], output: `kubeneeds.io/needs: deployment/w${WORKLOADS - 2} --for rollout` },
  ];
  const rounds = Array.from({ length: ROUNDS }, () =>
    commands.map(({ command, output }) => run(input, { status: 0, output }, command).seconds),
  );
  const [lint, ...others] = commands.map((_, column) => median(rounds.map((round) => round[column])));
  return others.map((seconds, index) => ({
    measure: `${commands[index + 1].command.join(" ")}, ${WORKLOADS} workloads that each wait`,
    seen: `${seconds.toFixed(1)} s, against ${lint.toFixed(1)} s for lint: ${times(seconds / lint)}`,
    target: "at most 3x",
    met: seconds <= 3 * lint,
  }));
}
