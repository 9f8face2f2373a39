type Write = (message: string, fields?: Record<string, unknown>) => void;

export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

const ignore: Write = () => {};

export const SILENT: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
