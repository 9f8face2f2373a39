import { render } from "./support.ts";

const defaults = render();
const entriesOf = ({ objects }) => objects.flatMap(({ webhooks = [] }) => webhooks);
const configurationsOf = ({ objects }) => objects.filter(({ kind }) => kind.endsWith("WebhookConfiguration"));
const conditions = entriesOf(defaults).flatMap(({ matchConditions = [] }) => matchConditions);

test("the entries keep their names, which are in denials and audit keys", () => {
  expect(
    entriesOf(defaults).map(({ name, failurePolicy }) => `${name.replace(".kubeneeds.io", "")} ${failurePolicy}`),
  ).toEqual([
    ...["mark.workloads Fail", "warn.workloads Ignore", "mark.cronjobs Fail", "warn.cronjobs Ignore"],
    ...["mark.jobs Fail", "suspend.jobs Ignore", "hold.pods Fail", "hold.controllers-pods Ignore"],
    ...["suspended.jobs Ignore", "keep.replicasets Ignore", "caller Ignore"],
    "delay.labelled Ignore",
    ...[
      "workloads Fail",
      "cronjobs Fail",
      "pods Fail",
      "warn.pods Ignore",
      "keep.rollouts Ignore",
      "labelled Fail",
      "configuration Fail",
    ],
  ]);
});

test("the conditions are short enough to review", () => {
  const lengths = conditions.map(({ expression }) => expression.length);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(2000);
});

test("allowPodCallers drops the check and its entry", () => {
  const open = render({ allowPodCallers: true });
  expect([open, defaults].map(({ container }) => container.args.includes("--allow-pod-callers"))).toEqual([
    true,
    false,
  ]);
  expect(entriesOf(open).map(({ name }) => name)).not.toContain("caller.kubeneeds.io");
});

test("values saved by an earlier release, which lack allowPodCallers, get the check", () => {
  expect(render({ allowPodCallers: null }).container.args).toEqual(defaults.container.args);
});

test.each([
  [{}, { "admissions.enforcer/disabled": "true" }],
  [{ a: "b" }, { "admissions.enforcer/disabled": "true", a: "b" }],
  [{ "admissions.enforcer/disabled": "false" }, { "admissions.enforcer/disabled": "false" }],
])("webhookAnnotations %j give %j", (webhookAnnotations, expected) => {
  const annotations = configurationsOf(render({ webhookAnnotations })).map(({ metadata }) => metadata.annotations);
  expect(annotations).toMatchObject(Array(5).fill(expected));
});
