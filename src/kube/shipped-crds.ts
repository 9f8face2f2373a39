import { readdirSync, readFileSync } from "node:fs";
import { load } from "js-yaml";
import type { KubeObject } from "../api/object.ts";

const FOLDER = new URL("../../helm/kubeneeds/crds/", import.meta.url);

/** The CRDs in the chart that this build came with. */
export function shippedCrds(): KubeObject[] {
  return readdirSync(FOLDER).map((file) => load(readFileSync(new URL(file, FOLDER), "utf8")) as KubeObject);
}
