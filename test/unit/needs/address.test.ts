import { parseArguments } from "../../../src/needs/arguments.ts";
import { parseNeedList, parseNeeds } from "../../../src/needs/parse.ts";

test.each([
  ["http://api", "http://api", { host: "api", port: 80, tls: false, path: "/" }],
  ["HTTPS://API.Example.com:443/", "https://api.example.com", { host: "api.example.com", port: 443, tls: true }],
  ["http://api:8080/Ready?full=1&a=b#top", "http://api:8080/Ready?full=1&a=b", { path: "/Ready?full=1&a=b" }],
  ["- 'https://[::1]:8443/x' # the proxy", "https://[::1]:8443/x", { host: "::1", port: 8443 }],
  ["http://api:80/@me?by=a@b", "http://api/@me?by=a@b", { host: "api" }],
  ["http://api/a','b", "http://api/a%2Cb", { path: "/a%2Cb" }],
  ["http://0x7f.1/", "http://127.0.0.1", { host: "127.0.0.1" }],
  ["tcp://DB:5432/", "tcp/db:5432", { kind: "tcp", host: "db", port: 5432 }],
  ["job/migrate --same-image", "job/migrate --same-image", { sameImage: true }],
  ["jobs.batch --same-image -l a=b --for=Finished", "jobs.batch -l a=b --for finished --same-image", {}],
])("%s is read as %s, which reads back the same", (typed, text, fields) => {
  const { needs, errors } = parseNeeds(typed);
  expect(errors).toEqual([]);
  expect(needs).toMatchObject([{ text, ...fields }]);
  expect(parseNeeds(text).needs).toEqual(needs);
});

test.each([
  ["http:///healthz", "write http://HOST"],
  ["http://api:/healthz", "write http://HOST"],
  ["http:/api", "write http://HOST"],
  ["http://api:0", "not between 1 and 65535"],
  ["http://api:99999/", "not between 1 and 65535"],
  ["http/api:8080", "write a URL"],
  ["http://api/$(PATH)", "variables are not expanded"],
  ["http://api/{{ .Values.path }}", "template that was not filled in"],
  ["http://api/ready; service/db", "separate needs with commas"],
  [`http://api/${"a".repeat(1024)}`, "longer than 1024"],
  ["http://api --optional", "--optional does not apply to a URL"],
  ["postgres://db:5432/app", "write tcp/HOST:PORT"],
  ["service/db --same-image", "--same-image works on Jobs only"],
  ["pod/a --for finished", "--for finished works on Jobs only"],
  ["job/a --same-image --for delete", "contradicts --for delete"],
  ["job/a --for finshed", "did you mean finished?"],
])("%s is refused", (typed, cause) => {
  expect(parseNeeds(typed).errors).toEqual([{ line: 1, message: expect.stringContaining(cause) }]);
});

describe.each(["", ",", "/", "#", "@", "?", " ", "'", '"', ":", "$"])("a password that holds %j", (char) => {
  test.each(["https://", "postgres://", "tcp/"])("is refused after %s, and not repeated", (scheme) => {
    const url = `${scheme}admin:hunter${char}sesame@db.example.com:5432`;
    const all = [
      parseNeeds(`service/a, ${url}`),
      parseNeeds(JSON.stringify([url])),
      parseNeedList([`"${url}"`]),
      parseArguments([url], []),
    ];
    for (const parsed of all) {
      expect(parsed.errors[0]?.message).toContain("cannot hold a user name or a password");
      expect(JSON.stringify(parsed)).not.toMatch(/hunter|sesame/);
    }
  });
});

test("a URL in a JSONPath value is left alone", () => {
  const { needs } = parseNeeds("gitrepo/a --for jsonpath={.spec.url}=ssh://git@example.com/a");
  expect(needs).toMatchObject([{ tests: [{ value: "ssh://git@example.com/a" }] }]);
});

test("a command line's flags apply to its objects, and not to its URLs", () => {
  const { needs } = parseArguments(["job/a", "http://api"], ["--for=finished"]);
  expect(needs.map(({ text }) => text)).toEqual(["job/a --for finished", "http://api"]);
});
