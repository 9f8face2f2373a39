import TestRunner from "jest-runner";

/** The files of a run share one sandbox, and some read its metrics or restart its parts, so they run one at a time. */
export default class ClusterRunner extends TestRunner {
  isSerial = true;
}
