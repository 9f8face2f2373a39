import TestRunner from "jest-runner";

/** Cluster tests share one sandbox, and some restart parts of it, so their files run one at a time. */
export default class SerialRunner extends TestRunner {
  isSerial = true;
}
