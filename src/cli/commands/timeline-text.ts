import { type Bar, barsOf, describeBar, formatDuration, spanOf } from "../../inspect/timeline/bars.ts";
import { describeLink, describePath, type Link } from "../../inspect/timeline/critical-path.ts";
import type { StartUp } from "../../inspect/timeline/types.ts";
import { nameFrom } from "../../diagnosis/graph.ts";
import { shortList } from "../../core/status/needs-status.ts";
import { printable } from "../../util/text.ts";
import { paint, table } from "../terminal.ts";

const [HELD, STARTING] = ["░", "█"];

function timestamp(ms: number | undefined): string | null {
  return ms === undefined ? null : new Date(ms).toISOString().replace(".000", "");
}

export function timelineJson(workloads: readonly StartUp[], path: readonly Link[]): object {
  return {
    workloads: workloads.map(({ kind, name, namespace, created, released, ready, waiting, last, notes }) => ({
      ...{ kind, name, namespace },
      created: timestamp(created),
      released: timestamp(released),
      ready: timestamp(ready),
      lastNeed: (released !== undefined && last?.name) || null,
      ...(waiting && { waiting }),
      ...(notes.length > 0 && { notes }),
    })),
    // A need that no workload provides is the first workload's `lastNeed`.
    criticalPath: path.filter(({ namespace }) => namespace !== undefined).map(({ title }) => title),
  };
}

function drawn({ startUp, offset, held, starting }: Bar, span: number, width: number): string {
  const column = (ms: number): number => Math.round((ms / span) * (width - 1));
  const [from, free] = [column(offset), column(offset + held)];
  // A start that took under a second still gets a mark.
  const to = Math.max(column(offset + held + starting), free + 1);
  const rest =
    startUp.released !== undefined
      ? paint("cyan", STARTING.repeat(to - free))
      : paint("yellow", HELD.repeat(to - free));
  return " ".repeat(from) + paint("yellow", HELD.repeat(free - from)) + rest + " ".repeat(width - to);
}

function pathLines(path: readonly Link[], home: string | undefined): string[] {
  const rows = path.map((link) => [
    printable(nameFrom(home, link), 1000),
    describeLink(link),
    link.via ? `${link.state === "waits" ? "for" : "after"} ${printable(link.via, 1000)}` : "",
  ]);
  return [paint("bold", `Critical path (*): ${describePath(path)}`), ...table(rows).map((row) => `  ${row}`)];
}

interface Setting {
  /** Undefined for the whole cluster. */
  home?: string;
  columns?: number;
  now: number;
}

export function timelineLines(
  workloads: readonly StartUp[],
  path: readonly Link[],
  { home, columns = 120, now }: Setting,
): string[] {
  if (path.length === 0) return [`No workload has started${home ? ` in namespace ${home}` : ""}.`];
  const critical = new Set(path.map(({ id }) => id));
  const name = (startUp: StartUp): string => printable(nameFrom(home, startUp), 1000);
  const nameWidth = workloads.reduce((most, each) => Math.max(most, name(each).length), 0);
  const width = Math.max(16, Math.min(50, columns - nameWidth - 66));
  const bars = barsOf(workloads, now);
  const span = spanOf(bars);

  const axis = `0${formatDuration(span).padStart(width - 1)}`;
  const lines = [`${" ".repeat(nameWidth + 4)}${axis}  ${HELD} held  ${STARTING} starting`];
  bars.forEach((bar, index) => {
    const { id, last, waitingFor } = bar.startUp;
    if (bar.origin !== bars[index - 1]?.origin) lines.push(paint("dim", `from ${timestamp(bar.origin)}`));
    const need = waitingFor.length > 0 ? `, for ${shortList(waitingFor)}` : last ? `; last need ${last.name}` : "";
    const label = `${critical.has(id) ? "*" : " "} ${name(bar.startUp).padEnd(nameWidth)}`;
    lines.push(`${label}  ${drawn(bar, span, width)}  ${describeBar(bar)}${printable(need, 1000)}`);
  });
  const notes = workloads.flatMap((each) => each.notes.map((note) => `  ${name(each)}: ${printable(note, 1000)}`));
  return [...lines, "", ...pathLines(path, home), ...(notes.length > 0 ? ["", "Notes:", ...notes] : [])];
}
