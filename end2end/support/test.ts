import { buffer } from "node:stream/consumers";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { parse } from "csv-parse/sync";
import { Hookpost, OWNER } from "./hookpost.ts";
import { Receiver } from "./receiver.ts";

export { expect };

interface Fixtures {
  settings: Record<string, string>;
  hookpost: Hookpost;
  receiver: Receiver;
  /** Signs the owner in, and gives a function that opens a screen: the default application's, or with a leading slash the instance's. */
  open: (screen: string) => Promise<void>;
  complaints: string[];
}

export const test = base.extend<Fixtures>({
  settings: [{}, { option: true }],
  hookpost: async ({ settings }, use) => {
    const hookpost = new Hookpost();
    await hookpost.start(settings);
    await use(hookpost);
    await hookpost.kill();
  },
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  receiver: async ({}, use) => {
    const receiver = new Receiver();
    await receiver.start();
    await use(receiver);
    receiver.stop();
  },
  open: async ({ hookpost, page }, use) => {
    hookpost.command(["users", "create", "--email", OWNER.email, "--role", "owner", "--password-stdin"], OWNER.password);
    const signedIn = await page.request.post(`${hookpost.url}/console/sign_in`, { data: OWNER, headers: { origin: hookpost.url } });
    await expect(signedIn).toBeOK();
    await use((screen) => visit(page, new URL(screen, `${hookpost.url}/apps/default/`).href));
  },
  // Any console error, hydration warning or request to another host fails the test.
  complaints: [
    async ({ context, hookpost }, use) => {
      const complaints: string[] = [];
      context.on("weberror", (error) => complaints.push(String(error.error())));
      context.on("console", (message) => {
        // The browser itself logs every refusal, which many tests ask for.
        const isRefusal = /^Failed to load resource: .* status of 4\d\d/.test(message.text());
        if (["error", "warning"].includes(message.type()) && !isRefusal) complaints.push(message.text());
      });
      context.on("request", (request) => {
        const own = [...hookpost.origins, "data:"];
        if (!own.some((start) => request.url().startsWith(start))) complaints.push(`a request to ${request.url()}`);
      });
      await use(complaints);
      await Promise.all(context.pages().map((page) => page.goto("about:blank")));
      expect(complaints).toEqual([]);
    },
    { auto: true },
  ],
});

/** The receiver is also the egress proxy: a plain `http` request reaches it as any other would. */
export const behindProxy = test.extend({
  settings: ({ receiver }, use) => use({ HOOKPOST_PROXY_URL: receiver.url }),
});

export async function hydrated(page: Page): Promise<void> {
  await page.locator("[data-hydrated]").waitFor({ state: "attached", timeout: 60_000 });
}

export async function visit(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await hydrated(page);
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function link(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("link", { name, exact: true });
}

export function field(within: Page | Locator, label: string): Locator {
  return within.getByLabel(label, { exact: true });
}

/** Opens a part of the endpoint form, and gives it. */
export async function unfold(page: Page, title: string): Promise<Locator> {
  const heading = page.locator("summary").getByText(title, { exact: true });
  await heading.click();
  return page.locator("details", { has: heading });
}

/** Opens a filter's chip, and gives it. */
export async function openChip(page: Page, label: string): Promise<Locator> {
  const chip = page.locator(".filter-chip", { has: page.locator("summary", { hasText: label }) });
  await chip.locator("summary").click();
  return chip;
}

/** Sets a filter that is typed into a chip. */
export async function applyChip(page: Page, label: string, texts: Record<string, string>): Promise<void> {
  const chip = await openChip(page, label);
  for (const [name, text] of Object.entries(texts)) await field(chip, name).fill(text);
  await button(chip, "Apply").click();
}

/** Follows a link to a CSV file, and gives its rows. */
export async function downloadRows(from: Locator): Promise<Record<string, string>[]> {
  const [download] = await Promise.all([from.page().waitForEvent("download"), from.click()]);
  return parse(await buffer(await download.createReadStream()), { columns: true, bom: true });
}

/** Enters the default application's portal, as a customer who was sent a link. */
export async function enterPortal(page: Page, hookpost: Hookpost, options = {}): Promise<void> {
  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links", options)).url);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await hydrated(page);
}

/** Two clicks at one place, between which the page has time to put something else there. */
export async function doubleClick(target: Locator, meanwhile: () => Promise<void>): Promise<void> {
  const { mouse } = target.page();
  await target.click();
  await meanwhile();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

/** Calls a server function of the default application, as the signed-in user. */
export async function callConsole<T>(page: Page, hookpost: Hookpost, name: string, data: object): Promise<T> {
  const options = { data: { scope: { App: "default" }, ...data }, headers: { origin: hookpost.url } };
  const answer = await page.request.post(`${hookpost.url}/console/${name}`, options);
  await expect(answer).toBeOK();
  return answer.json();
}

/** Reads the secret on screen, and closes its dialog. */
export async function saveSecret(page: Page): Promise<string> {
  const secret = await page.getByTestId("secret").innerText();
  await button(page, "I have saved it").click();
  await expect(page.getByTestId("secret")).toHaveCount(0);
  return secret;
}

export async function expectUnbrokenLayout(page: Page): Promise<void> {
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
  expect(overflow, `${page.url()} scrolls sideways`).toBeLessThanOrEqual(0);
}

export async function expectAccessible(page: Page): Promise<void> {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const found = serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`);
    expect(found, `${page.url()} in ${colorScheme}`).toEqual([]);
  }
}
