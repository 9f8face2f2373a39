import fc from "fast-check";
import { configMap, env, init, keptFor, outcome, outcomeOf, SECRET, service, until, workload } from "./support.ts";

const WAIT = until("nc -z db 80");

/** Each waits for service/db and does nothing else. `@` marks places where a command can be put. */
const SCRIPTS = [
  "@ until nc -z db 80; do @ sleep 1; @ done; @",
  "set -euo pipefail; while ! nc -z db 80; do printf .; @ sleep 0.5; done",
  "while true; do @ if nc -z db 80; then @ break; else @ sleep 1; fi; done",
  "while :; do nc -z db 80; s=$?; @ [ $s -eq 0 ] && break; sleep 1; done",
  "for i in {1..60}; do nc -z db 80 && exit 0; @ sleep 1; done; @ exit 1",
  "for i in `seq 1 300`; do if nc -z db 80; then exit; fi; sleep 1; done; @ exit 1",
  "for ((i = 0; i < 30; i++)); do nc -z db 80 && break; @ sleep $((2 ** i)); done",
  "n=0; until nc -z db 80; do n=$((n + 1)); if [ $n -gt 500 ]; then @ exit 1; fi; sleep 1; done",
  "end=$(( $(date +%s) + 60 )); until nc -z db 80; do [ $(date +%s) -lt $end ] || { @ exit 1; }; sleep 5; done",
  "until nc -z db 80; do (( SECONDS > 60 )) && exit 1; let n++; @ sleep 5; done",
  'log() { @ echo "$(date -u +%T) $*" >&2; }; await() { local host=$1 port=${2:-80}; until nc -z "$host" $port; do log no; sleep 1; done; }; await db',
  "try() { nc -z db 80 && return; @ sleep 1; try; }; try",
  'retry() { local n=$1; shift; while ! "$@"; do n=$((n-1)); [ $n -le 0 ] && return 1; @ sleep 1; done; }; retry 5 nc -z db 80',
  'unused() { @ echo never; }; trap "exit 1" TERM; until nc -z db 80; do sleep 1; done',
  "url=postgres://db:5432/app; rest=${url#*//}; host=${rest%%[:/]*}; @ until nc -z $host 5432; do sleep 1; done",
  "IFS=: read -r host port <<< db:80; until nc -z $host $port; do @ sleep 1; done",
  'IFS=, read -ra all <<< db:80,db:81; for a in "${all[@]}"; do until nc -z ${a/:/ }; do @ sleep 1; done; done',
  "for a in $(echo db:80,db:81 | sed 's/,/ /'); do until nc -z $(echo $a | cut -d: -f1) 80; do sleep 1; done; @ done",
  "h=$(echo http://db:80/x | sed 's|^[a-z]*://||' | sed 's|[:/].*||'); until nc -z $h 80; do sleep 1; done; @",
  "[[ db:80 =~ ^([^:]+):(.*)$ ]]; until nc -z ${BASH_REMATCH[1]} ${BASH_REMATCH[2]}; do sleep 1; done; @",
  "timeout 60 sh -c 'until nc -z $0 $1; do @ sleep 1; done' db 80",
  "until (echo > /dev/tcp/db/80) &>/dev/null; do @ sleep 1; done",
  "until timeout 1 bash -c 'cat < /dev/null > /dev/tcp/db/80'; do sleep 1; done; @",
  "until (exec 3<>/dev/tcp/db/80) 2>/dev/null; do sleep 1; done; exec 3>&-; @",
  "while ! </dev/tcp/db/80; do @ sleep 1; done",
  "case $(echo pg) in pg|postgres) @ c='pg_isready -h db';; *) @ c='nc -z db 1';; esac; until $c; do sleep 1; done",
  "if command -v nc >/dev/null; then @ c='nc -z db 80'; else @ c='wget --spider db'; fi; until eval $c; do sleep 1; done",
  'if [ -n "$UNSET" ]; then @ until nc -z $UNSET 80; do sleep 1; done; fi; until nc -z db 80; do sleep 1; done',
  ". /opt/bitnami/scripts/libos.sh; up() { @ echo 'SELECT 1' | postgresql_remote_execute db 5432; }; retry_while up || { error no; @ exit 1; }",
  "( until nc -z db 80; do @ sleep 1; done ) & wait",
  "echo $( @ date); until nslookup db.$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace).svc; do sleep 1; done",
  "echo ${HOME:+$( @ date)}; nc -z db 80",
  "code=000; while [ $code -ne 200 ]; do code=$(curl -so /dev/null -w %{http_code} db || true); @ sleep 1; done",
  "bash <<'END'\nuntil nc -z db 80; do @ sleep 1; done\nEND",
  "fib() { [ $1 -le 1 ] && echo $1 || echo $(($(fib $(($1 - 1))) + $(fib $(($1 - 2))))); }; until nc -z db 80; do @ sleep $(fib $((n += 1))); done",
  "cat <<END\nwaiting $( @ date)\nEND\nuntil nc -z db 80; do sleep 1; done",
];
const PLACE = /(?<=^| )@(?= |$)/;

test.each(SCRIPTS)("%s", (script) => expect(outcome(script.split(PLACE).join(""))).toBe("service/db"));

test("a command with an effect keeps the container, wherever it is put", () => {
  const effect = fc.constantFrom(
    "cp a /data",
    "touch /data/done",
    "./migrate",
    "echo done > /data/flag",
    "date >> log",
    ": > /data/empty",
    "sed -i s/a/b/ /data/conf",
    "echo a | sed -n w/data/a",
    "echo a | tee /data/a",
    "echo a | xargs rm",
    "curl -X DELETE db",
    "curl db/reindex",
    "wget -O /data/a db",
    'psql -h db -c "drop table a"',
    "redis-cli -h db flushall",
    "kubectl label node a b=c",
    "echo shutdown > /dev/tcp/db/80",
    ". /etc/setup.sh",
  );
  const wrapper = fc.constantFrom(
    "%",
    "(%)",
    "{ %; }",
    "x=$(%)",
    "true || %",
    "if false; then %; fi",
    "for x in; do %; done",
    "spare() { %; }",
    "[[ a || $(%) ]]",
    "echo ${x:+$(%)}",
    "% &\nwait",
  );
  fc.assert(
    fc.property(fc.constantFrom(...SCRIPTS), fc.nat(), effect, wrapper, (script, place, command, around) => {
      const pieces = script.split(PLACE);
      const at = 1 + (place % (pieces.length - 1));
      const changed = `${pieces.slice(0, at).join("")} ${around.replace("%", command)}; ${pieces.slice(at).join("")}`;
      const result = outcome(changed);
      expect(result).toEqual(keptFor(""));
      // Otherwise a slip in putting it there would pass for the right answer.
      expect(result).not.toContain("does not parse");
    }),
    { seed: 14, numRuns: 1500 },
  );
});

test.each([
  [
    `q='select 1'; until psql -h db -c "$q"; do [ $((n++)) = 500 ] && q='drop table a'; sleep 1; done`,
    "more than whether",
  ],
  ["echo ready", "waits for nothing"],
  ["sleep 30", "waits for nothing"],
  [`${WAIT}; sleep 20`, "fixed time.*`sleep 20`"],
  [`sleep 20; ${WAIT}`, "fixed time"],
  ["nc -z db 80 || true", "goes on when"],
  ["for i in 1 2; do nc -z db 80; done; true", "goes on when"],
  [until("nc -z db 80 || nc -z other 80"), "goes on when"],
  ["while nc -z db 80; do sleep 1; done", "after a success"],
  ["ok=0; while [ $ok -lt 5 ]; do nc -z db 80 && ok=$((ok+1)); sleep 1; done", "after a success"],
  [`${WAIT}; test -f /shared/ready`, "file or a value"],
  [`${until("[ -f /shared/ready ]")}; ${WAIT}`, "does not end"],
  [`[ -f /data/started ] && exit 0; ${WAIT}`, "file or a value"],
  [`${WAIT} &`, "background"],
  [`${WAIT}; exit 1`, "fails even when"],
  [`${WAIT}; chown -R 1000 /data`, "only a wait: `chown -R 1000 /data`"],
  [`sleep() { rm a; }; ${WAIT}`, "`rm a`"],
  [`trap 'rm a' EXIT; ${WAIT}`, "`rm a`"],
  [`${WAIT}; echo a | awk '{system("rm a")}'`, "filter"],
  ["until nc -z db 80; do sleep 1", "does not parse"],
])("%s stays", (script, words) => expect(outcome(script)).toEqual(keptFor(words)));

test.each([
  ["long", "echo waiting\n".repeat(100_000) + WAIT, "limit of 64 KiB"],
  ["nested quotes", '"$('.repeat(20_000), "substitutions"],
  ["nested blocks", `${"{ ".repeat(5000)}${WAIT}${"; }".repeat(5000)}`, "does not parse|too deeply"],
  ["endless recursion", "f() { f; f; }; f", "too deeply"],
  ["endless launchers", `${"env ".repeat(15_000)}true`, "too long|too deeply"],
  ["doubling text", "a=x; while true; do a=$a$a; done", "too long"],
  ["doubling lists", 'set -- a; while true; do set -- "$@" "$@"; done', "too long"],
  ["nested loops", `${"for i in {1..200}; do ".repeat(5)}:${"; done".repeat(5)}`, "too long"],
  ["many unknowns", `${Array.from({ length: 40 }, (_, at) => `[ -f /${at} ];`).join("")}${WAIT}`, "too much"],
  ["a backtracking pattern", `[[ ${"a".repeat(60)}! =~ ^(a+)+$ ]]`, "too long"],
])("a script that is %s gets an answer", (_, script, words) => expect(outcome(script)).toEqual(keptFor(`(${words})`)));

describe("what the container is given", () => {
  const shell = (script: string, more: object) => ({ command: ["sh", "-c", script], ...more });
  const settings = configMap("settings", { HOST: "db" });
  const HOST = until("nc -z $HOST 80");

  test.each([
    ["env", shell(HOST, { env: env({ NAME: "db", HOST: "$(NAME).$(NS).svc", NS: "x" }) }), keptFor("unclear")],
    [
      "env in order",
      shell(HOST, { env: env({ NS: { fieldRef: { fieldPath: "metadata.namespace" } }, HOST: "db.$(NS).svc" }) }),
      "service/db",
    ],
    [
      "a ConfigMap's key",
      shell(HOST, { env: env({ HOST: { configMapKeyRef: { name: "settings", key: "HOST" } } }) }),
      "service/db",
    ],
    [
      "envFrom",
      shell(until("nc -z $(DB_HOST) 80"), { envFrom: [{ prefix: "DB_", configMapRef: { name: "settings" } }] }),
      "service/db",
    ],
    ["the kubelet's variables", until("nc -z $MY_DB_SERVICE_HOST $MY_DB_SERVICE_PORT"), "service/my-db"],
    ["a default", until("nc -z ${DB_SERVICE_HOST:-postgres} 80"), "service/postgres"],
    ["a Secret", shell(HOST, { env: env({ HOST: SECRET }) }), keptFor("Secret")],
    [
      "a default that a Secret may override",
      shell(until("nc -z ${HOST:-db} 80"), { envFrom: [{ secretRef: { name: "x" } }] }),
      keptFor("Secret"),
    ],
    ["an image's entrypoint", { image: "shop/wait-for-db:1", args: ["sh", "-c", WAIT] }, keptFor("entrypoint")],
    ["a plain image", { image: "docker.io/library/busybox@sha256:1", args: ["sh", "-c", WAIT] }, "service/db"],
    ["a client's image", { image: "ghcr.io/groundnuty/k8s-wait-for:v2", args: ["job", "migrate"] }, "job/migrate"],
    ["a sidecar", shell(WAIT, { restartPolicy: "Always" }), keptFor("sidecar")],
    ["BASH_ENV", shell(WAIT, { env: env({ BASH_ENV: "/setup.sh" }) }), keptFor("BASH_ENV")],
  ])("%s", (_, container, expected) => expect(outcome(container, [settings, service("db")])).toEqual(expected));

  test.each([
    [["/scripts/main.sh"], "service/db"],
    [["sh", "-c", "source /scripts/lib.sh; await db"], "service/db"],
    [["/scripts/wait-for-it.sh", "db:80"], keptFor("`./migrate`")],
    [["/scripts/nc", "-z", "db", "80"], keptFor("not in the input")],
    [["/scripts/main.py"], keptFor("not shell")],
  ])("mounted scripts: %j", (command, expected) => {
    const scripts = configMap("scripts", {
      "main.sh": '#!/bin/bash -e\n. "$(dirname "$0")/lib.sh"\nawait db\n',
      "lib.sh": `await() { ${until("nc -z $1 80")}; }`,
      "wait-for-it.sh": `${WAIT}; ./migrate`,
      "main.py": "#!/usr/bin/env python\n",
    });
    const container = init({ command, volumeMounts: [{ name: "s", mountPath: "/scripts/" }] });
    const web = workload("web", {
      initContainers: [container],
      volumes: [{ name: "s", configMap: { name: "scripts" } }],
    });
    expect(outcomeOf([web, scripts])).toEqual(expected);
  });
});
