// Runs generated scripts in real shells, with stubs for the clients, and compares what they wait for with adopt's needs.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { env, outcome } from "./support.ts";

const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-adopt-"));
afterAll(() => rmSync(scratch, { recursive: true }));

// Each address fails once and then answers, so only a script that tries again leaves a file for it in $SEEN/up.
const ASK = '[ -e "$SEEN/$a" ] || { : > "$SEEN/$a"; exit 1; }; : > "$SEEN/up/$a"';
const STUBS = {
  nc: `shift; a=$1:$2; ${ASK}`,
  curl: `a=\${2#http://}; a=\${a%/}; ${ASK}`,
  pg_isready: `h=$PGHOST p=\${PGPORT:-5432}
    while getopts h:p: o; do case $o in h) h=$OPTARG;; p) p=$OPTARG;; esac; done; a=\${PGHOSTADDR:-$h}:$p; ${ASK}`,
  sleep: ":",
};
const bin = join(scratch, "bin");
mkdirSync(bin);
for (const [name, body] of Object.entries(STUBS))
  writeFileSync(join(bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
for (const name of "sh bash awk cat cut echo env grep sed seq tail tr wc xargs".split(" "))
  symlinkSync(
    process.env.PATH.split(":")
      .map((folder) => join(folder, name))
      .find(existsSync),
    join(bin, name),
  );

/** The addresses that the script waited for, as needs, and how it ended. Nothing but the stubs is on its PATH. */
function waitedFor(shell, script, variables) {
  const SEEN = mkdtempSync(join(scratch, "run-"));
  mkdirSync(join(SEEN, "up"));
  const options = { cwd: SEEN, env: { ...variables, SEEN, PATH: bin }, timeout: 30_000 };
  const { status } = spawnSync(join(bin, shell), ["-c", script], options);
  return {
    status,
    needs: readdirSync(join(SEEN, "up"))
      .map((address) => `tcp/${address}`)
      .sort(),
  };
}

const one = fc.constantFrom;
const host = one("a", "b", "c", "db", "me").map((name) => `${name}.example.com`);
const address = fc.tuple(host, one(80, 81, 5433)).map(([name, port]) => `${name}:${port}`);

/** Each turns lines of HOST:PORT into such lines. */
const FILTERS = [
  ...["cat", "grep -v '^me'", "grep :8", "grep '^[ab]\\.'", "grep '1$'", "grep -m 1 example", "grep -o '.*:8'"],
  ...["grep -i DB", "grep -w 80", "grep -E '^a|81$'", "grep -F b.e", "xargs | cut -d ' ' -f1", "tail -n +2", "tr a c"],
  ...["sed 's/^a/c/'", "sed -n 's/^\\(.\\)\\./\\1\\1./p'", "sed 's/8/9/g'", "sed 1d", "sed 's/:.*/:90/'"],
  ...["awk '{print $1}'", "awk '/^db/{print $1}'", "awk 'NR>1'", "cut -d, -f1", "cut -d. -f2-"],
];
/** Each runs % once for each address, which is in $a. $LIST has commas between them, and $ROWS newlines. */
const filters = fc.array(one(...FILTERS), { maxLength: 2 }).map((all) => all.map((each) => ` | ${each}`).join(""));
const LOOPS = fc.oneof(
  filters.map((rest) => `for a in $(echo "$ROWS"${rest}); do %; done`),
  filters.map((rest) => `echo "$ROWS"${rest} | while read -r a; do %; done`),
  filters.map((rest) => `printf %s "$ROWS"${rest} | while read a; do %; done`),
  one(
    "old=$IFS; IFS=,; set -- $LIST; IFS=$old; for a; do %; done",
    "old=$IFS; IFS=,; set -- ,$LIST; IFS=$old; shift; while [ $# -gt 0 ]; do a=$1; shift; %; done",
    'rest=$LIST,; while [ -n "$rest" ]; do a=${rest%%,*}; rest=${rest#*,}; %; done',
    "n=0; for a in $ROWS; do n=$((n + 1)); [ $n -eq 2 ] && continue; %; done",
    "n=1; for a in $ROWS; do %; [ $((n += 1)) -gt 2 ] && break; done; true",
    "for a in $ROWS; do case $a in a*|*:81) ;; *) %;; esac; done",
    'for n in $(seq $(echo "$ROWS" | wc -l)); do a=$(echo $LIST | cut -d, -f$n); %; done',
    "n=$((1 + 1)); a=$(echo $LIST | cut -d , -f $n); a=${a:-z.example.com:1}; %",
    "a=${LIST##*,}; %; a=${LIST%%,*}; %",
    'echo "$LIST,,y.example.com:2" | { IFS=, read -r a b c; %; }',
    "a=z.example.com:1; (a=${LIST%%,*}); echo y.example.com:2 | read a; %",
    "f() { local a; a=${LIST##*,}; %; }; a=z.example.com:1; f; %",
  ),
);
const BASH_LOOPS = one(
  "for a in ${LIST//,/ }; do %; done",
  'IFS=, read -ra all <<< "$LIST"; for a in "${all[@]}"; do %; done',
  "all=(${LIST//,/ }); for ((n = 1; n <= ${#all[@]}; n++)); do a=${all[$((n - 1))]}; %; done",
  'all=(${LIST//,/ }); for a in "${all[@]:1}"; do %; done',
  'all=(${LIST//,/ }); for a in "${all[@]/a./c.}"; do %; done',
  'all=(${LIST//,/ }); for n in "${!all[@]}"; do a=${all[n]}; %; done',
  "for a in ${LIST//,/ }; do [[ $a == *:8? && ! $a =~ ^me ]] || continue; %; done",
);
/** Each sets $h and $p from $a. */
const SPLITS = one(
  "h=${a%:*} p=${a##*:}",
  "h=$(echo $a | cut -d: -f1); p=$(echo $a | cut -f2 -d:)",
  "h=$(echo $a | sed 's/:.*//'); p=$(echo tcp://$a | sed -n 's/.*\\(tcp[s]\\?\\):\\/\\/\\([^ :]\\+\\):\\?\\([0-9]*\\).*/\\3/p')",
  "h=$(echo $a | sed 's/:/ /' | awk '{ print $1 }'); p=$((${a#*:} + 1))",
  "IFS=: read -r h p <<END\n$a\nEND\n:",
  "IFS=: read -r skip h p <<END\n:$a\nEND\n:",
  'h=$(printf "%s" "${a%:*}"); p=${UNSET:-${a#*:}}',
  "h=${a%:*}; p=$((010 + 2 * 3))",
);
const CHECKS = one(
  "nc -z $h $p",
  "curl -s http://$h:$p/",
  "pg_isready -h $h -p $p",
  "PGHOST=$h PGPORT=$p pg_isready",
  "{ PGPORT=$p; pg_isready -h $h; }",
  "(export PGHOSTADDR=$h; pg_isready -h x.example.com)",
  "env PGPORT=$p pg_isready -h $h",
  "sh -c 'nc -z $0 $1' $h $p",
  "sh -c 'nc -z ${h:-x.example.com} ${p:-1}'",
  "(export h; sh -c 'nc -z $h ${p:-1}')",
  '(set -a; q=$p; sh -c "nc -z $h \\$q")',
  'eval "nc -z $h $p"',
);
const RETRIES = one(
  "until %; do sleep 1; done",
  "while ! %; do sleep 1; done",
  "while :; do % && break; sleep 1; done",
  "for try in 1 2 3; do if %; then break; fi; [ $try = 3 ] && exit 1; sleep 1; done",
  "t=0; until %; do t=$((t + 1)); [ $t -lt 5 ] || exit 1; sleep $((t * 2)); done",
  "% || true",
  "( until %; do sleep 1; done ) & wait",
);

const put = (around, inner) => around.replace(/(?<=[ )]|^)%(?=[ ;]|$)/g, () => inner);

test.each([
  ["sh", LOOPS, 160],
  ["bash", fc.oneof(LOOPS, BASH_LOOPS), 100],
])(
  "in %s, a script that adopt removes waits for exactly its needs",
  (shell, loops, numRuns) => {
    let removed = 0;
    const list = fc.array(address, { minLength: 1, maxLength: 4 });
    const property = fc.property(list, loops, SPLITS, RETRIES, CHECKS, (addresses, loop, split, retry, check) => {
      const script = put(loop, `${split}; ${put(retry, check)}`);
      const variables = { LIST: addresses.join(","), ROWS: addresses.join("\n") };
      // The kubelet reads $$ as $, and would fill in $(LIST).
      const result = outcome({ command: [shell, "-c", script.replaceAll("$", "$$$$")], env: env(variables) });
      if (result.startsWith("kept: ")) return void expect(result).not.toContain("does not parse");
      removed++;
      expect({ script, status: 0, needs: result.split(", ").sort() }).toEqual({
        script,
        ...waitedFor(shell, script, variables),
      });
    });
    fc.assert(property, { seed: 25, numRuns, endOnFailure: true });
    expect(removed).toBeGreaterThan(numRuns / 3);
  },
  120_000,
);
