const project = (folder) => ({
  displayName: folder,
  testMatch: [`<rootDir>/test/${folder}/**/*.test.ts`],
  extensionsToTreatAsEsm: [".ts"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2023", parser: { syntax: "typescript" } } }] },
});

const onControlPlane = (folder) => ({
  ...project(folder),
  runner: "<rootDir>/test/cluster/support/runner.js",
  globalSetup: "<rootDir>/test/cluster/support/global-setup.js",
  globalTeardown: "<rootDir>/test/cluster/support/global-teardown.js",
  setupFilesAfterEnv: ["<rootDir>/test/cluster/support/each-file.ts"],
});

// Each folder of test/ is a suite. CONTRIBUTING.md says which one a test belongs in.
export default {
  maxWorkers: "100%",
  maxConcurrency: 8,
  projects: [project("unit"), ...["quick", "cluster", "disruptive"].map(onControlPlane)],
};
