// How often the rules agree with labelled objects: npm run bench:readiness -- FILE [--misses]
// FILE holds one {id, label, object} per line. The label Healthy means ready, and any other means not ready.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { conditionOf } from "../../src/readiness/conditions.ts";
import { genericRule } from "../../src/readiness/generic.ts";
import { isTerminating, judge } from "../../src/readiness/judge.ts";

function readCases() {
  const { values, positionals } = parseArgs({ options: { misses: { type: "boolean" } }, allowPositionals: true });
  if (positionals.length !== 1) throw new Error("usage: npm run bench:readiness -- FILE [--misses]");
  // npm runs scripts in the project's root, and says in INIT_CWD where the user was.
  const lines = readFileSync(resolve(process.env.INIT_CWD ?? "", positionals[0]), "utf8").split("\n");
  const cases = lines.flatMap((line, index) => {
    if (!line.trim()) return [];
    try {
      const { id = `line ${index + 1}`, label, object } = JSON.parse(line.trim());
      if (typeof label !== "string" || !object?.kind) throw new Error("it needs a label, and an object with a kind");
      return [{ id, label, object, healthy: label === "Healthy" }];
    } catch (error) {
      throw new Error(`line ${index + 1}: ${error.message}`, { cause: error });
    }
  });
  if (cases.length === 0) throw new Error(`${positionals[0]} holds no cases`);
  return { cases, showMisses: values.misses };
}

function measure(cases, isReady) {
  const wrong = cases.filter(({ object, healthy }) => isReady(object) !== healthy);
  const wronglyReady = wrong.filter(({ healthy }) => !healthy).length;
  return {
    agrees: `${(100 - (100 * wrong.length) / cases.length).toFixed(1)}%`,
    "wrongly ready": wronglyReady,
    "wrongly not ready": wrong.length - wronglyReady,
  };
}

function main() {
  const { cases, showMisses } = readCases();
  for (const { id, label, object, healthy } of showMisses ? cases : []) {
    const { state, reason, detail = "" } = judge(object);
    if ((state === "ready") !== healthy) console.log(`${id}: labelled ${label}, judged ${state}: ${reason} ${detail}`);
  }
  console.log(`${cases.length} cases`);
  console.table({
    "Ready=True": measure(cases, (object) => conditionOf(object, "Ready")?.status === "True"),
    "generic rule alone": measure(cases, (object) => !isTerminating(object) && genericRule(object).state === "ready"),
    "catalog and generic rule": measure(cases, (object) => judge(object).state === "ready"),
  });
}

try {
  main();
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
