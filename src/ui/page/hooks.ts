import { createContext } from "preact";
import { useCallback, useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Update, ViewEvent } from "../view.ts";
import type { Model } from "./model.ts";
import { type Aftermath, aftermathOf } from "./ranking.ts";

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
    // A search is one step in the history: its first letter adds the entry, and later letters change that entry.
    const typing = Object.keys(change).join() === "q";
    const step = typing && history.state === "typing" ? "replaceState" : "pushState";
    if (url.href !== location.href) history[step](typing ? "typing" : null, "", url);
    setChoices(next);
  }, []);
  return [choices, choose];
}

/** Undefined while the chosen root cause is still one, and if the page never saw what it stopped. */
export function useAftermath(model: Model, id: string): Aftermath | undefined {
  const seen = useRef(new Map<string, string[]>()).current;
  const cause = model.causeOf(id);
  if (cause) seen.set(id, cause.workloads);
  const stopped = seen.get(id);
  return cause || !stopped ? undefined : aftermathOf(model, stopped);
}

/** The latest update and, if the command that serves this page no longer answers, since when. */
export function useUpdates(): { update?: Update; disconnectedAt?: number } {
  const [update, setUpdate] = useState<Update>();
  const [disconnectedAt, setDisconnectedAt] = useState<number>();
  useEffect(() => {
    let source: EventSource | undefined;
    // A browser allows six connections to a host, so a tab that nobody sees gives its own up.
    const follow = (): void => {
      source?.close();
      if (document.hidden) return;
      source = new EventSource("updates");
      source.onerror = () => setDisconnectedAt((since) => since ?? Date.now());
      source.onmessage = ({ data }: MessageEvent<string>) => {
        setDisconnectedAt(undefined);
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
  return { update, disconnectedAt };
}

/** When the page stopped getting updates. It cannot tell that a hold went on after that, so its ages and bars stop there. */
export const StaleSince = createContext<number | undefined>(undefined);

/** The time, each second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return useContext(StaleSince) ?? Date.now();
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
