import { parseArguments } from "../../../src/needs/arguments.ts";
import { parseNeedList, parseNeeds } from "../../../src/needs/parse.ts";

function texts(text) {
  const { needs, errors } = parseNeeds(text);
  expect(errors).toEqual([]);
  return needs.map((need) => need.text);
}

test("reads every part of a need", () => {
  const text =
    "Pods -n kube-system -l k8s-app=dns --for condition=Ready --min 2 --optional --same-node --priority-class a,b";
  expect(parseNeeds(text).needs).toEqual([
    {
      kind: "object",
      text: text.replace("Pods", "pods"),
      type: "pods",
      namespace: "kube-system",
      selector: [{ key: "k8s-app", operator: "In", values: ["dns"] }],
      tests: [{ kind: "condition", type: "Ready", value: "True", text: "condition=Ready" }],
      min: 2,
      optional: true,
      sameNode: true,
      priorityClasses: ["a", "b"],
    },
  ]);
});

test.each([
  ["apiversion/v1", { kind: "apiversion", group: "", version: "v1" }],
  ["apiversion/metrics.k8s.io/v1beta1 --optional", { group: "metrics.k8s.io", version: "v1beta1", optional: true }],
  ["NeedSets/platform", { kind: "needset", name: "platform", text: "needset/platform" }],
  ["tcp/db.data:5432", { kind: "tcp", host: "db.data", port: 5432 }],
  ["tcp://[::1]:80", { kind: "tcp", host: "::1", text: "tcp/[::1]:80" }],
  ["clusterrole/system:auth-delegator", { name: "system:auth-delegator" }],
  ["apiservice/v1.", { name: "v1." }],
  ["Deployment.v1.Apps/web", { type: "deployment.v1.apps", name: "web" }],
  ["pod/a --for 'jsonpath={.status.message}=all is well, really'", { tests: [{ value: "all is well, really" }] }],
  ["pod/a --for jsonpath=status.podIP", { tests: [{ path: "{.status.podIP}" }] }],
])("%s", (text, expected) => {
  expect(parseNeeds(text)).toMatchObject({ needs: [expected], errors: [] });
});

test.each([
  ["commas", "service/db -n data,job/migrate"],
  ["CRLF and blank lines", "\r\nservice/db -n data\r\n\r\njob/migrate\r\n"],
  ["a byte order mark, tabs and no-break spaces", "\ufeff\tservice/db\u00a0-n\tdata\n job/migrate\u200b"],
  ["comments", "# the database, first\nservice/db -n data # it's shared, too\njob/migrate"],
  ["bullets", "- service/db -n data\n* job/migrate"],
  ["quoted bullets", `- "service/db -n data"\n- 'job/migrate'`],
  ["a JSON list", '[\n "service/db -n data",\n "job/migrate"\n]'],
  ["a JSON list with a trailing comma", '["service/db -n data", "job/migrate",]'],
  ["a YAML flow list", "[service/db -n data, job/migrate]"],
  ["trailing commas", "service/db -n data,\njob/migrate,"],
  ["long flags", "service/db --namespace=data, job/migrate"],
  ["attached values", "service/db -ndata, service/db -n=data, job/migrate"],
  ["flags first", "--namespace data service/db, job/migrate"],
  ["TYPE NAME", "service db -n data, Job migrate"],
  ["smart quotes and dashes", "service/db –n “data”, job/migrate —optional=false"],
  ["a continued line", "service/db \\\n  -n data\njob/migrate"],
  ["a pasted command", "kubectl -n data wait service/db\nkubeneeds wait job/migrate"],
  ["repeats", "service/db -n data -n data, job/migrate, SERVICE/db --namespace data"],
])("%s read like the clean form", (_name, text) => {
  expect(texts(text)).toEqual(["service/db -n data", "job/migrate"]);
});

const READY = `pod/a --for 'jsonpath={.status.conditions[?(@.type=="Ready")].status}=True'`;

test.each([
  ["", []],
  [" \n# nothing\n", []],
  ["[]", []],
  ["pods -l a=b,c=d, job/x", ["pods -l a=b,c=d", "job/x"]],
  ["pods -l a=b,\njob/x", ["pods -l a=b", "job/x"]],
  ["pods -l tier in (web, api),!canary, nodes", ["pods -l 'tier in (web,api),!canary'", "nodes"]],
  ["pods --all --for=condition=ready=TRUE", ["pods --for condition=ready"]],
  ["service/a service/b", ["service/a", "service/b"]],
  ["kubectl wait pod a b -n x", ["pod/a -n x", "pod/b -n x"]],
  ["--for create crd/a job/b", ["crd/a --for create", "job/b --for create"]],
  ["-n x job/a job/b --for create", ["job/a -n x --for create", "job/b -n x --for create"]],
  ["job/a job/b --for create -n x", ["job/a -n x --for create", "job/b -n x --for create"]],
  ["--for=delete pod a b", ["pod/a --for delete", "pod/b --for delete"]],
  ["kubectl rollout status deploy/web", ["deploy/web --for rollout"]],
  [`pod/a --for jsonpath={.status.conditions[?(@.type=="Ready")].status}=True`, [READY]],
  [`pod/a --for=jsonpath='{.status.conditions[?(@.type=="Ready")].status}'=True`, [READY]],
  [`pod/a --for "jsonpath={.status.conditions[?(@.type==\\"Ready\\")].status}=True"`, [READY]],
])("%j", (text, expected) => {
  expect(texts(text)).toEqual(expected);
});

test.each([
  ["service/", "the name after"],
  ["data/service/db", "write service/db -n data"],
  ["service/data/db", "write service/db -n data"],
  ["service/db.data.svc.cluster.local", "write service/db -n data"],
  ["service/db:5432", "write service/db"],
  ["job/Migrate", "lower-case"],
  ["pod/web-*", "choose objects with -l"],
  ["data:db", "is not a type"],
  ["-n data", "no type is named"],
  ["service/db -n", "-n has no value"],
  ["service/db -n --optional", "-n has no value"],
  ["service/db -n a -n b", 'both "a" and "b"'],
  ["service/db --namspace x", "did you mean --namespace?"],
  ["service/db --timeout=60s", "kubeneeds.io/timeout"],
  ["pods -A", "one namespace"],
  ["pods -l ''", "-l has no value"],
  ["pods -l app=a, tier=b", "no space after a comma"],
  ["pods -l app:web", "KEY=VALUE"],
  ["pods -l app=a,app=b", "'app in (A,B)'"],
  ["pods -l 'app=a", "not closed"],
  ["pod/a --for ready", "did you mean condition=ready?"],
  ["pod/a --for craete", "did you mean create?"],
  ["pod/a --for create,job/b", "put a space after the comma"],
  ["pod/a --for delete --for create", "cannot both hold"],
  ["pod/a --for condition=Ready --for condition=ready=false", "cannot both hold"],
  ["pod/a --for jsonpath={.a!=b}", "after the brace"],
  ["pod/a --for jsonpath={.a}!=", "no value after !="],
  ["pod/a --for jsonpath={.a}>=10Gi", "compares plain numbers"],
  ["pod/a --for jsonpath={.a} >= 2", "with no spaces"],
  ["pod/a --for jsonpath={.a}=b --for jsonpath={.a}!=b", "cannot both hold"],
  ["pod/a --for jsonpath={.a}>2 --for jsonpath={.a}<=2", "cannot both hold"],
  ["pod/a --for jsonpath={.a}>2 --for jsonpath={.a}=1", "cannot both hold"],
  ["secret/a --for jsonpath={.data.key}", "the gate does not read a Secret's data"],
  ["secrets.v1 --for jsonpath={..key}", "the gate does not read a Secret's data"],
  ["pod/a --for jsonpath={.a}=", "no value after ="],
  ["pod/a --for jsonpath={..a..b}", "recursive descent"],
  ["pods --min 0", "use --optional"],
  ["pods --min 1.5", "whole number"],
  ["deploy/a --min 2", "--min counts objects"],
  ["pods --min 2 --for delete", "contradicts"],
  ["daemonset/cni --same-node", "write pods -l SELECTOR"],
  ["needset/a -n b", "does not apply"],
  ["apiversion/apps", "apiversion/GROUP/VERSION"],
  ["tcp/db", "tcp/HOST:PORT"],
  ["tcp/db:70000", "between 1 and 65535"],
  ["service/db -n data job/migrate", "use | instead of >"],
  ["service/db job/migrate -n data", "put flags that they share first"],
  ["service/a service/b -n data", "it is unclear"],
  ["service/db job/migrate --for create", "it is unclear"],
  ["--for create job/a --for delete job/b", "it is unclear"],
  ["pods --field-selector status.phase=Running", "in check and wait only"],
  ["kubectl wait --for=create job/a job/b --timeout=60s", "kubeneeds.io/timeout"],
  ["wait for the database", "write each need as TYPE/NAME"],
  ["service/a; service/b", "commas or line breaks"],
  ["service/a\\nservice/b", "not a line break"],
  ["service/{{ .Values.db }}", "not filled in"],
  ["service/db -n $(NAMESPACE)", "not expanded"],
  ['["service/a", "job', "not a JSON list"],
  ['[{"kind": "Service"}]', "not a JSON list"],
  ["service/db\u001b[2J", "control or invisible"],
])("%s is refused with the fix", (text, fix) => {
  expect(parseNeeds(text).errors).toEqual([{ line: 1, message: expect.stringContaining(fix) }]);
});

test.each([".", "..", "a/../../b", "%2e%2e", "a%2fb", "a?watch=1", "a#b", "a=b", "a\\b"])(
  "%s cannot reach an API path",
  (word) => {
    for (const text of [
      `role/${word}`,
      `pods -n ${word}`,
      `needset/${word}`,
      `apiversion/${word}/v1`,
      `apiversion/apps/${word}`,
    ]) {
      expect(parseNeeds(text)).toMatchObject({ needs: [], errors: [{ line: 1 }] });
    }
  },
);

test("needs and errors know their lines, and an error quotes its own", () => {
  expect(parseNeeds("# first\r\nservice/a \\\n -n x\n\njob/\nnodes")).toMatchObject({
    lines: [2, 6],
    errors: [{ line: 5, message: expect.stringMatching(/^"job\/": /) }],
  });
  expect(parseNeedList(["service/a, service/b", "job/"])).toMatchObject({ lines: [1, 1], errors: [{ line: 2 }] });
});

test("limits apply to annotations and lists alike", () => {
  const lines = (length) => Array.from({ length }, (_, index) => `job/j${index}`);
  expect(parseNeedList(lines(64)).needs).toHaveLength(64);
  expect(texts("#".repeat(8192))).toEqual([]);
  for (const parse of [parseNeedList, (list) => parseNeeds(list.join("\n"))]) {
    expect(parse(lines(65))).toMatchObject({
      needs: [],
      errors: [{ message: expect.stringContaining("more than 64") }],
    });
    expect(parse(["#" + "é".repeat(4096)]).errors[0].message).toContain("8193 bytes, and the limit is 8 KiB");
  }
});

test.each([
  [["pod", "a", "b"], ["--for=create"], ["pod/a --for create", "pod/b --for create"]],
  [
    ["job/a", "tcp/localhost:80", "nodes"],
    ["--for=create"],
    ["job/a --for create", "tcp/localhost:80", "nodes --for create"],
  ],
  [["service/a -n x", "nodes --min 3"], [], ["service/a -n x", "nodes --min 3"]],
  [["deploy,svc", "web"], [], ["deploy/web", "svc/web"]],
  [["deploy,svc"], ["--all-namespaces"], ["deploy -A", "svc -A"]],
  [["pods -A --field-selector a.b=c,d!=e, nodes"], [], ["pods -A --field-selector a.b=c,d!=e", "nodes"]],
  [["service/a,", "job/b"], [], ["service/a", "job/b"]],
  [["pod/a"], ["--for=jsonpath='{.status.phase}'=Running"], ["pod/a --for jsonpath={.status.phase}=Running"]],
])("the arguments %j with %j", (args, flags, expected) => {
  expect(parseArguments(args, flags).needs.map((need) => need.text)).toEqual(expected);
});

test.each([
  ["pod/a -A", "-A chooses among objects"],
  ["pod/a --field-selector a=b", "--field-selector chooses among objects"],
  ["pods -A -n x", "-A contradicts -n"],
  ["pods --field-selector Running", "write FIELD=VALUE"],
  ["pods --field-selector a=b --field-selector c=d", "join them with a comma"],
])("check and wait refuse %s", (text, fix) => {
  expect(parseArguments([text], []).errors).toEqual([{ line: 1, message: expect.stringContaining(fix) }]);
});
