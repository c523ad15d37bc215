import type { Locator, Page } from "@playwright/test";
import { applyChip, button, downloadRows, expect, field, link, test } from "../support/test.ts";

const rowsOf = (page: Page): Locator => page.locator("tbody tr");

test("an old event with the subject is shown at once, beside those that mention it", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.api("POST", "/events", { type: "order.paid", subject: "A-4711", data: {} });
  await hookpost.publish("page.viewed", 1000);
  const events = Array.from({ length: 60 }, () => ({ type: "mail.sent", data: { about: "A-4711" } }));
  await hookpost.api("POST", "/events/batch", { events });
  for (const screen of ["log?q=A-4711", "log?view=events&q=A-4711"]) {
    await open(screen);
    await expect(link(page, "order.paid")).toHaveCount(1);
    await expect(link(page, "mail.sent")).toHaveCount(50);
    await button(page, "Look further back").click();
    await expect(button(page, /Look further back|Stop/)).toBeHidden();
    await expect(rowsOf(page)).toHaveCount(61);
    await expect(rowsOf(page).last()).toContainText("order.paid");
  }
});

test("a search finds text that the publisher wrote with escapes", async ({ hookpost, open, page }) => {
  const body = String.raw`{"type": "user.created", "data": {"name": "M\u00fcller"}}`;
  const published = await page.request.post(`${hookpost.url}/v1/api/events`, { data: Buffer.from(body), headers: { authorization: `Bearer ${hookpost.key}` } });
  await expect(published).toBeOK();
  await open("log?view=events&q=Müller");
  await expect(link(page, "user.created")).toBeVisible();
});

test("a row far down the log is announced when it comes to match", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, events: ["order.*"], active: false });
  await hookpost.addEndpoint({ url: receiver.url, events: ["page.*"], active: false });
  await hookpost.addEndpoint({ url: receiver.url, events: ["user.*"] });
  await hookpost.publish("order.paid");
  for (let batch = 0; batch < 3; batch++) await hookpost.publish("page.viewed", 1000);
  await hookpost.publish("user.created");
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=delivered")).toHaveLength(1);
  await open("log?status=delivered");
  await expect(button(page, "Stop")).toBeHidden();

  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { active: true });
  await hookpost.api("POST", `/webhooks/${webhook.id}/recover`);
  await button(page, "Show 1 that now matches").click();
  await expect(rowsOf(page)).toHaveText([/user\.created/, /order\.paid/]);
});

test("a row that stops matching is no news, and a new one keeps the loaded pages", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid", 110);
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { active: true });
  await open("log?status=missed");
  const rows = rowsOf(page);
  await button(rows.first(), "Replay").click();
  await expect(rows.first()).toContainText("Delivered");
  await expect(button(page, /^Show/)).toBeHidden();

  await button(page, "Look further back").click();
  await expect(rows).toHaveCount(100);
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { active: false });
  await hookpost.publish("order.shipped");
  await button(page, "Show 1 new").click();
  await expect(rows).toHaveCount(101);
  await expect(rows.first()).toContainText("order.shipped");
});

for (const screen of ["log", "log?view=events"]) {
  test(`an erased person's rows leave ${screen}, and the panel`, async ({ hookpost, receiver, open, page }) => {
    await hookpost.addEndpoint({ url: receiver.url });
    await hookpost.api("POST", "/events", { type: "user.created", subject: "usr_7", data: {} });
    await hookpost.publish("page.viewed", 60);
    await open(screen);
    await button(page, "Look further back").click();
    await link(page, "user.created").click();
    await expect(page.getByRole("complementary")).toContainText("usr_7");
    await hookpost.api("DELETE", "/events?subject=usr_7");
    await expect(rowsOf(page)).toHaveCount(60);
    await expect(page.getByText("usr_7")).toHaveCount(0);
    await expect(page.getByRole("complementary")).toBeHidden();
  });
}

test("a filter that cannot work says why, and can be removed alone", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.api("DELETE", `/webhooks/${webhook.id}`);
  const wrong = {
    "since=2021-01-01T00:00:00Z&until=2020-01-01T00:00:00Z": "Until must be later than From.",
    "type=*.paid": "A * can only stand at the end.",
    [`endpoint=${webhook.id}`]: "If it was deleted, its deliveries went with it.",
    "code=five": "a status code such as 503, or a class such as 5xx",
    "error=slow": "a kind of failure, such as timeout",
  };
  for (const [filter, advice] of Object.entries(wrong)) {
    await open(`log?q=kept&${filter}`);
    await expect(page.getByRole("alert")).toContainText(advice);
    await link(page, "Remove this filter").click();
    await expect(page.getByText("No match")).toBeVisible();
    await expect(field(page, "Search")).toHaveValue("kept");
  }
});

test("a link's seconds are kept until that time is changed", async ({ open, page }) => {
  const range = "since=2020-01-01T00%3A00%3A10.500Z&until=2020-01-01T00%3A00%3A40.000Z";
  await open(`log?${range}`);
  await field(page, "Status").selectOption("missed");
  await expect(page).toHaveURL(new RegExp(`log\\?status=missed&${range}$`));
  await applyChip(page, "Time", { Until: "2020-01-01T06:30" });
  await expect(page).toHaveURL(/since=2020-01-01T00%3A00%3A10.500Z&until=2020-01-01T01%3A00%3A00.000Z$/);
});

test("failures for a ticket are exported, and all that match are replayed, beyond the rows on screen", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid", 130);
  await hookpost.api("POST", "/events", { type: "user.created", subject: "=1+1", data: {} });
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { active: true });
  await open("log?view=events&type=user.*");
  expect(await downloadRows(link(page, "Export"))).toMatchObject([{ type: "user.created", subject: "'=1+1" }]);

  await open("log");
  await field(page, "Status").selectOption("Abandoned or missed");
  await applyChip(page, "Event type", { "Event type": "order.*" });
  await expect(link(page, "user.created")).toHaveCount(0);
  const exported = await downloadRows(link(page, "Export"));
  expect(exported.map(({ status }) => status)).toEqual(Array(130).fill("missed"));

  await page.getByRole("checkbox", { name: "Select all" }).check();
  await button(page, "Select all that match").click();
  await button(page, "Replay 130").click();
  await expect(page.getByText("Replayed 130 deliveries.")).toBeVisible();
  await expect.poll(() => receiver.accepted).toHaveLength(130);
  await link(page, "Remove the filter Event type").click();
  await expect(rowsOf(page)).toHaveText([/user\.created/]);
});

test("after a lost answer, what was sent again is no longer selected", async ({ hookpost, receiver, open, page, complaints }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.publish("order.paid", 3);
  await open("log");
  await page.getByRole("checkbox", { name: "Select all" }).check();
  await button(page, "Send 3 delivered again").click();
  await page.route("**/replay_deliveries", async (route) => {
    await route.fetch();
    await route.abort();
  });
  await button(page, "Send again").click();
  await expect(page.getByText("3 deliveries may have been sent again")).toBeVisible();
  await expect(button(page, /again$/)).toHaveCount(0);
  await expect.poll(() => receiver.accepted).toHaveLength(6);
  expect(complaints.splice(0)).toEqual([expect.stringContaining("ERR_FAILED")]);
});
