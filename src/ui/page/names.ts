import { cached } from "../../util/maps.ts";

export function plural(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** `deployment/web` as its type and the rest. A URL or a selector stays whole. */
export function splitTitle(title: string): [kind: string, name: string] {
  const [, kind = "", name = title] = /^([a-z0-9.-]+)\/([^/].*)$/.exec(title) ?? [];
  return [kind, name];
}

/** A run of letters and digits with the separator after it. A long run is cut, so that part of it can be left out. */
const WORD = /[a-z0-9]{1,10}[^a-z0-9]?|[^a-z0-9]/gi;

/**
 * A label for each name, for a box with room for `max` characters. A release's objects often share a prefix that fills
 * the box, so a name that starts like another keeps the words at which it parts from the others.
 */
export function shortNames(names: Iterable<string>, max: number): Map<string, string> {
  const words = new Map([...names].map((name) => [name, name.match(WORD) ?? []]));
  const followers = new Map<string, Set<string | undefined>>();
  const followersOf = (own: string[], index: number): Set<string | undefined> =>
    cached(followers, own.slice(0, index).join(""), () => new Set());
  for (const own of words.values()) for (let at = 0; at <= own.length; at++) followersOf(own, at).add(own[at]);

  function shorten(name: string, own: string[]): string {
    const visible = name.slice(0, max - 1);
    if (name.length <= max || ![...words.keys()].some((other) => other !== name && other.startsWith(visible)))
      return name;
    const indexes = [...own.keys()];
    const forks = indexes.filter((at) => followersOf(own, at).size > 1);
    const label = (kept: number[]): string =>
      own
        .map((word, at) => (kept.includes(at) ? word : "…"))
        .join("")
        .replace(/-?…+/g, "…");
    // The last fork tells the name from its nearest twin, so it stays even if nothing else fits.
    const [last = own.length - 1, ...earlier] = forks.reverse();
    const kept = [last];
    for (const at of [
      ...earlier.filter((at) => at > 0),
      ...indexes.slice(last + 1),
      0,
      ...indexes.slice(0, last).reverse(),
    ])
      if (label([...kept, at]).length <= max) kept.push(at);
    return label(kept);
  }
  return new Map([...words].map(([name, own]) => [name, shorten(name, own)]));
}
