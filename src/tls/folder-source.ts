import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Log, messageOf } from "../util/log.ts";
import { pause } from "../util/timing.ts";
import type { Source, TlsFiles } from "./certificates.ts";

/** Polls, because file watches miss the symlink swap by which a kubelet updates a volume. */
export class FolderSource implements Source {
  readonly name: string;
  private readonly stopped = new AbortController();

  constructor(
    private readonly folder: string,
    private readonly log: Log,
    private readonly pollMs = 2000,
  ) {
    this.name = `folder ${folder}`;
  }

  start(offer: (files: TlsFiles) => void): void {
    void this.run(offer);
  }

  stop(): void {
    this.stopped.abort();
  }

  private async run(offer: (files: TlsFiles) => void): Promise<void> {
    const read = (file: string) => readFile(join(this.folder, file), "utf8");
    let problem: string | undefined;
    while (!this.stopped.signal.aborted) {
      try {
        offer({ "tls.crt": await read("tls.crt"), "tls.key": await read("tls.key"), "ca.crt": await read("ca.crt") });
        problem = undefined;
      } catch (error) {
        if (problem !== messageOf(error)) this.log.error(`cannot read ${this.name}: ${messageOf(error)}`);
        problem = messageOf(error);
      }
      await pause(this.pollMs, this.stopped.signal);
    }
  }
}
