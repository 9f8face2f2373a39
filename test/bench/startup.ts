// How long the command line takes to start, against a bare Node. Rounds alternate, so that load hits all rows alike.
import { spawnSync } from "node:child_process";
import { MAIN } from "../sandbox/names.ts";

const ROUNDS = 31;
const HELP_TARGET = 3;
const POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  annotations:\n    kubeneeds.io/needs: service/db\n";

const rows = [
  { name: "node -e 0", args: ["-e", "0"] },
  { name: "kubeneeds --help", args: [MAIN, "--help"] },
  { name: "kubeneeds lint -f -", args: [MAIN, "lint", "-f", "-"], input: POD },
].map((row) => ({ ...row, times: [] as number[] }));

for (let round = 0; round < ROUNDS; round++) {
  for (const { name, args, input, times } of rows) {
    const began = performance.now();
    const { status, stderr } = spawnSync(process.execPath, args, { input });
    times.push(performance.now() - began);
    if (status !== 0) throw new Error(`${name} failed: ${stderr}`);
  }
}

const medians = rows.map(({ times }) => times.sort((a, b) => a - b)[ROUNDS >> 1]);
rows.forEach(({ name }, row) => {
  console.log(
    `${name.padEnd(22)}${medians[row].toFixed(0).padStart(5)} ms  ${(medians[row] / medians[0]).toFixed(2)}x`,
  );
});
if (medians[1] > HELP_TARGET * medians[0]) {
  console.error(`--help takes more than ${HELP_TARGET} times a bare start`);
  process.exitCode = 1;
}
