// Fills the cache of binaries, and prints where each one is. Given a program's name, it prints only that path.
import { provideBinaries, provideDeployTools } from "./provide.ts";

const progress = { say: console.error };
const paths = {
  ...(await provideBinaries(process.env, progress)),
  ...(await provideDeployTools(process.env, progress)),
};
const [program] = process.argv.slice(2);
console.log(program ? paths[program] : paths);
