import type { Locator, Page } from "@playwright/test";
import { applyChip, button, expect, expectAccessible, expectUnbrokenLayout, field, hydrated, link, openChip, test, visit } from "../support/test.ts";

const rowsOf = (page: Page): Locator => page.locator("tbody tr");
const scrolled = (page: Page): Promise<number> => page.evaluate(() => window.scrollY);

test("a row opens beside the list, which keeps its pages and its scroll, and arrow keys move on", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url, active: false });
  const events = Array.from({ length: 120 }, (_, n) => ({ type: "order.paid", subject: `order-${n}`, data: {} }));
  const published = await hookpost.api<{ id: string }[]>("POST", "/events/batch", { events });
  await open("log");
  await button(page, "Look further back").click();
  const rows = rowsOf(page);
  await expect(rows).toHaveCount(100);
  const row = rows.filter({ hasText: "order-22" });
  await expect(row).toContainText(published[22]?.id ?? "its event's id");
  await row.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const before = await scrolled(page);
  expect(before).toBeGreaterThan(0);

  await row.getByText("order-22").click();
  const panel = page.getByRole("complementary", { name: "Delivery" });
  await expect(panel).toContainText("order-22");
  await page.keyboard.press("ArrowUp");
  await expect(panel).toContainText("order-23");
  await expect(page.locator("tr[aria-current]")).toContainText("order-23");
  await page.keyboard.press("Escape");
  await expect(panel).toBeHidden();
  await expect(link(rows.filter({ hasText: "order-23" }), "order.paid")).toBeFocused();
  await expect(rows).toHaveCount(100);
  expect(await scrolled(page)).toBe(before);

  for (let step = 0; step < 3; step++) await page.keyboard.press("ArrowDown");
  await expect(rows).toHaveCount(120);
  await page.keyboard.press("Enter");
  await expect(panel).toContainText("order-20");
  await button(panel, "Older").click();
  await expect(panel).toContainText("order-19");
});

test("the panel passes axe, fits a phone, and leaves a field its arrow keys", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/missing` });
  await hookpost.publish("order.paid");
  await hookpost.publish("order.shipped");
  for (const screen of ["log", "log?view=events"]) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await open(screen);
    await link(page, "order.shipped").click();
    const panel = page.getByRole("complementary");
    await expect(panel.getByRole("heading", { name: "order.shipped" })).toBeVisible();
    await field(page, "Search").press("ArrowDown");
    await expect(page.locator("tr[aria-current]")).toContainText("order.shipped");
    await expectAccessible(page);
    await page.setViewportSize({ width: 375, height: 800 });
    await expectUnbrokenLayout(page);
    await button(panel, "Close").click();
    await expect(panel).toBeHidden();
  }
});

test("a portal visitor replays selected rows, and is told which were skipped", async ({ hookpost, receiver, page }) => {
  await hookpost.api("PATCH", "/policy", { retry_waits: [] });
  await hookpost.addEndpoint({ url: `${receiver.url}/on`, events: ["order.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/off`, events: ["user.*"], active: false });
  await hookpost.publish("order.created");
  await expect.poll(() => receiver.accepted.length).toBe(1);
  receiver.status = 500;
  await hookpost.publish("order.paid", 3);
  await hookpost.publish("user.created");
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=abandoned")).toHaveLength(3);
  receiver.status = 200;
  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links")).url);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await visit(page, `${hookpost.url}/portal/log`);

  const rows = rowsOf(page);
  await field(page, "Select all").check();
  await rows.filter({ hasText: "order.paid" }).first().getByRole("checkbox").uncheck();
  await expect(page.getByRole("complementary")).toBeHidden();
  await button(page, "Replay 3").click();
  await expect(page.getByText("Replayed 2 deliveries. Skipped 1 whose endpoint is off.")).toBeVisible();
  await expect(rows).toHaveText([/Missed/, /Abandoned/, /Delivered/, /Delivered/, /Delivered/]);
  await expect(rows.first().getByRole("checkbox")).toBeChecked();
  expect(receiver.accepted).toHaveLength(3);

  await button(page, "Send 1 delivered again").click();
  await button(page.getByRole("dialog"), "Send again").click();
  await expect.poll(() => receiver.accepted.length).toBe(4);
  expect(receiver.accepted[3]?.body).toBe(receiver.accepted[0]?.body);
});

test("filters survive the switch of views, and the way back from an event", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid");
  await hookpost.publish("user.created");
  await open("log?status=missed");
  await link(page, "Events").click();
  await expect(page.getByText("They are kept for Deliveries.")).toBeVisible();
  await applyChip(page, "Event type", { "Event type": "order.*" });
  await expect(rowsOf(page)).toHaveCount(1);

  await link(page, "order.paid").click();
  await link(page, "Open as a page").click();
  await page.waitForURL(/events\/evt_/);
  await link(page, "See attempts").click();
  await page.waitForURL(/deliveries\//);
  await page.reload();
  await hydrated(page);
  await link(page.getByRole("main"), "Log").click();
  await link(page, "Deliveries").click();
  await expect(field(page, "Status")).toHaveValue("missed");
  await expect(field(page, "Event type")).toHaveValue("order.*");
  await expect(rowsOf(page)).toHaveText([/order\.paid.*Missed/s]);
});

test("deliveries are filtered by a class of status codes, and by the kind of failure", async ({ hookpost, receiver, open, page }) => {
  receiver.status = 503;
  await hookpost.addEndpoint({ url: `${receiver.url}/busy`, events: ["order.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/missing`, events: ["order.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/moved`, events: ["user.*"] });
  await hookpost.publish("order.paid");
  await expect.poll(() => receiver.requests.length).toBe(2);
  receiver.status = 302;
  await hookpost.publish("user.created");
  await open("log?code=5xx");
  await expect(rowsOf(page)).toHaveText([/busy.*503/s]);
  await link(page, "Remove the filter Response code").click();
  await expect(rowsOf(page)).toHaveCount(3);
  await openChip(page, "Error");
  await field(page, "Error").selectOption("redirect");
  await button(page, "Apply").click();
  await expect(rowsOf(page)).toHaveText([/moved.*302/s]);
});

test("endpoints whose URLs differ only at the end are told apart", async ({ hookpost, receiver, open, page }) => {
  const start = `${receiver.url}/integrations/webhooks/incoming/hookpost`;
  await hookpost.addEndpoint({ url: `${start}/prod` });
  await hookpost.addEndpoint({ url: `${start}/staging` });
  await hookpost.addEndpoint({ url: `${start}/billing`, description: "Invoices" });
  await hookpost.publish("order.paid");
  await open("log");
  for (const text of [/^[^/]*\/prod$/, /^[^/]*\/staging$/, /^Invoices$/]) {
    await expect(rowsOf(page).getByText(text)).toBeInViewport({ ratio: 1 });
  }
  await openChip(page, "Endpoint");
  const choices = await field(page, "Endpoint").getByRole("option").allTextContents();
  for (const text of [/^127.*….*\/prod$/, /^127.*….*\/staging$/, /^Invoices/]) expect(choices).toContainEqual(expect.stringMatching(text));
});
