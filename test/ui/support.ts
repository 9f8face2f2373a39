import { afterAll, afterEach, beforeAll, expect } from "@jest/globals";
import axe from "axe-core";
import type { Browser, Locator, Page } from "playwright-core";
import { startPage } from "../sandbox/page.ts";
import { LAPTOP, launchChromium } from "./chromium.ts";

let browser: Browser;
const opened: (() => Promise<void>)[] = [];

beforeAll(async () => void (browser = await launchChromium()));
afterEach(() => Promise.all(opened.splice(0).map((close) => close())));
afterAll(() => browser?.close());

/** Runs `kubeneeds ui` and opens its URL. The test fails if the page logs an error or asks another host for anything. */
export async function openPage(args: string[], env?: NodeJS.ProcessEnv) {
  const server = await startPage(args, env);
  const context = await browser.newContext({ viewport: LAPTOP, permissions: ["clipboard-read", "clipboard-write"] });
  const page = await context.newPage();
  const problems: string[] = [];
  page.setDefaultTimeout(20_000);
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(server.url) || problems.push(request.url()));
  opened.push(async () => {
    await context.close();
    const { code, stderr } = await server.stop();
    const printed = stderr.replace(/^warning: the API server .*; (trying again|still waiting)\n/gm, "");
    expect({ problems, code, printed }).toEqual({ problems: [], code: 0, printed: "" });
  });
  await page.goto(server.url);
  await page.getByRole("main").waitFor();
  return { page, server, problems };
}

/** The graph's boxes, as the first lines of their tooltips, in alphabetical order. */
export async function boxes(page: Page, selector = ""): Promise<string[]> {
  const labels = await page.locator(`.box${selector}`).evaluateAll((all) => all.map((box) => box.title.split("\n")[0]));
  return labels.map((label) => label.replace(/ in \S+:/, ":")).sort();
}

export function box(page: Page, title: string) {
  return page.locator(`.box[data-id$=":${title}"]`);
}

export function causesOf(page: Page) {
  return page.getByRole("list", { name: "Root causes" }).locator("> li > button");
}

/** Whether all of an element shows, in spite of scrolling. */
export function isOnScreen(locator: Locator): Promise<boolean> {
  return locator.evaluate(
    (element) =>
      new Promise((resolve) =>
        new IntersectionObserver(([{ intersectionRatio }]) => resolve(intersectionRatio > 0.98)).observe(element),
      ),
  );
}

/** Runs all of axe's default rules on the page as it stands, in light and in dark. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations, passes } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
    expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`))).toEqual([]);
    expect(passes.map(({ id }) => id)).toContain("color-contrast");
  }
}
