import { join } from "node:path";
import { setScene } from "../support/scene.ts";
import { test } from "../support/test.ts";

const IN_DOCS = ["endpoints", "log", "event", "delivery"];

test("the docs' screenshots, and every screen in three looks for review", async ({ hookpost, receiver, open, page }) => {
  const review = (name: string): string => join(import.meta.dirname, `../test-results/screens/${name}.png`);
  for (const [name, screen] of Object.entries(await setScene(hookpost, receiver))) {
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
});
