import parseDuration from "parse-duration";

export const DURATION_HINT = "a number and a unit, such as 90s, 10m or 1h30m";

// The library skips what it does not understand and reads a bare number as milliseconds, so the shape is checked first.
const DURATION = /^-?(0|(\d+(\.\d+)? ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) ?)+)$/;
const MAX_LENGTH = 40;

/**
 * Milliseconds, from Go's form (`1h30m`, `0`, `-1s`) or from words (`10 Minutes`). Flags, annotations and policies
 * share this grammar, and each says for itself what zero and a negative duration mean.
 */
export function durationMs(text: string): number | undefined {
  const value = text.trim().toLowerCase();
  return (value.length <= MAX_LENGTH && DURATION.test(value) ? parseDuration(value) : null) ?? undefined;
}
