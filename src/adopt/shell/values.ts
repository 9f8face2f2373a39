// Values are plain strings. Text that the input does not give is one private-use character within them, so that it
// survives quoting, splitting and pipes.
import { Keep } from "../keep.ts";

/** Text that only the running pod has: a Secret's value, a file of the image, its own name. */
export const UNKNOWN = "\ue000";
/** A server's reply, of which nothing may be assumed. Later characters stand for replies that have a `Reply`. */
export const OPAQUE = "\ue001";
const FIRST_REPLY = 0xe002;
const MAX_REPLIES = 6000;

const ANY_MARK = /[\ue000-\uf8ff]/;
const REPLY_MARK = /[\ue001-\uf8ff]/;

export const isKnown = (text: string): boolean => !ANY_MARK.test(text);
export const hasReply = (text: string): boolean => REPLY_MARK.test(text);

/** How a script compares a reply with a text: all of the reply, any part of it, or without regard to case. */
export type Match = "whole" | "part" | "any case";

/** What a script may ask about a ready server's reply. `undefined` means that readiness does not give the answer. */
export interface Reply {
  /** Whether it matches this text, by default as a whole. */
  is?(text: string, match?: Match): boolean | undefined;
  /** Whether it is a number that has reached this one. */
  atLeast?(count: number): boolean | undefined;
  /** Whether it is neither empty nor zero. */
  present?(): boolean | undefined;
  /** What `jq FILTER` makes of it. */
  select?(filter: string): Reply | undefined;
  /** The reply is only ever present or absent, so a script that cuts or counts it learns nothing more. */
  whole?: boolean;
}

/** A line that was found, or a count of such lines. */
export const FOUND: Reply = { whole: true, present: () => true, is: (text) => (text === "0" ? false : undefined) };

export function stronger(): Keep {
  return new Keep("it waits for a particular reply, which adopt cannot turn into a need");
}

export class Replies {
  private readonly all: Reply[] = [];

  /** The character that stands for this reply. */
  add(reply: Reply): string {
    if (this.all.length === MAX_REPLIES) throw new Keep("it makes too many requests to follow");
    return String.fromCharCode(FIRST_REPLY + this.all.push(reply) - 1);
  }

  in(text: string): Reply {
    const marks = [...new Set(text.match(new RegExp(REPLY_MARK, "g")))];
    return (marks.length === 1 && this.all[(marks[0] ?? "").charCodeAt(0) - FIRST_REPLY]) || {};
  }

  is(text: string, expected: string, match?: Match): boolean {
    return answerOrKeep(isKnown(expected) ? this.in(text).is?.(expected, match) : undefined);
  }

  atLeast(text: string, count: number): boolean {
    return count === 1 ? this.present(text) : answerOrKeep(this.in(text).atLeast?.(count));
  }

  present(text: string): boolean {
    return answerOrKeep(this.in(text).present?.());
  }
}

function answerOrKeep(result: boolean | undefined): boolean {
  if (result === undefined) throw stronger();
  return result;
}
