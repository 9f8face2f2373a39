import { useCallback, useEffect, useState } from "preact/hooks";
import type { Update, ViewEvent } from "../view.ts";

const KEYS = ["view", "q", "namespace", "state", "cause", "node"] as const;
const EVENTS_MS = 700;

/** All that the user has chosen. It lives in the URL, so a reload or a bookmark keeps it. */
export type Choices = Record<(typeof KEYS)[number], string>;
export type Choose = (change: Partial<Choices>) => void;

function readChoices(): Choices {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(KEYS.map((key) => [key, query.get(key) ?? ""])) as Choices;
}

export function useChoices(): [Choices, Choose] {
  const [choices, setChoices] = useState(readChoices);
  useEffect(() => {
    const read = (): void => setChoices(readChoices());
    addEventListener("popstate", read);
    return () => removeEventListener("popstate", read);
  }, []);
  const choose = useCallback<Choose>((change) => {
    const next = { ...readChoices(), ...change };
    const url = new URL(location.href);
    url.search = String(new URLSearchParams(Object.entries(next).filter(([, value]) => value)));
    // Back should not step through a search letter by letter.
    if (url.href !== location.href) history["q" in change ? "replaceState" : "pushState"](null, "", url);
    setChoices(next);
  }, []);
  return [choices, choose];
}

/** The latest update, and whether the command that serves this page still answers. */
export function useUpdates(): { update?: Update; connected: boolean } {
  const [update, setUpdate] = useState<Update>();
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let source: EventSource | undefined;
    // A browser allows six connections to a host, so a tab that nobody sees gives its own up.
    const follow = (): void => {
      source?.close();
      if (document.hidden) return;
      source = new EventSource("updates");
      source.onerror = () => setConnected(false);
      source.onmessage = ({ data }: MessageEvent<string>) => {
        setConnected(true);
        setUpdate(JSON.parse(data) as Update);
      };
    };
    follow();
    document.addEventListener("visibilitychange", follow);
    return () => {
      document.removeEventListener("visibilitychange", follow);
      source?.close();
    };
  }, []);
  return { update, connected };
}

/** The time, each second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** The server answers from a watch, so asking often costs the cluster nothing. */
export function useEvents(id: string): ViewEvent[] | "loading" | "forbidden" {
  const [answer, setAnswer] = useState<{ id: string; events?: ViewEvent[] }>();
  useEffect(() => {
    let active = true;
    const load = async (): Promise<void> => {
      // The banner says when contact is lost. Until it is back, the last answer stays.
      const response = await fetch(`events?${new URLSearchParams({ id })}`).catch(() => undefined);
      const body = response?.ok && ((await response.json()) as { events?: ViewEvent[] });
      if (!active) return;
      if (body) setAnswer({ id, ...body });
      setTimeout(() => active && load(), EVENTS_MS);
    };
    void load();
    return () => void (active = false);
  }, [id]);
  return answer?.id === id ? (answer.events ?? "forbidden") : "loading";
}
