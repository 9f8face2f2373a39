import { clearScreenDown, moveCursor } from "node:readline";
import { labelOf } from "../library/results.ts";
import type { NeedResult } from "../library/types.ts";
import { isUnmet, seen } from "../core/binding/finding.ts";
import { EXIT } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import { isTerminal, paint, STATE_STYLE } from "./terminal.ts";

/** `job/migrate: waiting (not finished: 1 active)`, in the gate's own words. */
export function lineOf(result: NeedResult, stream: NodeJS.WriteStream): string {
  const state = paint(STATE_STYLE[result.state], result.state, stream);
  return `${labelOf(result)}: ${state} (${printable(seen(result), 1000)})`;
}

/** One need that is known not to be met gives exit code 1, whatever could not be checked. */
export function exitCodeOf(results: readonly { state: string }[]): number {
  const unmet = results.filter(isUnmet);
  if (unmet.length === 0) return EXIT.ok;
  return unmet.every(({ state }) => state === "unknown") ? EXIT.unknown : EXIT.unmet;
}

export interface Progress {
  show(rows: readonly NeedResult[]): void;
  /** Leaves the last state on the screen. */
  end(): void;
}

/** A list that is redrawn in place on a terminal, and one line per change anywhere else. */
export function progressOn(stream: NodeJS.WriteStream): Progress {
  return isTerminal(stream) ? liveList(stream) : changeLog(stream);
}

function changeLog(stream: NodeJS.WriteStream): Progress {
  const written = new Map<string, string>();
  return {
    show(rows) {
      for (const row of rows) {
        const line = lineOf(row, stream);
        if (written.get(labelOf(row)) !== line) stream.write(`${line}\n`);
        written.set(labelOf(row), line);
      }
    },
    end() {},
  };
}

function liveList(stream: NodeJS.WriteStream): Progress {
  const began = Date.now();
  let latest: readonly NeedResult[] = [];
  let drawn = 0;

  function erase(): void {
    moveCursor(stream, 0, -drawn);
    clearScreenDown(stream);
  }

  function draw(): void {
    // The cursor cannot go back above the screen, so a long list shows what is unmet first, and is cut.
    const room = Math.max(1, (stream.rows || 24) - 2);
    const unmet = latest.filter(isUnmet);
    const shown = latest.length > room ? unmet.slice(0, room) : latest;
    const tally = `${latest.length - unmet.length} of ${latest.length} met, ${Math.floor((Date.now() - began) / 1000)}s`;
    const lines = [...shown.map((row) => lineOf(row, stream)), paint("dim", tally, stream)];
    erase();
    // With wrapping off, each line takes one row however wide it is.
    stream.write(`\u001b[?7l${lines.join("\n")}\u001b[?7h\n`);
    drawn = lines.length;
  }

  let clock: NodeJS.Timeout | undefined;
  return {
    show(rows) {
      latest = rows;
      // Not before the first results: a credential plugin may be prompting on this terminal.
      clock ??= setInterval(draw, 1000).unref();
      draw();
    },
    end() {
      clearInterval(clock);
      erase();
      stream.write(latest.map((row) => `${lineOf(row, stream)}\n`).join(""));
    },
  };
}
