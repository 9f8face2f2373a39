import { readFileSync } from "node:fs";
import type { Command } from "commander";
import type { Callers } from "../../server/callers.ts";
import { certificatesIn } from "../../tls/credential.ts";
import { describeError, UsageError } from "../../util/errors.ts";

export interface CallerFlags {
  clientCa?: string;
  clientName?: string;
  allowPodCallers?: boolean;
}

export function addCallerOptions(command: Command): void {
  command
    .option("--client-ca <file>", "answer webhook calls only for a client certificate from a CA in this PEM file")
    .option("--client-name <name>", "and only if it has this common name")
    .option("--allow-pod-callers", "answer webhook calls from the addresses of pods too");
}

export function callersFrom({ clientCa, clientName: name }: CallerFlags): Callers | undefined {
  if (clientCa === undefined) {
    if (name !== undefined) throw new UsageError("--client-name needs --client-ca");
    return undefined;
  }
  if (name === "") throw new UsageError("--client-name is empty");
  try {
    const ca = readFileSync(clientCa, "utf8");
    // TLS says nothing about a file with no certificate, and takes an empty one to mean the public CAs.
    if (certificatesIn(ca).length === 0) throw new Error("it holds none");
    return { ca, name };
  } catch (error) {
    throw new UsageError(`--client-ca: cannot read a PEM certificate from "${clientCa}": ${describeError(error)}`);
  }
}
