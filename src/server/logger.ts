import winston from "winston";
import type { Log } from "../util/log.ts";

// JSON escapes the C0 controls. These are the others that a terminal would act on.
const UNESCAPED = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const MESSAGE = Symbol.for("message");

const escapeControls = winston.format((info) => {
  info[MESSAGE] = String(info[MESSAGE]).replace(
    UNESCAPED,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return info;
});

/** One JSON object a line, on standard output. */
export function createLog(level: string, stream: NodeJS.WritableStream = process.stdout): Log {
  const { combine, timestamp, json } = winston.format;
  const logger = winston.createLogger({
    level,
    format: combine(timestamp(), json({ deterministic: false }), escapeControls()),
    transports: [new winston.transports.Stream({ stream })],
  });
  // winston formats an entry before it looks at the level.
  const at = (name: string): Log["info"] =>
    logger.isLevelEnabled(name) ? (message, fields) => void logger.log({ ...fields, level: name, message }) : () => {};
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
