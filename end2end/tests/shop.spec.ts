import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { portalFrame, withoutThirdPartyCookies } from "../support/framing.ts";
import { freePort } from "../support/ports.ts";
import { button, expect, field, link } from "../support/test.ts";

const test = withoutThirdPartyCookies.extend<{ shopUrl: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  shopUrl: async ({}, use) => {
    const ports = { SHOP_PORT: String(await freePort()), HOOKPOST_LISTEN: `127.0.0.1:${await freePort()}` };
    const env = { ...process.env, ...ports, HOOKPOST_LOG: "error" };
    const cwd = join(import.meta.dirname, "../..");
    const shop = spawn("scripts/with-postgres", ["examples/shop/run"], { cwd, env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
    const ended = once(shop, "exit");
    for await (const line of createInterface(shop.stdout)) if (line.startsWith("The shop is at")) break;
    await use(`http://localhost:${ports.SHOP_PORT}`);
    // As Ctrl-C does.
    if (shop.pid) process.kill(-shop.pid, "SIGINT");
    await ended;
  },
});

test("in the example shop, a customer adds an endpoint in the frame and sees an order's delivery", async ({ shopUrl, page }, info) => {
  await page.goto(shopUrl);
  const frame = await portalFrame(page);
  const portal = frame.locator("body");
  await link(portal, "Add endpoint").first().click();
  await field(portal, "URL").fill(`${shopUrl}/hooks`);
  await button(portal, "Add endpoint").click();
  await expect(frame.getByTestId("secret")).toBeInViewport();
  await page.screenshot({ path: info.outputPath("secret.png") });
  await button(portal, "I have saved it").click();

  await button(page, "Place an order").click();
  await expect(page.getByRole("status")).toHaveText("Order 1 is placed.");
  await expect(frame.getByRole("row", { name: /order\.paid.*Delivered/ })).toBeVisible();
  const hiddenPixels = (): Promise<number> => frame.evaluate(() => document.documentElement.scrollHeight - innerHeight);
  await expect.poll(hiddenPixels).toBeLessThanOrEqual(1);
  await page.screenshot({ path: info.outputPath("shop.png"), fullPage: true });

  await page.goto(`${shopUrl}/?customer=globex`);
  await expect((await portalFrame(page)).getByText("No endpoints yet")).toBeVisible();
});
