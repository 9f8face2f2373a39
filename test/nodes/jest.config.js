import all from "../../jest.config.js";

// Not one of the root's projects, since it needs root. Its files share one cluster, so they run one at a time.
export default {
  ...all.projects.find(({ displayName }) => displayName === "unit"),
  displayName: "nodes",
  rootDir: "../..",
  maxWorkers: 1,
  testMatch: ["<rootDir>/test/nodes/**/*.test.ts"],
  globalSetup: "<rootDir>/test/nodes/support/global-setup.js",
  globalTeardown: "<rootDir>/test/cluster/support/global-teardown.js",
  setupFilesAfterEnv: ["<rootDir>/test/nodes/support/each-file.ts"],
};
