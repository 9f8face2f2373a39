const typescript = {
  extensionsToTreatAsEsm: [".ts"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2023", parser: { syntax: "typescript" } } }] },
};

export default {
  // Cluster tests share one sandbox, and some restart parts of it, so files run one at a time.
  maxWorkers: 1,
  maxConcurrency: 8,
  projects: [
    { ...typescript, displayName: "unit", testMatch: ["<rootDir>/test/unit/**/*.test.ts"] },
    {
      ...typescript,
      displayName: "cluster",
      testMatch: ["<rootDir>/test/cluster/**/*.test.ts"],
      globalSetup: "<rootDir>/test/cluster/support/global-setup.js",
      globalTeardown: "<rootDir>/test/cluster/support/global-teardown.js",
      setupFilesAfterEnv: ["<rootDir>/test/cluster/support/each-file.ts"],
    },
  ],
};
