// Copies the version from package.json to the chart, since Helm reads only Chart.yaml. `npm version` runs this.
import { readFileSync, writeFileSync } from "node:fs";

const CHART = "helm/kubeneeds/Chart.yaml";
const { version } = JSON.parse(readFileSync("package.json", "utf8"));
writeFileSync(CHART, readFileSync(CHART, "utf8").replace(/^(version|appVersion): .*$/gm, `$1: ${version}`));
