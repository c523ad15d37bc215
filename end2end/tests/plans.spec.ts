// What an operator does to customers: limits, suspension and usage.
import type { Hookpost } from "../support/hookpost.ts";
import { button, downloadRows, enterPortal, expect, field, link, test, visit } from "../support/test.ts";

async function addCustomer(hookpost: Hookpost, name: string, url: string, events: number): Promise<void> {
  const id = name.toLowerCase();
  await hookpost.api("PUT", `/applications/${id}`, { name, trusted: true });
  await hookpost.addEndpoint({ url }, id);
  await hookpost.publish("order.paid", events, id);
}

test("a plan is set in the console, holds, and is shown to the customer", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  await open("settings");
  await button(page, "Change limits").click();
  await field(page, "Endpoints").fill("1");
  await field(page, "Deliveries a month").fill(" 5 ");
  await field(page, "Keep events for").fill("7");
  await button(page, "Save limits").click();
  await expect(field(page, "Keep events for")).toHaveAccessibleDescription(/with its unit/);
  await field(page, "Keep events for").fill("7 days");
  // What somebody else sets while the form is open stays.
  await hookpost.api("PATCH", "/applications/default", { limits: { deliveries_per_second: 50 } });
  await button(page, "Save limits").click();
  await page.getByRole("checkbox", { name: "Delete the events that are older than 7 days, for good" }).check();
  await button(page, "Save limits").click();
  await expect(page.getByText("The limits are saved.")).toBeVisible();
  const limits = { endpoints: 1, deliveries_per_second: 50, deliveries_per_month: 5, retention_seconds: 604_800 };
  expect(await hookpost.api("GET", "/applications/default")).toMatchObject({ limits });

  await hookpost.publish("order.paid", 7);
  await expect.poll(() => receiver.accepted).toHaveLength(5);
  await enterPortal(page, hookpost);
  await expect(page.getByText("This month's limit of 5 deliveries is used up.")).toBeVisible();
  await link(page, "Settings").click();
  await expect(page.getByRole("region", { name: "Limits and use" }).getByRole("definition")).toHaveText(["5 of 5", "1 of 1", "50", "7 days"]);
  await expect(button(page, /Change limits|Suspend/)).toHaveCount(0);
  await visit(page, `${hookpost.url}/portal/endpoints/new`);
  await field(page, "URL").fill(`${receiver.url}/second`);
  await button(page, "Add endpoint").click();
  await expect(page.getByRole("alert")).toContainText("The limit on endpoints is 1.");
});

test("a suspended customer is told so, and gets all that waited once it is lifted", async ({ hookpost, receiver, open, page, context }) => {
  await hookpost.api("PATCH", "/branding", { support_url: "https://example.com/help" });
  await hookpost.addEndpoint({ url: receiver.url });
  const portal = await context.newPage();
  await enterPortal(portal, hookpost);
  await open("settings");
  await button(page, "Suspend").click();
  await button(page.getByRole("dialog"), "Suspend").dblclick();
  await expect(portal.getByText("This account is suspended.")).toBeVisible();
  await expect(link(portal, "Contact support")).toHaveAttribute("href", "https://example.com/help");
  await hookpost.publish("order.paid", 3);
  await expect(portal.locator("tbody tr")).toHaveCount(3);
  await expect(button(portal, /Send test|Replay/).or(link(portal, "Add endpoint"))).toHaveCount(0);
  expect(receiver.requests).toEqual([]);

  await button(page, "Lift the suspension").click();
  await button(page.getByRole("dialog"), "Lift the suspension").click();
  await expect(portal.getByRole("row", { name: /Delivered/ })).toHaveCount(3);
  await expect(portal.getByText("This account is suspended.")).toBeHidden();
  expect(receiver.requests).toHaveLength(3);
});

test("applications are sorted, grouped and searched", async ({ hookpost, receiver, open, page }) => {
  await addCustomer(hookpost, "Acme", receiver.url, 9);
  await addCustomer(hookpost, "Globex", `${receiver.url}/missing`, 1);
  await addCustomer(hookpost, "Initech", receiver.url, 4);
  await hookpost.api("PATCH", "/applications/acme", { limits: { deliveries_per_month: 10 } });
  await hookpost.api("PATCH", "/applications/initech", { suspended: true });
  await open("/home");
  await expect(page.getByText("1 application near or at the monthly limit.")).toBeVisible();
  await link(page, "Applications").click();
  const rows = page.locator("tbody tr");
  await field(page, "Order").selectOption("volume");
  await expect(rows).toContainText([/Acme.*Healthy.*9 of 10/s, /Initech.*Suspended/s, /Globex.*1 failing/s]);
  for (const [group, name] of [["In trouble", "Globex"], ["Near their limit", "Acme"], ["Suspended", "Initech"]] as const) {
    await link(page, group).click();
    await expect(rows.getByRole("link")).toHaveText([name]);
  }
  await link(page, "All").click();
  await field(page, "Search applications").fill(" GLOB");
  await page.keyboard.press("Enter");
  await expect(rows).toHaveCount(1);
  await link(page, "Globex").click();
  await expect(page.getByRole("navigation", { name: "Main" }).getByRole("link")).toContainText(["Home", "Endpoints", "Log", "Overview", "Sources", "Send event", "Settings"]);
});

test("a month's usage is shown and downloaded, with that of a customer who has gone", async ({ hookpost, receiver, open, page }) => {
  await addCustomer(hookpost, "Acme", receiver.url, 9);
  await addCustomer(hookpost, "Globex", receiver.url, 2);
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=delivered", undefined, "*")).toHaveLength(11);
  await hookpost.api("DELETE", "/applications/globex");
  await open("/usage");
  await expect(page.getByRole("region", { name: "Totals" }).getByRole("definition")).toContainText(["11", "11", "11"]);
  await expect(page.locator("tbody tr")).toHaveText([/Acme.*acme.*9/s, /Deleted.*globex.*2/s]);
  await expect(page.locator("tbody").getByRole("link")).toHaveText(["Acme"]);
  const months = page.getByRole("group", { name: "By month" });
  await months.press("ArrowLeft");
  await expect(months.getByRole("status")).toContainText("Deliveries 11");
  const rows = await downloadRows(link(page, "Download CSV"));
  expect(rows.map((row) => `${row.client_id} ${row.deliveries}`).sort()).toEqual(["acme 9", "globex 2"]);

  await field(page, "Month").selectOption({ index: 1 });
  await expect(page.getByText("No use in this month")).toBeVisible();
  expect(await downloadRows(link(page, "Download CSV"))).toEqual([]);
});

test("on a phone the navigation folds into a menu", async ({ open, page }) => {
  await page.setViewportSize({ width: 375, height: 667 });
  await open("endpoints");
  expect((await page.getByRole("banner").boundingBox())?.height).toBeLessThan(667 / 10);
  await expect(link(page, "Log")).toBeHidden();
  await button(page, "Menu").click();
  await link(page, "Log").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Log");
  await expect(link(page, "Overview")).toBeHidden();
});
