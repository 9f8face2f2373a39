const typescript = {
  extensionsToTreatAsEsm: [".ts"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2023", parser: { syntax: "typescript" } } }] },
};

export default {
  projects: [{ ...typescript, displayName: "unit", testMatch: ["<rootDir>/test/unit/**/*.test.ts"] }],
};
