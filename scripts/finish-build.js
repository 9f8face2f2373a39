// The library's KubeConfig imports an index of all its generated clients and models, which nothing here uses and which
// cost 70 MB and half a second. This bundles KubeConfig with just the two modules that it takes from that index.
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import ts from "typescript";
import { buildPage } from "./build-page.js";
import { writeLicences } from "./licences.js";

const contents = `export { createConfiguration } from "./configuration.js"; export { ServerConfiguration } from "./servers.js";`;

const { metafile } = await build({
  metafile: true,
  entryPoints: ["src/kube/kube-config.ts"],
  outfile: "dist/kube/kube-config.js",
  bundle: true,
  platform: "node",
  format: "esm",
  // Its CommonJS dependencies require Node's own modules.
  banner: { js: `import { createRequire } from "node:module"; const require = createRequire(import.meta.url);` },
  plugins: [
    {
      name: "small-index",
      setup({ onLoad }) {
        onLoad({ filter: /client-node.dist.gen.index\.js$/ }, () => ({ contents }));
        // Only the generated clients fetch, and this library makes Node 22 and later print a deprecation warning.
        onLoad({ filter: /node_modules.node-fetch./ }, () => ({
          contents: "export let Headers; export default fetch;",
        }));
      },
    },
  ],
});

writeLicences("dist/kube/kube-config.licences.txt", metafile);
await buildPage();

// Only the public API gets declarations, so a consumer's compiler never reads the types of our dependencies.
for (const name of ["index", ...["errors", "judge", "parse", "types"].map((file) => `library/${file}`)]) {
  const { outputText, diagnostics } = ts.transpileDeclaration(readFileSync(`src/${name}.ts`, "utf8"), {
    compilerOptions: { stripInternal: true },
    reportDiagnostics: true,
  });
  if (diagnostics.length > 0)
    throw new Error(`src/${name}.ts: ${ts.flattenDiagnosticMessageText(diagnostics[0].messageText)}`);
  writeFileSync(`dist/${name}.d.ts`, outputText.replaceAll('.ts";', '.js";'));
}

chmodSync("dist/cli/main.js", 0o755);
