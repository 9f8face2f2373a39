import { InvalidArgumentError, Option } from "commander";
import parseDuration from "parse-duration";

export interface Duration {
  text: string;
  ms: number;
}

/** Go's durations, as kubectl takes them. A negative one is no limit. */
export function readDuration(text: string): Duration {
  // The library skips what it does not understand, and reads a bare number as milliseconds.
  const ms = /^-?(0|(\d+(\.\d+)?(ms|s|m|h|d))+)$/.test(text) ? parseDuration(text) : null;
  if (ms === null) throw new InvalidArgumentError("Write a number and a unit, such as 90s, 10m or 1h30m.");
  return { text, ms: ms < 0 ? Infinity : ms };
}

export function timeoutOption(description: string, fallback?: string): Option {
  const option = new Option("--timeout <duration>", description).argParser(readDuration);
  return fallback ? option.default(readDuration(fallback), fallback) : option;
}
