import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base, expect, type Frame, type Page } from "@playwright/test";

/** A product on another site than Hookpost's. Its page frames each URL that is given as `src`. */
export class Product {
  url = "";
  private server = createServer((request, response) => {
    const sources = new URL(request.url ?? "/", this.url).searchParams.getAll("src");
    const frames = sources.map((src) => `<iframe title="Webhooks" src="${src}" width="600" height="700"></iframe>`);
    response.writeHead(200, { "content-type": "text/html" }).end(`<link rel="icon" href="data:,"><h1>Product</h1>${frames.join("")}${this.footer}`);
  });
  footer = "";

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://localhost:${(this.server.address() as AddressInfo).port}`;
  }

  framing(...sources: string[]): string {
    return `${this.url}/?${new URLSearchParams(sources.map((src) => ["src", src]))}`;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }
}

/** Its browser has the setting "Block third-party cookies" on. */
export const withoutThirdPartyCookies = base.extend({
  context: async ({ playwright, launchOptions, viewport }, use) => {
    const profile = mkdtempSync(join(tmpdir(), "hookpost-browser-"));
    mkdirSync(join(profile, "Default"));
    writeFileSync(join(profile, "Default/Preferences"), JSON.stringify({ profile: { cookie_controls_mode: 1 } }));
    const context = await playwright.chromium.launchPersistentContext(profile, { ...launchOptions, viewport });
    await use(context);
    await context.close();
    rmSync(profile, { recursive: true, force: true });
  },
});

/** The page's frame at this place, once it works. It also shows that an ordinary cookie is refused there. */
export async function portalFrame(page: Page, place = 0): Promise<Frame> {
  const frame = await (await page.locator("iframe").nth(place).elementHandle())?.contentFrame();
  if (!frame) throw new Error("the page has no such frame");
  await frame.locator("[data-hydrated]").waitFor({ state: "attached", timeout: 60_000 });
  const kept = await frame.evaluate(() => {
    document.cookie = "probe=1; SameSite=None; Secure";
    return document.cookie;
  });
  expect(kept, "third-party cookies are not blocked").toBe("");
  return frame;
}
