import { DELETED_RULE_MS, RuleSet } from "../../../src/engine/caches/rule-set.ts";

const spec = (ready, kind = "Widget") => ({ group: "example.com", kind, ready });

/** Steps such as `+a` (the strict rule a arrives), `+b` (a loose one), `-a`, `a>Gadget`, and `wait` for a minute. */
function stateAfter(steps) {
  const timers = new Set<() => void>();
  const clock = {
    now: () => 0,
    after(ms, run) {
      expect(ms).toBe(DELETED_RULE_MS);
      timers.add(run);
      return () => void timers.delete(run);
    },
  };
  // The state is read only when the set reports a change, as the caches do.
  let state = "generic";
  const rules = new RuleSet(clock, () => (state = rules.get("example.com", "Widget")?.judge({}).state ?? "generic"));
  for (const step of steps.split(" ")) {
    if (step === "wait") for (const run of [...timers]) run();
    else if (step === "a>Gadget") rules.put("a", spec("false", "Gadget"));
    else if (step === "a=loose") rules.put("a", spec("true"));
    else if (step.startsWith("-")) rules.delete(step.slice(1));
    else rules.put(step.slice(1), spec(String(step !== "+a")));
  }
  return state;
}

test.each([
  ["+a -a", "waiting"],
  ["+a -a wait", "generic"],
  ["+a -a +a wait", "waiting"],
  ["+a -a a=loose", "ready"],
  ["+a a=loose", "ready"],
  ["+a -a +b", "ready"],
  ["+b +a -a", "waiting"],
  ["+b +a -a wait", "ready"],
  ["+a +b -a -b +b", "waiting"],
  ["+a a>Gadget", "waiting"],
  ["+a a>Gadget wait", "generic"],
])("after %s, a Widget is judged %s", (steps, state) => {
  expect(stateAfter(steps)).toBe(state);
});
