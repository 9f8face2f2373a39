// Compares each filter and each form of arithmetic that adopt follows with the real program.
import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { Container } from "../../../src/adopt/container.ts";
import { Input } from "../../../src/adopt/input.ts";
import { interpret } from "../../../src/adopt/shell/interpreter.ts";
import { Scripts } from "../../../src/adopt/shell/parse.ts";
import { Shell } from "../../../src/adopt/shell/shell.ts";
import { Simulation } from "../../../src/adopt/shell/simulation.ts";
import { workload } from "./support.ts";

function simulated(script: string): string {
  const input = new Input([workload("web")], "shop");
  const container = new Container({}, input.bundle.items[0], input);
  const subject = { container, scripts: new Scripts(), steps: 0, timed: true, successCode: 200, unusual: [] };
  const stdout = { text: "" };
  new Shell(new Simulation(subject, { choices: new Map() }), interpret).subshell((shell) => shell.runText(script), {
    stdout,
  });
  return stdout.text;
}

/** One shell runs all the commands. Each prints its exit status after its output. */
function expectAsReal(commands: string[]) {
  const scripts = commands.map((command) => `${command}; echo "<$?>"`);
  const options = { input: scripts.join("\n"), encoding: "utf8", env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const real = spawnSync("bash", [], options).stdout.split(/(?<=<\d+>\n)/);
  expect(scripts.map((script) => [script, simulated(script)])).toEqual(scripts.map((script, at) => [script, real[at]]));
}

const one = fc.constantFrom;
const joined = (parts, maxLength) => fc.array(parts, { minLength: 1, maxLength }).map((all) => all.join(""));
const text = joined(
  one("a", "b", "ab", "db", "1", "80", ":", ".", ",", " ", "  ", "/", "+", "$", "\\n", "\\t", "\\r"),
  9,
);
const atom = one("a", "b", "d", ":", ".", "\\.", "\\/", "[0-9]", "[^ :]", "[ab]", "+", "?", "(", "{", "|");
const run = joined(
  fc.tuple(atom, one("", "", "", "*", "\\+", "\\?")).map((parts) => parts.join("")),
  2,
);
const pattern = fc.tuple(one("", "", "^"), run, one("", "", "$")).map((parts) => parts.join(""));
const grouped = fc.tuple(one("", ".*", "^"), run, run, one("", ".*")).map(([a, b, c, d]) => `${a}\\(${b}\\)${c}${d}`);

test.each([
  ["grep", fc.tuple(one("", "-q", "-v", "-qv"), pattern).map(([flag, each]) => `grep ${flag} '${each}'`)],
  [
    "grep's options",
    fc
      .tuple(one("-i", "-w", "-x", "-c", "-cv", "-F", "-Fx", "-se", "--quiet"), fc.oneof(pattern, one("A", "db", "80")))
      .map(([flag, each]) => `grep ${flag} '${each}'`),
  ],
  [
    "grep -E",
    fc
      .tuple(
        one("grep -E", "egrep", "grep -Ew", "grep -Ex"),
        fc.array(one("a", "^db", "b$", "[0-9]+", "a?b", "\\.", "[^ :]*1"), { minLength: 1, maxLength: 3 }),
      )
      .map(([command, each]) => `${command} '${each.join("|")}'`),
  ],
  ["sed", fc.tuple(pattern, one("", "x", "$1")).map(([from, to]) => `sed 's/${from}/${to}/'`)],
  ["sed -n", grouped.map((from) => `sed -n 's/${from}/[\\1]/p'`)],
  ["awk", fc.tuple(one("", "/^  a/", "/db/"), one(1, 2, 3)).map(([only, field]) => `awk '${only}{print $${field}}'`)],
  ["cut", one("cut -d: -f1", "cut -f2 -d:", "cut -d ' ' -f 3", "cut -d. -f2")],
  ["wc, cat and xargs", one("wc -l", "cat", "cat -", "grep -v '[^ -~]' | xargs")],
  [
    "read",
    fc
      .tuple(one(":", ", ", " ", ""), one("a", "a b", "a b c"))
      .map(([by, names]) => `{ IFS='${by}' read -r ${names}; echo "$? [$a] [$b] [$c]"; }`),
  ],
  [
    "field splitting",
    one(":", ", ", " ", "").map((by) => `{ t=$(cat); IFS='${by}'; for f in x$t $t; do echo "[$f]"; done; }`),
  ],
])("%s", (_, filter) => {
  const samples = fc.sample(fc.tuple(text, filter), { seed: 5, numRuns: 80 });
  expectAsReal(samples.map(([input, command]) => `printf '${input}' | ${command}`));
});

const GREP_OPTIONS = `-q --quiet --silent -v --invert-match -i --ignore-case -E --extended-regexp -F --fixed-strings
  -w --word-regexp -x --line-regexp -c --count -s --no-messages -e --regexp -iw -wx -Fw -Fi -Ei -cq -cx -vw -vx`;

test.each(GREP_OPTIONS.split(/\s+/))("grep %s", (option) => {
  const lines = "db\\nDB\\ndb1\\nmy_db\\nmy-db:80\\ndbs db\\nd.\\ndb|80\\n\\n80";
  const patterns = ["db", "Db", "d.", "db|80", "^db", "80$", "[0-9]*", ":80", "absent", ""];
  expectAsReal(patterns.map((each) => `printf '${lines}' | grep ${option} '${each}'`));
});

test("arithmetic", () => {
  const operand = one("0", "1", "12", "i", "$j", "unset", "(i - 5)", "i++", "++j", "(i += 2)", "(j = 7)", "$(echo 3)");
  const operator = one("+", "-", "<", "<=", ">", ">=", "==", "!=");
  // A shell fills in $j before it works out the rest.
  const sums = fc.tuple(operand, operator, operand, operator, one("2", "i")).map((parts) => parts.join(" "));
  const samples = fc.sample(sums, { seed: 5, numRuns: 200 }).filter((sum) => !/(\+\+j|j =).*\$j/.test(sum));
  expectAsReal([...samples.map((sum) => `i=1 j=2; echo $((${sum})) $i $j; ((${sum}))`), "i=1; let i=i+1 i++; echo $i"]);
});

test.each([
  "grep -E '(a|b)+'",
  "grep -E 'a{2}'",
  "grep -e a -e b",
  "grep 'a\\|b'",
  "grep -m 1 a",
  "grep '\\(ab\\)*'",
  "sed 's/a/b/g'",
  "sed 's/a/&&/'",
  "sed 's/a/b/p'",
  "sed -n 2p",
  "awk -F: '{print $1}'",
  "awk 'NR>1 {print $2}'",
  "cut -d: -f2-",
  "cut -c1",
  "cut -d 1",
  "wc -w",
  "echo $((010))",
  "echo $((1 ? 2 : 3))",
])("%s is not followed", (command) => {
  expect(() => simulated(`echo a | ${command}`)).toThrow(/not follow|cannot read|not known to be/);
});

test.each(["head -n 1", "tail -n +2", "tr , ' '", "expr 1 + 1"])("the reason names the program of %s", (command) => {
  expect(() => simulated(`echo a | ${command}`)).toThrow(
    `it uses ${command.split(" ")[0]}, which adopt does not follow`,
  );
});
