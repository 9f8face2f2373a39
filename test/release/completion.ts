// Types into a real bash and a real zsh, presses Tab, and reads the line back.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { MAIN } from "../sandbox/names.ts";
import { must, scratch } from "./support.ts";

const cwd = scratch();
mkdirSync(join(cwd, "manifests"));
writeFileSync(join(cwd, "my rule.yaml"), "");
for (const [shell, file] of [
  ["bash", "kubeneeds.bash"],
  ["zsh", "_kubeneeds"],
]) {
  writeFileSync(join(cwd, file), await must(process.execPath, [MAIN, "completion", shell]));
}

const LINES = [
  ["kubeneeds jud", "kubeneeds judge"],
  ["kubectl-needs aud", "kubectl-needs audit"],
  ["kubeneeds --vers", "kubeneeds --version"],
  ["kubeneeds wait service/db --time", "kubeneeds wait service/db --timeout"],
  ["kubeneeds lint --time", "kubeneeds lint --time"],
  ["kubeneeds judge -o j", "kubeneeds judge -o json"],
  ["kubeneeds judge --output=j", "kubeneeds judge --output=json"],
  ["kubeneeds lint -f man", "kubeneeds lint -f manifests/"],
  ["kubeneeds judge --rules my", "kubeneeds judge --rules my\\ rule.yaml"],
  ["kubeneeds check -n man", "kubeneeds check -n man"],
  ["kubeneeds completion z", "kubeneeds completion zsh"],
];

// zsh's zpty module gives either shell a terminal. Ctrl-T prints the line between markers, and clears it.
const DRIVER = `zmodload zsh/zpty; zpty shell "$1"; zpty -w shell "$2; echo sta''rted"; zpty -r shell seen '*started*'; shift 2
for line; do zpty -wn shell "$line"$'\\t\\C-t'; zpty -r shell seen '*<<*>>*'; print -r -- "\${\${seen##*<<}%%>>*}"; done
zpty -d shell`;
const ZSH_KEY = `show() { print -r -- "<""<$BUFFER>"">"; BUFFER=; }; zle -N show; bindkey -e; bindkey '^T' show`;
const BASH_KEY = `show() { echo "<""<$READLINE_LINE>"">"; READLINE_LINE=; }; bind -x '"\\C-t": show'`;
const COMPINIT = "autoload -U compinit; compinit -u -D";

for (const [name, shell, setUp] of [
  ["bash", "bash --norc -i", `. ./kubeneeds.bash; ${BASH_KEY}`],
  ["zsh, sourced", "zsh -f -i", `${COMPINIT}; . ./_kubeneeds; ${ZSH_KEY}`],
  ["zsh, from fpath", "zsh -f -i", `fpath=($PWD $fpath); ${COMPINIT}; ${ZSH_KEY}`],
]) {
  test(`${name} completes commands, flags, formats and files`, async () => {
    const options = {
      cwd,
      env: { PATH: process.env.PATH, HOME: cwd, TERM: "xterm" },
      signal: AbortSignal.timeout(60_000),
    };
    const output = await must(
      "zsh",
      ["-fc", DRIVER, "driver", shell, setUp, ...LINES.map(([typed]) => typed)],
      options,
    );
    // zsh ends a long flag that takes a value with "=", and bash with a space.
    const lines = output
      .trimEnd()
      .split("\n")
      .map((line) => line.replace(/[ =]$/, ""));
    assert.deepEqual(
      lines,
      LINES.map(([, completed]) => completed),
    );
  });
}
