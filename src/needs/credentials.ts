const SCHEME = String.raw`(?:[a-z][-+.:\w]{0,30}:\/\/|(?:tcp|https?)\/)`;
// A password that nobody percent-encoded may hold any character. A colon that no port follows gives it away.
const RAW_PASSWORD = String.raw`[^\s/:[]{0,256}:(?!\d{1,5}(?:[\s/,?#"'\]]|$))[^\n]{0,512}@`;
const USER_INFO = String.raw`[^\s/?]{0,512}@`;

const AT_WORD = new RegExp(`["']?${SCHEME}(?:${RAW_PASSWORD}|${USER_INFO})`, "iy");
const ANYWHERE = new RegExp(String.raw`(:\/\/|\b(?:tcp|https?)\/)(?:${RAW_PASSWORD}|${USER_INFO})`, "gi");

export const HAS_CREDENTIALS =
  "an address cannot hold a user name or a password, since anyone who reads the workload would see it; remove it, as a probe sends no credentials";

/** The length of `SCHEME://USER:PASSWORD@` at `at`, or 0. */
export function credentialsAt(text: string, at: number): number {
  AT_WORD.lastIndex = at;
  return AT_WORD.exec(text)?.[0].length ?? 0;
}

export function maskCredentials(text: string): string {
  return text.includes("@") ? text.replace(ANYWHERE, "$1***@") : text;
}
