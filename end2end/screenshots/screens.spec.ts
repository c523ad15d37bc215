import { join } from "node:path";
import { DIALOGS, setScene } from "../support/scene.ts";
import { button, test, visit } from "../support/test.ts";

const IN_DOCS = ["endpoints", "log", "event", "delivery"];

test("the docs' screenshots, and every screen in three looks for review", async ({ hookpost, receiver, open, page }) => {
  const review = (name: string): string => join(import.meta.dirname, `../test-results/screens/${name}.png`);
  await open("endpoints");
  await page.screenshot({ path: review("empty") });
  const screens = await setScene(hookpost, receiver);
  for (const [name, screen] of Object.entries(screens)) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.emulateMedia({ colorScheme: "light" });
    await open(screen);
    if (IN_DOCS.includes(name)) await page.screenshot({ path: join(import.meta.dirname, `../../docs/images/${name}.png`) });
    await page.screenshot({ path: review(name), fullPage: true });
    await page.emulateMedia({ colorScheme: "dark" });
    await page.screenshot({ path: review(`${name}-dark`) });
    await page.setViewportSize({ width: 375, height: 1200 });
    await page.screenshot({ path: review(`${name}-phone`) });
  }

  await page.setViewportSize({ width: 1280, height: 800 });
  await page.emulateMedia({ colorScheme: "light" });
  for (const [name, opener] of Object.entries(DIALOGS)) {
    await open(screens[name] ?? "");
    await button(page, opener).first().click();
    await page.screenshot({ path: review(`${name}-dialog`) });
  }
  const portal = await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links");
  await visit(page, portal.url);
  await page.screenshot({ path: review("portal-door") });
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await page.screenshot({ path: review("portal") });
  await page.context().clearCookies();
  await visit(page, `${hookpost.url}/sign-in`);
  await page.screenshot({ path: review("sign-in") });
});
