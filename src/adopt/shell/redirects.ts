import type { Redirect, Redirection } from "unbash";
import { checkRendered, Keep } from "../keep.ts";
import type { Shell, Stream, Streams } from "./shell.ts";
import { UNKNOWN } from "./values.ts";
import { textOf } from "./words.ts";

const DISCARDED = /^\/dev\/(null|termination-log|tty)$/;

/** Where a path leads, if it is no file. Writing any file counts as work. */
export function streamAt(path: string, streams: Streams): Stream {
  if (path === "/dev/stdout") return streams.stdout;
  if (path === "/dev/stderr") return streams.stderr;
  if (DISCARDED.test(path)) return { text: "" };
  throw new Keep("it writes a file");
}

export function contentsOf(path: string, shell: Shell): string {
  return path === "/dev/null" ? "" : (shell.simulation.subject.container.file(path) ?? UNKNOWN);
}

/** Does `work` with these redirections, unless one of them fails. Opening `/dev/tcp/HOST/PORT` is a check. */
export function redirected(redirects: readonly Redirection[], shell: Shell, work: () => number): number {
  if (redirects.length === 0) return work();
  const outer = shell.streams;
  const streams = { ...outer };
  const socket = { text: "" };
  let opened = true;
  for (const redirect of redirects) {
    if (redirect.type === "HereDoc")
      streams.stdin = { text: textOf({ value: redirect.body.text, parts: redirect.body.parts }, shell) };
    else if (redirect.type === "HereString") streams.stdin = { text: `${textOf(redirect.target, shell)}\n` };
    else opened = open(redirect, streams, socket, shell) && opened;
  }
  if (!opened) return 1;
  shell.streams = streams;
  try {
    const status = work();
    if (socket.text.trim()) throw new Keep("it sends data to a server");
    return status;
  } finally {
    shell.streams = outer;
  }
}

function open(redirect: Redirect, streams: Streams, socket: Stream, shell: Shell): boolean {
  const { operator, descriptor } = redirect;
  shell.simulation.subject.scripts.visited.add(redirect);
  const target = textOf(redirect.target, shell);
  checkRendered(target);
  const reads = operator.startsWith("<");
  const number = descriptor?.type === "FileDescriptorVariable" ? 10 : (descriptor?.value ?? (reads ? 0 : 1));
  const [, host, port] = /^\/dev\/tcp\/([^/]*)\/([^/]*)$/.exec(target) ?? [];
  let stream: Stream;
  if (host !== undefined) stream = socket;
  else if (operator.endsWith("&") && /^(\d+|-)$/.test(target)) {
    if (Number(target) > 2) throw new Keep("it uses a file or a connection that it opened before");
    stream = target === "1" ? streams.stdout : target === "2" ? streams.stderr : { text: "" };
  } else stream = operator === "<" ? { text: contentsOf(target, shell) } : streamAt(target, streams);

  if (number === 0) streams.stdin = host === undefined ? stream : { text: UNKNOWN };
  if (number === 1) streams.stdout = stream;
  if (number === 2 || operator.startsWith("&")) streams.stderr = stream;
  return host === undefined || shell.simulation.ask({ check: "port", host, port });
}
