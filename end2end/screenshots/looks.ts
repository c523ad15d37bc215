import { join } from "node:path";

import type { Page } from "@playwright/test";

export function review(name: string): string {
  return join(import.meta.dirname, `../test-results/screens/${name}.png`);
}

/** Light, dark and on a phone. It leaves the page light and wide. */
export async function saveThreeLooks(page: Page, name: string): Promise<void> {
  await page.screenshot({ path: review(name), fullPage: true });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.screenshot({ path: review(`${name}-dark`), animations: "disabled" });
  await page.setViewportSize({ width: 375, height: 1200 });
  await page.screenshot({ path: review(`${name}-phone`) });
  await page.setViewportSize({ width: 1280, height: 800 });
  await page.emulateMedia({ colorScheme: "light" });
}
