// What may start. It knows nothing of the gate: only when each need was created and deleted, by the load's own clock.

/** How long a deletion may take to reach a cache whose watch is alive. */
export const LAG_MS = 1000;

interface Span {
  /** The create was sent, and was confirmed. */
  asked: number;
  made: number;
  /** The delete was sent; it was confirmed, and the lag has passed. */
  doomed: number;
  gone: number;
}

/** When one need was met. Between sending a write and its confirmation, either state is possible. */
export class Timeline {
  private readonly spans: Span[] = [];

  get met(): boolean {
    return this.spans.at(-1)?.doomed === Infinity;
  }

  creating(asked: number): void {
    this.spans.push({ asked, made: Infinity, doomed: Infinity, gone: Infinity });
  }

  note(event: "made" | "doomed" | "gone", at: number): void {
    this.spans.at(-1)![event] = at;
  }

  /** A deletion that is still on its way at `now` may take until `at`. */
  prolong(now: number, at: number): void {
    for (const span of this.spans) if (span.gone >= now) span.gone = Math.max(span.gone, at);
  }

  possiblyMet(from: number, to: number): boolean {
    return this.spans.some(({ asked, gone }) => asked <= to && gone >= from);
  }

  surelyMet(from: number, to: number): boolean {
    return this.spans.some(({ made, doomed }) => made <= from && doomed >= to);
  }
}

export interface Shape {
  kind: "Pod" | "Deployment";
  mode: "hold" | "reject" | "delay" | "reject-pods" | "warn";
  /** A ConfigMap's name. */
  need: string;
  /** A policy asks for the need, not an annotation. */
  policy?: boolean;
}

export interface Exchange {
  sent: number;
  answered: number;
  /** 0 if no answer came. */
  code: number;
  message: string;
  /** The answer is a pod with the scheduling gate. */
  held: boolean;
}

/** `failed` is an error, or a refusal of what should have got in. Holding is never wrong by itself: staying held is. */
export function judgeAnswer({ kind, mode }: Shape, need: Timeline, exchange: Exchange): "right" | "wrong" | "failed" {
  const { sent, answered, code, message, held } = exchange;
  const refuses = mode === "reject" || mode === "delay" || (mode === "reject-pods" && kind === "Pod");
  if (code === 201) {
    const started = refuses || (mode === "hold" && kind === "Pod" && !held);
    return started && !need.possiblyMet(sent, answered) ? "wrong" : "right";
  }
  const verdict = code === (mode === "delay" ? 429 : 403) && message.includes("denied the request");
  return verdict && refuses && !need.surelyMet(sent, answered) ? "right" : "failed";
}

/** For a pod that was seen free at `to`, and was held or not yet asked for at `from`. */
export function mayRun({ mode }: Shape, need: Timeline, from: number, to: number): boolean {
  return mode === "warn" || need.possiblyMet(from, to);
}

export interface Counts {
  requests: number;
  /** Pods seen held, and later free. */
  releases: number;
  wrong: string[];
  leftHeld: string[];
  failed: string[];
}

export function summary({ requests, releases, wrong, leftHeld, failed }: Counts): string {
  return `${requests} requests, ${releases} releases, ${wrong.length} wrong, ${leftHeld.length} left held, ${failed.length} failed`;
}
