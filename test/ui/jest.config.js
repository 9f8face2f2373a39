import all from "../../jest.config.js";

// The cluster suite's sandbox and helpers, with these files in place of its own.
export default {
  ...all.projects.find(({ displayName }) => displayName === "cluster"),
  displayName: "ui",
  rootDir: "../..",
  testMatch: ["<rootDir>/test/ui/**/*.test.ts"],
};
