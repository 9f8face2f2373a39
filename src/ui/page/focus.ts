import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

/** The key of the control that last had the focus outside the details. */
const FOCUS = "focus";

/** The box, row or card with this `data-id`. `within` tells a workload's box from its row in the panel. */
export function controlOf(id: string, within = "main"): HTMLElement | null {
  return document.querySelector(`${within} [data-id="${CSS.escape(id)}"]`);
}

/**
 * Remembers how far the panel is scrolled, and which control had the focus. The details of `node` replace the list in
 * the panel, and closing them or reloading the page would otherwise lose both.
 */
export function useScrollAndFocus(node: string, boxesOf: (id: string) => string[]): void {
  const previous = useRef<string | undefined>(undefined);
  const scrollKey = `scroll ${node}`;
  useEffect(() => {
    const remember = ({ target }: Event): void => {
      const control = (target as Element).closest<HTMLElement>("[data-id]");
      const within = control?.closest("aside, main")?.localName;
      if (control && (within === "main" || !node))
        sessionStorage.setItem(FOCUS, JSON.stringify([control.dataset.id, within]));
    };
    // Safari gives a button no focus when it is clicked.
    const types = ["focusin", "click"];
    for (const type of types) addEventListener(type, remember, true);
    return () => types.forEach((type) => removeEventListener(type, remember, true));
  }, [node]);

  useLayoutEffect(() => {
    const panel = document.querySelector("aside");
    if (!panel) return;
    const top = sessionStorage.getItem(scrollKey);
    if (top) panel.scrollTop = Number(top);
    else panel.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
    panel.onscroll = () => panel.isConnected && sessionStorage.setItem(scrollKey, String(panel.scrollTop));

    const closed = previous.current;
    previous.current = node;
    // The control that opened the details may be gone from the page, and the keyboard's place with it.
    if (node) return panel.querySelector("h2")?.focus({ preventScroll: true });
    const [id = "", within] = JSON.parse(sessionStorage.getItem(FOCUS) ?? "[]") as string[];
    const control = controlOf(id, within) ?? controlOf(boxesOf(closed ?? "")[0] ?? "");
    control?.focus({ preventScroll: closed === undefined && within === "aside" });
  }, [node]);
}
