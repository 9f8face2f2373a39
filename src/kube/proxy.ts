import http from "node:http";
import https from "node:https";
import { BlockList, isIP, type Socket } from "node:net";
import type { Environment } from "./environment.ts";
import { HttpProxyAgent, HttpsProxyAgent, SocksProxyAgent } from "./kube-config.ts";

/** The proxy that kubectl would use. proxy-from-env and undici match no CIDR in `NO_PROXY`, and they proxy loopback. */
export function proxyFromEnvironment(server: URL, env: Environment): string | undefined {
  const read = (name: string) => env[name] || env[name.toLowerCase()];
  const secure = server.protocol === "https:";
  const host = server.hostname.replace(/^\[(.*)\]$/, "$1");
  const port = server.port || (secure ? "443" : "80");
  const exempt = ["127.0.0.0/8", "::1", ...(read("NO_PROXY") ?? "").toLowerCase().split(",")];
  if (host === "localhost" || exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return read(secure ? "HTTPS_PROXY" : "HTTP_PROXY") || undefined;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, named = entry, only = port] = /^\[(.*)\]:(\d+)$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  if (only !== port || !named) return false;
  const [address = "", bits] = named.split("/");
  if (isIP(address) || isIP(host)) return inSubnet(host, address, bits);
  const domain = named.replace(/^\*(?=\.)/, "");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, bits: string | undefined): boolean {
  const [family, width] = isIP(host) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  if (isIP(host) !== isIP(network) || !/^\d*$/.test(bits ?? "") || Number(bits) > width) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, bits ? Number(bits) : width, family);
  return subnet.check(host, family);
}

type Tunnel = Parameters<HttpsProxyAgent<string>["connect"]>;

class TunnelAgent extends HttpsProxyAgent<string> {
  private readonly roots = [this.connectOpts.ca ?? []].flat();

  override async connect(...[request, options]: Tunnel): Promise<Socket> {
    // kubectl meets an https:// proxy with the kubeconfig's TLS settings.
    const { ca = [], cert, key, rejectUnauthorized = true } = options as https.RequestOptions;
    Object.assign(this.connectOpts, { ca: this.roots.concat(ca), cert, key, rejectUnauthorized });
    let refusal = "";
    request.once("proxyConnect", ({ statusCode }: { statusCode: number }) => {
      if (statusCode !== 200) refusal = `${statusCode} ${http.STATUS_CODES[statusCode] ?? ""}`.trim();
    });
    try {
      const socket = await super.connect(request, options);
      // The library would hand the proxy's 404 on as the API server's, which reads as an absent object.
      if (refusal) throw new Error(`it answered ${refusal}`);
      return socket;
    } catch (error) {
      throw new Error(`the proxy did not connect: ${(error as Error).message}`, { cause: error });
    }
  }
}

/** An agent that keeps its connections to `server` open, through `proxy` if there is one. */
export function agentFor(
  server: URL,
  proxy: string | undefined,
  timeout: number | undefined,
  roots: () => string,
): http.Agent {
  const options = { keepAlive: true, maxFreeSockets: 32, timeout };
  const secure = server.protocol === "https:";
  if (!proxy) return new (secure ? https : http).Agent(options);
  const typed = proxy.includes("://") ? proxy : `http://${proxy}`;
  // The message leaves out the URL, which may hold a password.
  if (!/^(https?|socks\w*):/i.test(typed) || !URL.canParse(typed))
    throw new Error("the proxy (proxy-url, HTTPS_PROXY or HTTP_PROXY) is not an http, https or socks5 URL");
  // With kubectl the proxy resolves the name, which this library does only for socks5h. It gets no timeout, since it
  // would cut a slow list or a quiet watch after that time too.
  if (/^socks/i.test(typed))
    return new SocksProxyAgent(typed.replace(/^socks5:/i, "socks5h:"), { ...options, timeout: undefined });
  const trust = /^https:/i.test(typed) ? { ca: [roots()], allowPartialTrustChain: true } : {};
  return new (secure ? TunnelAgent : HttpProxyAgent)(typed, { ...options, ...trust });
}
