import { readdirSync, readFileSync, writeFileSync } from "node:fs";

/** Writes the licences of the packages in a bundle, from esbuild's account of its inputs. */
export function writeLicences(path, { inputs }, extra = []) {
  const packages = new Set(
    Object.keys(inputs).flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []),
  );
  const licences = [...packages, ...extra].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.map((file) => readFileSync(`${folder}/${file}`, "utf8"));
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  });
  writeFileSync(path, licences.join("\n\n"));
}
