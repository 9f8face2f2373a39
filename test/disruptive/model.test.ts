import { ClusterDriver } from "../model/cluster/driver.ts";
import { refreshGarbageCollector } from "../model/cluster/gate.ts";
import { generate } from "../model/generate.ts";
import { REGRESSIONS } from "../model/regressions.ts";
import { shrink } from "../model/shrink.ts";
import { describeFailure } from "../model/trial.ts";
import { clusterOf, sandbox } from "../cluster/support/index.ts";

test("the gate keeps the rules through the regression sequences, and through some random ones", async () => {
  const cluster = clusterOf(sandbox);
  await refreshGarbageCollector(cluster);
  const driver = new ClusterDriver(cluster);
  const random = Array.from({ length: 5 }, (_, lane) => generate(`quick.${lane}`, { length: 6 }));

  const [first, ...others] = (await driver.run([...REGRESSIONS, ...random])).filter((failure) => failure !== undefined);

  const failures = first ? [await shrink(first, driver.run, 1), ...others] : [];
  expect(failures.map(describeFailure).join("\n\n")).toBe("");
  expect(driver.steps).toBeGreaterThan(70);
}, 300_000);
