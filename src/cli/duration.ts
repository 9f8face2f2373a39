import { InvalidArgumentError, Option } from "commander";
import { DURATION_HINT, durationMs } from "../util/duration.ts";

export interface Duration {
  text: string;
  ms: number;
}

/** A flag's duration. As in kubectl, a negative one is no limit. */
export function readDuration(text: string): Duration {
  const ms = durationMs(text);
  if (ms === undefined) throw new InvalidArgumentError(`Write ${DURATION_HINT}.`);
  return { text, ms: ms < 0 ? Infinity : ms };
}

export function timeoutOption(description: string, fallback?: string): Option {
  const option = new Option("--timeout <duration>", description).argParser(readDuration);
  return fallback ? option.default(readDuration(fallback), fallback) : option;
}
