// Fills the cache of binaries, and prints where each one is.
import { provideBinaries, provideDeployTools } from "./provide.ts";

const progress = { say: console.error };
console.log({
  ...(await provideBinaries(process.env, progress)),
  ...(await provideDeployTools(process.env, progress)),
});
