// Runs the chart's alerts and dashboard queries through promtool.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { render } from "../unit/chart/support.ts";

if (spawnSync("promtool", ["--version"]).error) {
  console.error(
    "This test needs promtool on PATH. It comes with Prometheus (on Debian 12: apt-get install prometheus).",
  );
  process.exit(2);
}

const { find } = render({ monitoring: { alerts: { enabled: true }, dashboard: { enabled: true } } });
const alerts = find("PrometheusRule").spec;
const folder = mkdtempSync(join(tmpdir(), "kubeneeds-alerts-"));
writeFileSync(join(folder, "alerts.json"), JSON.stringify(alerts));
after(() => rmSync(folder, { recursive: true }));

function promtool(verb: string, input: object): string {
  writeFileSync(join(folder, "input.json"), JSON.stringify(input));
  const { status, stdout, stderr } = spawnSync("promtool", [verb, "rules", "input.json"], {
    cwd: folder,
    encoding: "utf8",
  });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

test("the eight alerts are valid", () => {
  assert.match(promtool("check", alerts), / 8 rules found/);
});

test("every panel's query is valid", () => {
  const { panels } = JSON.parse(find("ConfigMap", "kubeneeds-dashboard").data["kubeneeds.json"]);
  const rules = panels.map(({ id, targets }) => ({
    record: `panel${id}`,
    expr: targets[0].expr.replaceAll("$__rate_interval", "1m"),
  }));
  assert.match(promtool("check", { groups: [{ name: "panels", rules }] }), / 18 rules found/);
});

const ERRORS = "kubeneeds_informer_errors_total";
const AGE = "kubeneeds_informer_age_seconds";
const WEEK = 7 * 86_400;
const EXPIRY = "kubeneeds_certificate_expiry_timestamp_seconds";

// Each replica's samples are a minute apart, and the alerts are read at 20 minutes.
const cases: [name: string, metric: string, labels: string, replicas: string[], alert: string][] = [
  ["an old hold", "kubeneeds_oldest_hold_seconds", "", ["1000+60x20", "1000+60x20"], "KubeneedsOldHold"],
  ["a young hold, seen by both replicas", "kubeneeds_oldest_hold_seconds", "", ["0+60x20", "0+60x20"], ""],
  ["a failed need", "kubeneeds_needs", 'state="failed"', ["1+0x20", "1+0x20"], "KubeneedsFailedNeed"],
  ["an unknown need", "kubeneeds_needs", 'state="unknown"', ["0+0x20", "2+0x20"], "KubeneedsUnknownNeed"],
  ["a need that just became unknown", "kubeneeds_needs", 'state="unknown"', ["0+0x17 1+0x2"], ""],
  ["waiting needs", "kubeneeds_needs", 'state="waiting"', ["9+0x20"], ""],
  ["pods met but held", "kubeneeds_met_but_held_pods", "", ["3+0x20"], "KubeneedsMetButHeld"],
  ["a release under way", "kubeneeds_met_but_held_pods", "", ["0+0x19 3"], ""],
  ["refused pods", "kubeneeds_workloads", 'state="refused"', ["1+0x20", "1+0x20"], "KubeneedsPodsRefused"],
  ["pods refused for a moment", "kubeneeds_workloads", 'state="refused"', ["0+0x15 1+0x4"], ""],
  ["held workloads", "kubeneeds_workloads", 'state="held"', ["4+0x20"], ""],
  ["a list that keeps failing", ERRORS, 'informer="pods"', ["0+0x20", "0+6x20"], "KubeneedsInformerFailing"],
  ["a watch that failed once", ERRORS, 'informer="pods"', ["1+0x9 2+0x10"], ""],
  ["a silent watch", AGE, 'informer="pods"', ["5+0x20", "0+60x20"], "KubeneedsInformerFailing"],
  ["watches in good health", AGE, 'informer="pods"', ["25+0x20"], ""],
  ["one replica's old certificate", EXPIRY, "", [`${WEEK}+0x20`, `${9 * WEEK}+0x20`], "KubeneedsCertificateExpiring"],
  ["a fresh certificate", EXPIRY, "", [`${2 * WEEK}+0x20`], ""],
  ["no replica up", "up", "", ["0+0x20", "0+0x20"], "KubeneedsDown"],
  ["no replica left", "up", "", ["1+0x5 stale"], "KubeneedsDown"],
  ["one replica down", "up", "", ["0+0x20", "1+0x20"], ""],
];

function series(metric: string, pod: number, labels: string, values: string) {
  return { series: `${metric}{job="kubeneeds",namespace="gate",pod="${pod}",${labels}}`, values };
}

for (const [name, metric, labels, replicas, alert] of cases) {
  test(`${name}: ${alert || "no alert"}`, () => {
    const input_series = replicas.map((values, pod) => series(metric, pod, labels, values));
    if (metric !== "up") input_series.push(series("up", 0, "", "1+0x20"));
    const firing = {
      expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
      eval_time: "20m",
      exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
    };
    const tests = [{ interval: "1m", input_series, promql_expr_test: [firing] }];
    assert.match(promtool("test", { rule_files: ["alerts.json"], tests }), /SUCCESS/);
  });
}

test("with byNamespace, alerts carry the workload's namespace and the policy, once for both replicas", () => {
  const routed = render({ monitoring: { alerts: { enabled: true }, byNamespace: { enabled: true } } });
  writeFileSync(join(folder, "routed.json"), JSON.stringify(routed.find("PrometheusRule").spec));
  const [shop, blog] = ['workload_namespace="shop",policy="mesh"', 'workload_namespace="blog"'];
  const input_series = [0, 1].flatMap((pod) => [
    series("up", pod, "", "1+0x20"),
    series("kubeneeds_namespace_workloads", pod, `${shop},state="refused"`, "2+0x20"),
    series("kubeneeds_namespace_workloads", pod, `${blog},state="held"`, "1+0x20"),
    series("kubeneeds_namespace_oldest_hold_seconds", pod, blog, "1000+60x20"),
  ]);
  const firing = {
    expr: 'count by (alertname, workload_namespace, policy) (ALERTS{alertstate="firing"})',
    eval_time: "20m",
    exp_samples: [
      { labels: `{alertname="KubeneedsPodsRefused",${shop}}`, value: 1 },
      { labels: `{alertname="KubeneedsOldHold",${blog}}`, value: 1 },
    ],
  };
  const tests = [{ interval: "1m", input_series, promql_expr_test: [firing] }];
  assert.match(promtool("test", { rule_files: ["routed.json"], tests }), /SUCCESS/);
});
