import { applyChip, button, expect, field, hydrated, link, openChip, test, visit } from "../support/test.ts";

test("an order under 50,000 newer events is found, explained and mended in three clicks", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { retry_waits: [] });
  await hookpost.addEndpoint({ url: `${receiver.url}/shop`, events: ["order.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/users`, events: ["user.*"] });
  [receiver.status, receiver.responseBody] = [500, "null pointer in OrderHandler"];
  await hookpost.api("POST", "/events", { type: "order.paid", data: { order: "A-4711" } });
  await hookpost.addEndpoint({ url: `${receiver.url}/later`, events: ["order.*"] });
  for (let n = 0; n < 50; n++) await hookpost.publish("page.viewed", 1000);
  receiver.status = 200;

  await open("endpoints");
  await page.getByRole("searchbox", { name: "Find an event" }).fill("A-4711");
  await page.keyboard.press("Enter");
  await link(page, "order.paid").click();
  const verdicts = [/Abandoned.*\/shop.*ran into an error \(500\)/, /Added later.*\/later/, /Not subscribed.*\/users/];
  await expect(page.getByRole("listitem")).toHaveText(verdicts);
  await link(page, "See attempts").click();
  await expect(page.getByRole("group", { name: "Request" })).toContainText(/POST http.*\/shop[^]*hookpost-signature: t=/);
  await expect(page.getByRole("group", { name: "Response" })).toContainText("null pointer in OrderHandler");
  await button(page, "Replay").click();
  await expect(page.getByText("Delivered", { exact: true })).toBeVisible();

  await button(page, "Copy body").click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(receiver.accepted[0]?.body);
});

test("a search shows how far it has looked, stops, and says no match only at the end", async ({ hookpost, open, page }) => {
  for (let n = 0; n < 4; n++) await hookpost.publish("page.viewed", 1000);
  const gate = resolvers();
  await page.route("**/read_log", async (route) => {
    if (route.request().postDataJSON().cursor) await gate.promise;
    await route.continue();
  });
  await open("log?view=events&q=nowhere");
  await expect(page.getByText(/Searching… Looked back to/)).toBeVisible();
  await button(page, "Stop").click();
  gate.resolve();
  await expect(page.getByText("No match")).toBeHidden();
  await button(page, "Look further back").click();
  await expect(page.getByText("No match")).toBeVisible();
});

function resolvers(): { promise: Promise<void>; resolve: () => void } {
  let resolve = (): void => {};
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}

test("filters live in the URL, and a pasted id jumps", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.addEndpoint({ url: `${receiver.url}/missing`, events: ["user.*"] });
  await hookpost.publish("order.paid");
  const [event] = await hookpost.publish("user.created");
  await open("log");
  const rows = page.locator("tbody tr");
  await expect(rows).toHaveCount(3);
  await applyChip(page, "Event type", { "Event type": "User.Created" });
  await applyChip(page, "Time", { From: "2020-01-01T05:30" });
  await field(page, "Status").selectOption("pending");
  await expect(page).toHaveURL(/log\?status=pending&type=User.Created&since=2020-01-01T00%3A00%3A00.000Z$/);
  await expect(rows).toHaveText([/missing.*Retrying.*404/s]);

  await page.reload();
  await hydrated(page);
  await expect(field(page, "From")).toHaveValue("2020-01-01T05:30");
  await link(page, "Clear").click();
  await expect(rows).toHaveCount(3);
  await expect(field(page, "Event type")).toHaveValue("");
  await field(page, "Search").fill(` ${event?.id.toUpperCase()} `);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`/events/${event?.id}$`));
});

test("statuses change and rows arrive without moving what is read or typed", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid");
  await open("log");
  await openChip(page, "Subject");
  await field(page, "Subject").pressSequentially("half-ty");
  const row = page.locator("tbody tr");
  const place = await row.boundingBox();

  await hookpost.publish("order.shipped", 60);
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { active: true });
  await hookpost.api("POST", `/webhooks/${webhook.id}/recover`);
  await expect(row).toHaveText([/order\.paid.*Delivered/s]);
  expect(await row.boundingBox()).toEqual(place);
  await expect(field(page, "Subject")).toBeFocused();
  await expect(field(page, "Subject")).toHaveValue("half-ty");
  await page.keyboard.press("Escape");
  await button(page, "Show 50+ new").click();
  await expect(row).toHaveCount(50);
  await button(page, "Look further back").click();
  await expect(row).toHaveCount(61);
});

test("an event with many endpoints shows the failure first, and the rest on request", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/missing` });
  for (let number = 0; number < 59; number++) await hookpost.addEndpoint({ url: receiver.url, events: ["other"] });
  const [event] = await hookpost.publish("order.paid");
  await open(`events/${event?.id}`);
  const verdicts = page.getByRole("region", { name: "Who got it" }).getByRole("listitem");
  await expect(verdicts).toHaveCount(50);
  await expect(verdicts.first()).toContainText("/missing");
  await button(page, "Show all 60").click();
  await expect(verdicts).toHaveCount(60);
});

test("ten open tabs all show a delivery", async ({ hookpost, receiver, open, page, context }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  await open("endpoints");
  for (let more = 0; more < 9; more++) await visit(await context.newPage(), page.url());
  await hookpost.publish("order.paid");
  for (const tab of context.pages()) await expect(tab.getByRole("row", { name: /Delivered/ })).toBeVisible();
});

test("a hidden tab asks for nothing", async ({ open, page }) => {
  await page.clock.install();
  await open("endpoints");
  const setHidden = (value: boolean): Promise<unknown> => page.evaluate((value) => void Object.defineProperty(document, "hidden", { value, configurable: true }), value);
  await setHidden(true);
  await page.evaluate(() => {
    const original = window.fetch;
    window.fetch = (...args) => ((document.body.dataset.asked = "yes"), original(...args));
  });
  await page.clock.runFor(60_000);
  await expect(page.locator("body")).not.toHaveAttribute("data-asked");
  await setHidden(false);
  await expect(page.locator("body")).toHaveAttribute("data-asked");
});

test("a redirect is explained, and the overview shows the trouble", async ({ hookpost, receiver, open, page }) => {
  [receiver.status, receiver.responseHeaders] = [308, { location: "https://example.com/moved" }];
  await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.publish("order.paid", 5);
  await open("overview");
  const hourly = page.getByRole("group", { name: "Attempts per hour" });
  await expect(hourly.locator("text").filter({ hasText: /^\d+$/ })).toHaveText(["0", "3", "6"]);
  await hourly.locator("[data-place]", { has: page.locator(".fill-plot-bad:not([height='0'])") }).hover();
  await expect(hourly.getByRole("status")).toContainText(/Succeeded 0\s*Failed 5/);
  await expect(page.getByRole("region", { name: "Recent alerts" })).toContainText("Began failing");
  await link(page, "30 days").click();
  const daily = page.getByRole("group", { name: "Attempts per day" });
  await daily.press("ArrowRight");
  await expect(daily.getByRole("status")).toContainText(/Succeeded 0\s*Failed 0/);
  await applyChip(page, "Any range", { From: "2020-01-01T05:30", Until: "2020-01-03T05:30" });
  await expect(page).toHaveURL(/since=2020-01-01T00%3A00%3A00.000Z&until=2020-01-03T00%3A00%3A00.000Z$/);
  await expect(hourly.locator("[data-place]")).toHaveCount(48);
  await page.getByRole("region", { name: "Endpoints that need attention" }).getByRole("link").click();
  await link(page, "order.paid").first().click();
  await expect(page.getByText("It redirects to https://example.com/moved", { exact: true })).toBeVisible();
});

test("a search is literal, and polling outlives a request that hangs", async ({ hookpost, open, page }) => {
  await hookpost.api("POST", "/events", { type: "user.created", data: { link: "a%40b+c" } });
  await open("log?view=events");
  await field(page, "Search").fill("a%40b+c");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/q=a%2540b%2Bc$/);
  await page.reload();
  await hydrated(page);
  await expect(link(page, "user.created")).toBeVisible();

  await page.route("**/read_log", () => {});
  await expect(page.getByText("The server is not answering")).toBeVisible();
  await page.unroute("**/read_log");
  await expect(page.getByText("The server is not answering")).toBeHidden();
});
