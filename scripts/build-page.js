import { build } from "esbuild";
import { writeLicences } from "./licences.js";

const outdir = "dist/ui/assets";

/** Bundles the page of `kubeneeds ui` with its libraries, so that it fetches nothing from elsewhere. */
export async function buildPage() {
  const { metafile } = await build({
    entryPoints: ["main.tsx", "style.css", "index.html", "icon.svg"].map((file) => `src/ui/page/${file}`),
    outdir,
    loader: { ".html": "copy", ".svg": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    metafile: true,
  });
  // Dagre ships with its graph library bundled in, so esbuild never sees that package.
  writeLicences(`${outdir}/licences.txt`, metafile, ["node_modules/@dagrejs/graphlib"]);
}
