// Fills the cache of binaries, and prints where each one is.
import { provideBinaries } from "./provide.ts";

console.log(await provideBinaries(process.env, { say: console.error }));
