import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A file's text, as kubectl reads it: UTF-8, or the UTF-16 with a byte order mark that PowerShell's `>` writes. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}
