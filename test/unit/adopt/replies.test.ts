// What a script does with a reply decides whether a need says the same.
import { keptFor, outcome, until } from "./support.ts";

const get = (object, path) => `kubectl get ${object} -o jsonpath='{${path}}'`;
const IMAGE = get("deploy api", ".spec.template.spec.containers[0].image");
const PHASE = get("pod seed", ".status.phase");
const READY = get("sts db", ".status.readyReplicas");
const [DONE, FAILED] = ["succeeded", "failed"].map((field) => get("job migrate", `.status.${field}`));
const WAIT = "kubectl wait job/migrate --for=condition";

test.each([
  [`${IMAGE} | grep -q v2`, keptFor("particular reply")],
  [`[[ "$(${IMAGE})" == *v2 ]]`, keptFor("particular reply")],
  [`[[ "$(${get("cm flags", ".data.done")})" =~ orders ]]`, keptFor("particular reply")],
  [`${get("cluster db", ".status.phase")} | grep healthy`, keptFor("particular reply")],
  [`${PHASE} | grep -i running`, keptFor("particular reply")],
  [`${PHASE} | grep -E 'Running|Succeeded'`, keptFor("particular reply")],
  [`${PHASE} | grep Running`, "pod/seed --for jsonpath={.status.phase}=Running"],
  [`${get("cm flags", ".data.done")} | grep -x orders`, "configmap/flags --for jsonpath={.data.done}=orders"],
  [`${get("cm flags", ".data.done")} | grep true`, "configmap/flags --for jsonpath={.data.done}=true"],
])("a part of a field is not its value: %s", (check, expected) => {
  expect(outcome(until(check))).toEqual(expected);
});

test.each([
  [`[ "$(${READY})" -ge 3 ]`, "statefulset/db --for 'jsonpath={.status.readyReplicas}>=3'"],
  [`[ "$(${READY})" -gt 1 ]`, "statefulset/db --for 'jsonpath={.status.readyReplicas}>=2'"],
  [`[ "$(${READY})" -lt 3 ]`, keptFor("goes on checking")],
  ["[ $(nslookup db | grep -c Address) -ge 4 ]", keptFor("particular reply")],
  ["[ $(kubectl get pods -l app=db | grep -c Running) -eq 3 ]", keptFor("particular reply")],
])("a count: %s", (check, expected) => {
  expect(outcome(until(check))).toEqual(expected);
});

test.each([
  [`${WAIT}=complete || ${WAIT}=failed`, keptFor("has Failed")],
  [until(`[ "$(${DONE})" = 1 ] || [ "$(${FAILED})" = 1 ]`), keptFor("has Failed")],
  [`while :; do case $(${PHASE}) in Succeeded|Failed) break;; esac; sleep 1; done`, keptFor("has Failed")],
  [`while :; do case $(${PHASE}) in Running|Succeeded) break;; esac; sleep 1; done`, keptFor("has Succeeded")],
  [`until [ "$(${DONE})" = 1 ]; do [ "$(${FAILED})" = 1 ] && exit 1; sleep 1; done`, "job/migrate"],
  [`until ${WAIT}=complete; do ${WAIT}=failed && exit 1; sleep 1; done`, "job/migrate --for condition=complete"],
  [`kubectl wait job/migrate --for=delete; ${WAIT}=complete`, keptFor("both to go and to be there")],
])("more than one state: %s", (script, expected) => {
  expect(outcome(script)).toEqual(expected);
});

test.each([
  until("curl -s db/health | grep -iq ok"),
  until("curl -sI db | grep -qE '200|204'"),
  until("pg_isready -h db | grep -F accepting"),
  until("[ $(curl -s db/health | grep -c UP) -gt 0 ]"),
  until("psql -h db -U postgres -P pager=off -c 'select 1'"),
  until("mysql -h db -nsLNE -e 'use mysql; select 1'"),
  "n=9; until nc -z db 80; do n=$((n - 1)); [ $n = 0 ] && exit 1; usleep 500000; done",
])("a plain wait converts: %s", (script) => {
  expect(outcome(script)).toBe("service/db");
});

test.each([
  [until("mysql -h db -e 'use orders'"), 'MySQL database "orders"'],
  [until("curl -f consul:8500/v1/kv/app/ready"), "not known to be only a health check"],
  [until("nc -z $UNSET 5432"), "names no host"],
  ["until nc -z db 80; do sleep 1", "expected 'done'"],
  ["until nc -z db 80\r\ndo sleep 1\r\ndone\r\n", "its lines end in CR LF"],
])("%j stays", (script, words) => {
  expect(outcome(script)).toEqual(keptFor(words));
});

test.each([
  [until(`[ "$(${get("cm flags", ".data.maintenance")})" = false ]`), "false"],
  [`while [ "$(${get("cm flags", ".data.maintenance")})" != False ]; do sleep 1; done`, "False"],
  [`${get("cm flags", ".data.maintenance")} | grep -q false`, "false"],
  [until(`[ "$(${PHASE})" = Pending ]`), "Pending"],
  [until(`[ "$(${READY})" -eq 0 ]`), "0"],
])("a wait for a value that usually means not ready says so: %s", (script, value) => {
  expect(outcome(script)).toEqual(keptFor(`waits for a field to be "${value}"`));
});
