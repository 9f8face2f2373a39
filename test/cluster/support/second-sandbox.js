import { getPriority, setPriority } from "node:os";

// runner.js sets this in its worker. The commands that a test starts inherit the worker's priority.
const { secondSandbox } = globalThis;
if (secondSandbox) {
  process.env.KUBENEEDS_SANDBOX = secondSandbox.dir;
  setPriority(Math.max(getPriority(), secondSandbox.priority));
}
