import fc from "fast-check";
import { selectors } from "../../../src/kube/list.ts";
import { pathOf, PODS } from "../../../src/api/resource.ts";
import { peer } from "./support.ts";

let open: Awaited<ReturnType<typeof peer>> | undefined;
const clientOf = async (answer) => (open = await peer(answer)).client;
afterEach(() => open?.close());

test.each([
  ["a Status", 429, '{"message":"slow down"}', { code: 429, message: "slow down", retryAfterSeconds: 2 }],
  ["a proxy's page", 502, "<html>", { code: 502, message: "HTTP 502" }],
  ["null", 500, "null", { code: 500, message: "HTTP 500" }],
])("a refusal that is %s", async (_, code, body, expected) => {
  const client = await clientOf((_, response) => response.writeHead(code, { "retry-after": 2 }).end(body));
  await expect(client.get("/")).rejects.toMatchObject(expected);
});

test.each([
  ["before the headers", () => {}],
  ["within the body", (_, response) => response.write("{")],
])("silence %s ends at the deadline", async (_, answer) => {
  await expect((await clientOf(answer)).get("/", { timeoutMs: 50 })).rejects.toThrow("no answer from the API server");
});

test("a connection closed as it is reused costs a GET nothing, and a POST is never sent twice", async () => {
  const used = new WeakSet();
  const methods: string[] = [];
  const client = await clientOf(({ socket, method }, response) => {
    methods.push(method);
    if (used.has(socket)) return socket.destroy();
    used.add(socket);
    response.end("{}");
  });
  await client.get("/");
  await expect(client.get("/")).resolves.toEqual({});
  await expect(client.post("/", {})).rejects.toThrow("socket hang up");
  expect(methods).toEqual(["GET", "GET", "GET", "POST"]);
});

test("any name arrives as one segment of the path, or is refused", async () => {
  const client = await clientOf(({ url }, response) => response.end(JSON.stringify(url)));
  const text = fc.string({ unit: fc.constantFrom(..."a./\\?#%2e \n&=€"), maxLength: 6 });
  const check = async (namespace: string, name: string) => {
    if ([namespace, name].some((each) => /^\.{0,2}$/.test(each)))
      return expect(() => pathOf(PODS, namespace, name)).toThrow("is not a name");
    const url = await client.get<string>(pathOf(PODS, namespace, name));
    expect(url).not.toMatch(/[?#]/);
    expect(url.split("/").map(decodeURIComponent)).toEqual(["", "api", "v1", "namespaces", namespace, "pods", name]);
  };
  const examples = [
    ["..", "a"],
    ["a", "."],
    ["a", "%2e%2e"],
  ];
  await fc.assert(fc.asyncProperty(text.filter(Boolean), text, check), { seed: 7, examples });
});

test("a name cannot add a term to a field selector", () => {
  expect(selectors({ resource: PODS, name: "a,b=c\\" }).fieldSelector).toBe("metadata.name=a\\,b\\=c\\\\");
});
