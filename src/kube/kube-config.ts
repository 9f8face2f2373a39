// All that is used of these libraries at run time. The build bundles this file: see scripts/finish-build.js.
export { KubeConfig } from "@kubernetes/client-node/dist/config.js";
export { HttpProxyAgent } from "http-proxy-agent";
export { HttpsProxyAgent } from "https-proxy-agent";
export { SocksProxyAgent } from "socks-proxy-agent";
