import fc from "fast-check";
import { Resolver } from "../../../src/engine/probes/resolver.ts";
import { allowEntryFor, AllowList } from "../../../src/engine/probes/allow-list.ts";

/** Nothing here dials: DNS is this table, and the result is what would be dialled. */
async function check(allow: string[], target: string, ips?: string[]) {
  const lookups: string[] = [];
  const resolver = new Resolver(new AllowList(allow), async (host) => {
    lookups.push(host);
    if (!ips) throw Object.assign(new Error("no such name"), { code: "ENOTFOUND" });
    return ips;
  });
  const [, host = "", port] = /^\[?(.*?)\]?:(\d+)$/.exec(target) ?? [];
  return { ...(await resolver.resolve({ kind: "tcp", host, port: Number(port) }, Infinity)), lookups };
}

const FAR = "192.0.2.7";

test.each([
  [["db.example.com"], "db.example.com:5432", [FAR], [FAR]],
  [[" DB.Example.com.:5432"], "db.example.com.:5432", [FAR], [FAR]],
  [["*.example.com:5432"], "a.b.example.com:5432", [FAR], [FAR]],
  [["192.0.2.0/24:5432"], "db.example.com:5432", ["198.51.100.1", FAR], [FAR]],
  [["192.0.2.0/24"], `${FAR}:1`, undefined, [FAR]],
  [[`${FAR}:80`], `${FAR}:80`, undefined, [FAR]],
  [["2001:db8::/32:443"], "[2001:db8::1]:443", undefined, ["2001:db8::1"]],
  [["[2001:db8::1]:443"], "[2001:db8:0::1]:443", undefined, ["2001:db8:0::1"]],
  [["2001:db8::1"], "[2001:db8::1]:9", undefined, ["2001:db8::1"]],
  [["db.example.com"], "db.example.com:1", ["127.0.0.1", FAR], [FAR]],
  [["db.example.com", "127.0.0.0/8:1"], "db.example.com:1", ["127.0.0.1"], ["127.0.0.1"]],
])("%j allows %s", async (allow, target, ips, dialled) => {
  expect((await check(allow, target, ips)).value).toEqual(dialled);
});

test.each([
  [[], "db.example.com:5432", '"db.example.com:5432"'],
  [["db.example.com:5432"], "db.example.com:22", '"db.example.com:22"'],
  [["*.example.com"], "example.com:1", '"example.com:1"'],
  [["*.example.com"], "notexample.com:1", '"notexample.com:1"'],
  [["*.example.com"], "a.example.com.test:1", '"a.example.com.test:1"'],
  [["192.0.2.0/24:80"], "db.example.com:81", '"db.example.com:81"'],
  [["192.0.2.0/24"], "192.0.3.1:80", '"192.0.3.1/32:80"'],
  [["::/0"], `${FAR}:80`, `"${FAR}/32:80"`],
  [["::/0"], "[::ffff:7f00:1]:80", '"127.0.0.1/32:80"'],
  [[], "db:5432", "write service/db for a Service"],
  [[], "db.data.svc.cluster.local:5432", "write service/db -n data for a Service"],
])("%j refuses %s with the line to add, and looks nothing up", async (allow, target, line) => {
  expect(await check(allow, target, [FAR])).toEqual({
    problem: { state: "unknown", obstacle: "denied", reason: expect.stringContaining(line) },
    lookups: [],
  });
});

test.each(["127.9.9.9", "0.0.0.0", "169.254.1.1", "::1", "::", "fe80::1%eth0", "::ffff:127.0.0.1", "::ffff:a9fe:101"])(
  "a listed name that resolves to %s is not dialled",
  async (ip) => {
    const { value, problem } = await check(["*.example.com", "192.0.2.0/24"], "a.example.com:80", [ip]);
    expect(value).toBeUndefined();
    expect(problem?.reason).toMatch(
      /^the host name resolves to a loopback, link-local or unspecified address; add its/,
    );
  },
);

test("only a listed name is told that it does not exist", async () => {
  const [absent, outside] = [
    await check(["192.0.2.0/24"], "a.test:1"),
    await check(["192.0.2.0/24"], "a.test:1", ["10.0.0.1"]),
  ];
  expect(absent).toEqual(outside);
  expect(JSON.stringify(outside)).not.toContain("10.0.0.1");
  expect((await check(["a.test"], "a.test:1")).problem).toEqual({
    state: "missing",
    reason: "the host name does not resolve",
  });
});

test("lookups that hang are not repeated, and unlisted names leave room for listed ones", async () => {
  const lookups: string[] = [];
  const resolver = new Resolver(new AllowList(["*.example.com", "192.0.2.0/24"]), (host) => {
    lookups.push(host);
    return host === "ok.example.com" ? Promise.resolve([FAR]) : new Promise(() => {});
  });
  const resolve = (host: string) => resolver.resolve({ kind: "tcp", host, port: 1 }, Date.now() + 5);
  for (const host of ["a.test", "b.test", "slow.example.com"]) await resolve(host);
  expect((await resolve("slow.example.com")).problem?.reason).toBe("DNS does not answer");
  expect((await resolve("ok.example.com")).value).toEqual([FAR]);
  expect(lookups).toEqual(["a.test", "slow.example.com", "ok.example.com"]);
});

test("the line that a refusal gives allows that address, on that port alone", () => {
  const hosts = fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain());
  const property = fc.property(hosts, fc.integer({ min: 1, max: 65534 }), (host, port) => {
    const list = new AllowList([allowEntryFor({ host, port })]);
    expect([list.mayAllow({ host, port }), list.mayAllow({ host, port: port + 1 })]).toEqual([true, false]);
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
});

test("an entry with a password is refused without it", () => {
  expect(() => new AllowList(["https://me:sesame@db"])).toThrow('"***@db" is not HOST[:PORT]');
});
