import { jest } from "@jest/globals";
import { ADMITTED } from "../../../src/admission/review.ts";
import { budgetMs } from "../../../src/server/webhooks.ts";
import { pod } from "../../cluster/support/builders.ts";
import { MIB, reviewOf } from "../../cluster/support/reviews.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { serve } from "./support.ts";

jest.setTimeout(60_000);

let judge;
let gate: Awaited<ReturnType<typeof serve>>;
const review = (padding?: unknown) => reviewOf({ ...pod("shop", "web"), padding });

beforeEach(async () => {
  judge = () => ADMITTED;
  gate = await serve(() => judge);
});
afterEach(() => gate.close());

test.each([
  ["nothing", "", {}, 400, "the review is not valid JSON"],
  ["half a document", '{"request":{"password":"hunter2', {}, 400, "the review is not valid JSON"],
  ["bytes that are not text", Buffer.from([0xff, 0xfe, 0]), {}, 400, "the review is not valid JSON"],
  ["null", "null", {}, 400, "not an AdmissionReview: body: Invalid input: expected object, received null"],
  ["no request", "{}", {}, 400, "not an AdmissionReview: request: Invalid input: expected object, received undefined"],
  [
    "a huge list of the wrong things",
    reviewOf(pod("shop", "web"), { object: { metadata: { ownerReferences: Array(240_000).fill({}) } } }),
    {},
    400,
    "not an AdmissionReview: request.object.metadata.ownerReferences: expected a list of well-formed items",
  ],
  ["a little deep nesting", "[".repeat(257) + "]".repeat(257), {}, 400, "the review is nested more than 256 deep"],
  ["a lot of deep nesting", "[".repeat(8 * MIB), {}, 400, "the review is nested more than 256 deep"],
  ["too many values", `[${"0,".repeat(500_001)}0]`, {}, 413, "the review holds more than 500000 values"],
  ["a byte too many", " ".repeat(16 * MIB + 1), {}, 413, "the review is larger than 16 MiB"],
  ["too much, unannounced", " ".repeat(20 * MIB), { length: null }, 413, "the review is larger than 16 MiB"],
  ["too much, only announced", "{", { length: 2 ** 40, then: "stall" }, 413, "the review is larger than 16 MiB"],
  ["a body that stalls", "{", { length: 100, then: "stall" }, 408, "the review did not arrive within 3 s"],
  ["another path", "{}", { path: "/" }, 404, "POST an AdmissionReview to /validate or /mutate"],
  ["a broken escape", "{}", { path: "/validate/%zz" }, 404, "POST an AdmissionReview to /validate or /mutate"],
])("%s gets a clear answer, and the server goes on", async (_, body, sending, code, message) => {
  expect(await gate.post(body, sending)).toEqual({ code, text: `${message}\n` });
  expect((await gate.post(review())).code).toBe(200);
});

test("a caller that hangs up halfway is counted as an error", async () => {
  await gate.post("{", { length: 100, then: "hang up" });
  await eventually(() => expect(gate.outcomes).toEqual(["error"]));
});

test("exactly 16 MiB is taken, and brackets in a string are not nesting", async () => {
  const body = JSON.stringify(review('\\"[{,'.repeat(600_000))).padEnd(16 * MIB);
  expect(JSON.parse((await gate.post(body)).text).response).toEqual({ uid: "1", allowed: true });
});

test("heavy reviews that await their verdict turn other heavy ones away, but not ordinary ones", async () => {
  const waiting: (() => void)[] = [];
  judge = ({ object }) => (object.padding ? new Promise((resolve) => waiting.push(() => resolve(ADMITTED))) : ADMITTED);
  const heavy = Buffer.from(JSON.stringify(review("x".repeat(15 * MIB))));
  const open: Promise<{ code: number }>[] = [];
  while (open.length < 4) {
    open.push(gate.post(heavy));
    await waitFor(() => waiting.length === open.length);
  }
  expect(await gate.post(heavy)).toEqual({ code: 503, text: "too many large reviews at once; try again\n" });
  expect((await gate.post(review())).code).toBe(200);
  judge = () => ADMITTED;
  for (const answer of waiting) answer();
  expect((await Promise.all(open)).map(({ code }) => code)).toEqual([200, 200, 200, 200]);
  expect((await gate.post(heavy)).code).toBe(200);
});

test("a gate that is starting, or fails, gives no verdict, so that failurePolicy decides", async () => {
  judge = undefined;
  expect(await gate.post(review())).toEqual({ code: 503, text: "kubeneeds is starting\n" });
  judge = () => Promise.reject(new Error("broken"));
  expect(await gate.post(review())).toEqual({ code: 500, text: "broken\n" });
});

test("connections are kept until the gate drains", async () => {
  let connections = 0;
  gate.webhooks.server.on("secureConnection", () => connections++);
  for (let turn = 0; turn < 3; turn++) await gate.post(review());
  expect(connections).toBe(1);
  gate.webhooks.draining = true;
  for (let turn = 0; turn < 3; turn++) expect((await gate.post(review())).code).toBe(200);
  expect(connections).toBe(3);
});

test.each(["keepAliveTimeout", "headersTimeout", "requestTimeout"])(
  "%s outlasts the 90 s for which the API server keeps a connection, used or not",
  (limit) => expect(gate.webhooks.server[limit]).toBeGreaterThan(90_000),
);

test("closing tells a caller that is just sending to try again, and finishes the answers under way", async () => {
  await Promise.all([gate.post(review()), gate.post(review())]);
  let answer: ((reply) => void) | undefined;
  judge = () => new Promise((resolve) => (answer = resolve));
  const slow = gate.post(review());
  await waitFor(() => answer !== undefined);
  judge = () => ADMITTED;
  gate.webhooks.draining = true;
  const [racing, closed] = [gate.post(review()), gate.webhooks.close()];
  expect((await racing).code).toBe(429);
  answer!(ADMITTED);
  expect((await slow).code).toBe(200);
  await closed;
});

test.each([
  ["/validate", 23_800],
  ["/validate?timeout=10s", 8800],
  ["/validate?timeout=1s", 300],
  ["/validate?timeout=99999s", 28_800],
  ["/validate?timeout=soon", 23_800],
])("the answer to %s is due in %d ms", (url, ms) => expect(budgetMs(url, 25)).toBe(ms));
