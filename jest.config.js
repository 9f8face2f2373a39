const typescript = {
  extensionsToTreatAsEsm: [".ts"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2023", parser: { syntax: "typescript" } } }] },
};

export default {
  maxWorkers: "100%",
  maxConcurrency: 8,
  projects: [
    { ...typescript, displayName: "unit", testMatch: ["<rootDir>/test/unit/**/*.test.ts"] },
    {
      ...typescript,
      displayName: "cluster",
      testMatch: ["<rootDir>/test/cluster/**/*.test.ts"],
      runner: "<rootDir>/test/cluster/support/runner.js",
      globalSetup: "<rootDir>/test/cluster/support/global-setup.js",
      globalTeardown: "<rootDir>/test/cluster/support/global-teardown.js",
      setupFiles: ["<rootDir>/test/cluster/support/second-sandbox.js"],
      setupFilesAfterEnv: ["<rootDir>/test/cluster/support/each-file.ts"],
    },
  ],
};
