import js from "@eslint/js";
import importX from "eslint-plugin-import-x";
import globals from "globals";
import ts from "typescript-eslint";

// Imports point down this list, never up or sideways.
const layers = [
  ["cli"],
  ["library"],
  ["server"],
  ["adopt", "ui"],
  ["admission", "controllers", "inspect"],
  ["manifests", "registration"],
  ["diagnosis", "verdicts"],
  ["informers"],
  ["holds"],
  ["revisions"],
  ["engine"],
  ["tls"],
  ["kube"],
  ["core"],
  ["readiness"],
  ["needs"],
  ["api"],
  ["util"],
];

const importOrder = layers.slice(1).flatMap((peers, index) =>
  peers.map((layer) => ({
    files: [`src/${layer}/**`],
    rules: {
      "no-restricted-imports": [
        "error",
        {
          patterns: [
            {
              regex: `^(\\.\\./)+(${layers
                .slice(0, index + 2)
                .flat()
                .filter((other) => other !== layer)
                .join("|")})/`,
              message: "Imports point down the layers.",
            },
          ],
        },
      ],
      "no-restricted-properties": [
        "error",
        { object: "process", property: "env", message: "Only src/cli and src/index.ts read the environment." },
      ],
    },
  })),
);

const byClock = {
  files: [
    "src/{admission,controllers,registration,verdicts,informers,revisions,core}/**",
    "src/engine/{engine,caches/{caches,tracker,watch-quota,rule-*},probes/address-probes}.ts",
  ],
  rules: {
    "no-restricted-syntax": [
      "error",
      ...[
        "MemberExpression[object.name='Date'][property.name='now']",
        "NewExpression[callee.name='Date'][arguments.length=0]",
      ].map((selector) => ({ selector, message: "The gate's decisions take the time from Clock." })),
    ],
  },
};

const noCircles = {
  files: ["src/**", "scripts/**", "test/**"],
  plugins: { "import-x": importX },
  // Without this the plugin follows imports into JavaScript files only, and finds nothing.
  settings: { "import-x/extensions": [".ts", ".tsx", ".js"] },
  rules: { "import-x/no-cycle": ["error", { includeTypes: true, ignoreExternal: true }] },
};

export default [
  { ignores: ["dist/", "coverage/"] },
  js.configs.recommended,
  ...ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["src/**"], rules: { "@typescript-eslint/explicit-module-boundary-types": "error" } },
  { files: ["test/**"], languageOptions: { globals: globals.jest } },
  ...importOrder,
  byClock,
  noCircles,
];
