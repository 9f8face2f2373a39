import { agentFor, proxyFromEnvironment } from "../../../src/kube/proxy.ts";

test.each([
  ["https://api.example.com", "", true],
  ["https://api.example.com", "*", false],
  ["https://api.example.com", "other.test, Example.com", false],
  ["https://api.example.com", ".example.com", false],
  ["https://api.example.com", "*.example.com", false],
  ["https://example.com", ".example.com", true],
  ["https://notexample.com", "example.com", true],
  ["https://api.example.com", "example.com:443", false],
  ["https://api.example.com:6443", "example.com:443", true],
  ["https://192.0.2.7:6443", "192.0.2.0/24", false],
  ["https://192.0.2.7:6443", "192.0.2.7:6443", false],
  ["https://192.0.2.7", "198.51.100.0/24,2.7,192.0.2.0/99,::/0,,", true],
  ["https://[2001:db8::1]:6443", "2001:db8::/32", false],
  ["https://[2001:db8::1]:6443", "[2001:db8::1]:6443", false],
  ["https://localhost:6443", "", false],
  ["https://127.9.9.9", "", false],
  ["https://[::1]", "", false],
])("%s with NO_PROXY=%s is proxied: %s", (server, NO_PROXY, proxied) => {
  expect(proxyFromEnvironment(new URL(server), { HTTPS_PROXY: "p", NO_PROXY })).toBe(proxied ? "p" : undefined);
});

test.each([
  ["https", { HTTP_PROXY: "plain" }, undefined],
  ["http", { HTTP_PROXY: "plain", HTTPS_PROXY: "secure" }, "plain"],
  ["https", { HTTPS_PROXY: "upper", https_proxy: "lower" }, "upper"],
  ["https", { https_proxy: "lower", no_proxy: "example.com" }, undefined],
])("an %s server with %j uses %s", (scheme, env, proxy) => {
  expect(proxyFromEnvironment(new URL(`${scheme}://example.com`), env)).toBe(proxy);
});

test("a proxy that cannot be used is refused without its password", () => {
  expect(() => agentFor(new URL("https://example.com"), "ftp://me:hunter2@proxy", undefined, () => "")).toThrow(
    /^the proxy \(proxy-url, HTTPS_PROXY or HTTP_PROXY\) is not an http, https or socks5 URL$/,
  );
});
