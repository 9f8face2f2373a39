import { basename } from "node:path";
import TestRunner from "jest-runner";
import { launchTestSandbox } from "./global-setup.js";

/** These files assert that something happens in time. */
const TIMED = [
  "bad-input",
  "certificates",
  "cli-last-hop",
  "cli-wait",
  "clocks",
  "delay",
  "faults",
  "holds-memory",
  "holds-status",
  "library",
  "model",
  "neighbours",
  "values",
];

/** As for `nice`. At 8, a busy machine can starve the second API server for longer than the gate waits for it. */
const LOW_PRIORITY = 3;

const isTimed = ({ path }) => TIMED.includes(basename(path, ".test.ts"));

/**
 * Some files restart parts of their sandbox, so a sandbox serves one file at a time. The timed files run in Jest's own
 * process. Meanwhile one worker runs the others on a second sandbox, and give way to the timed files for the CPU.
 */
export default class ClusterRunner extends TestRunner {
  constructor(globalConfig, ...rest) {
    super({ ...globalConfig, maxWorkers: 1 }, ...rest);
  }

  async runTests(tests, watcher, { serial }) {
    const [timed, others] = [tests.filter(isTimed), tests.filter((test) => !isTimed(test))];
    // There is no `sandbox` if the user named one with KUBENEEDS_SANDBOX.
    if (serial || !globalThis.sandbox || timed.length === 0 || others.length === 0)
      return super.runTests(tests, watcher, { serial: true });

    await Promise.all([super.runTests(timed, watcher, { serial: true }), this.runOnSecondSandbox(others, watcher)]);
  }

  async runOnSecondSandbox(tests, watcher) {
    const sandbox = await launchTestSandbox(LOW_PRIORITY);
    const globals = { secondSandbox: { dir: sandbox.dir, priority: LOW_PRIORITY } };
    const moved = tests.map((test) => ({
      ...test,
      context: { ...test.context, config: { ...test.context.config, globals } },
    }));
    await super.runTests(moved, watcher, { serial: false }).finally(() => sandbox.shutDown());
  }
}
