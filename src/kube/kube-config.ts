// All that is used of the library at run time. The build bundles this file: see scripts/finish-build.js.
export { KubeConfig } from "@kubernetes/client-node/dist/config.js";
