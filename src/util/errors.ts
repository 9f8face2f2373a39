export const EXIT = { ok: 0, unmet: 1, usage: 2, unknown: 3 } as const;

/** Ends the command with one line and this exit code. Any other error means "could not check". */
export class CliError extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

/** Bad flags, arguments or files. */
export class UsageError extends CliError {
  constructor(message: string) {
    super(message, EXIT.usage);
  }
}

export function describeError(error: unknown): string {
  // Node reports a host whose addresses all refuse as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return describeError(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return "syscall" in error && error.syscall === "connect"
    ? `cannot reach the API server: ${error.message}`
    : error.message;
}
