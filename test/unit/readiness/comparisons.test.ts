import { parseNeeds } from "../../../src/needs/parse.ts";
import { shownText } from "../../../src/needs/secrets.ts";
import { applyTests } from "../../../src/readiness/tests.ts";
import { make, widget } from "./objects.ts";

function needOf(line) {
  const { needs, errors } = parseNeeds(line, "caller");
  expect(errors).toEqual([]);
  expect(parseNeeds(needs[0].text, "caller").needs).toEqual(needs);
  return needs[0];
}

const object = widget({ phase: "Running", count: 10, text: "9", lag: 0.5, sizes: [1, 3], nested: { a: 1 } });

test.each([
  ["{.status.phase}!=Pending", "ready"],
  ["{.status.phase}!=Running", "waiting"],
  ["{.status.phase}!=Pending --for jsonpath={.status.phase}!=Running", "waiting"],
  ["{.status.absent}!=Pending", "waiting"],
  ["{.status.absent}<1", "waiting"],
  ["{.status.nested}!=1", "waiting"],
  ["{.status.count}>9", "ready"],
  ["{.status.count}>10", "waiting"],
  ["{.status.count}>=10 --for jsonpath={.status.count}<=10", "ready"],
  ["{.status.count}<10", "waiting"],
  ["{.status.text}<10", "ready"],
  ["{.status.phase}<10", "waiting"],
  [".status.lag>-1", "ready"],
  ["'{.status.lag} <= 0.25'", "waiting"],
  ["{.status.sizes[*]}>=1", "ready"],
  ["{.status.sizes[*]}>1", "waiting"],
  ["{.status.sizes[?(@>1)]}!=1", "ready"],
])("%s is %s", (tests, state) => {
  expect(applyTests(object, needOf(`widget/x --for jsonpath=${tests}`).tests).state).toBe(state);
});

const secret = make("/Secret", { data: { token: "c3RvcmVk", cert: "" } });

test.each([
  ["{.data.token}", "ready"],
  ["{.data.cert}", "waiting"],
  ["{.data.cert}!=dHlwZWQ=", "waiting"],
  ["{.data.token}=c3RvcmVk", "ready"],
  ["{.data.token}=dHlwZWQ=", "waiting"],
  ["{..token}!=c3RvcmVk", "waiting"],
  ["{.data.*}>1", "waiting"],
  ["{['data']['token']}='dHlwZWQ= dHlwZWQ='", "waiting"],
])("a Secret's %s is %s, and no value is shown", (test, state) => {
  const line = `secret/x --for jsonpath=${test}`;
  const verdict = applyTests(secret, needOf(line).tests);
  expect(verdict.state).toBe(state);
  const { errors } = parseNeeds(line);
  expect(errors).toHaveLength(1);
  expect(JSON.stringify([verdict, shownText(needOf(line)), errors])).not.toMatch(/c3RvcmVk|dHlwZWQ/);
});
