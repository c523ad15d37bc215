// What a screen says is what happened, and trouble is on it.
import { button, expect, field, link, test, unfold } from "../support/test.ts";

const NEEDS_A_NUMBER = `{"n": {{ data.n }}}`;

test("a recovery sends what it counted, however much is missed meanwhile", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid", 3);
  await open(`endpoints/${webhook.id}`);
  await button(page, "Recover a time range").click();
  await button(page, "Count").click();
  const recover = button(page, "Resume and recover 3 deliveries");
  await expect(recover).toBeVisible();
  await hookpost.publish("order.paid", 2);
  await recover.click();
  await expect(page.getByText("Recovering 3 deliveries.")).toBeVisible();
  await expect(button(page, "Catch up (2)")).toBeVisible();
  await expect.poll(() => receiver.accepted).toHaveLength(3);
});

test("a replay says when it makes no attempt at once", async ({ hookpost, receiver, open, page }) => {
  const release = receiver.hold();
  receiver.status = 429;
  receiver.responseHeaders = { "retry-after": "600" };
  await hookpost.api("PATCH", "/policy", { timeout_seconds: 60 });
  await hookpost.addEndpoint({ url: receiver.url });
  await open("log");
  await hookpost.publish("order.paid");
  await button(page, "Replay").click();
  await expect(page.getByText("An attempt is under way already")).toBeVisible();

  release();
  await expect(page.locator("tbody tr")).toContainText("429");
  await page.getByLabel("Select all").check();
  await button(page, "Replay 1").click();
  await expect(page.getByText("1 delivery will go when the hold after a 429 ends.")).toBeVisible();
  await expect(page.getByText("Replayed")).toHaveCount(0);
  expect(receiver.requests).toHaveLength(1);
});

test("a test and a check go with the secret that they were made with", async ({ hookpost, receiver, open, page }) => {
  const { webhook, secret } = await hookpost.addEndpoint({ url: receiver.url });
  receiver.secret = secret;
  await open(`endpoints/${webhook.id}`);
  await button(page, "Run the check").click();
  await button(page, "Send test").click();
  const results = page.getByText(/The receiver passed|The test was delivered/);
  await expect(results).toHaveCount(2);
  await hookpost.api("POST", `/webhooks/${webhook.id}/rotate`, { overlap_seconds: 0 });
  await expect(results).toHaveCount(0);
});

test("a deactivated endpoint with a new URL tells no count of failures, and can be paused", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { deactivate_after: 2, auto_recover_seconds: 0 });
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/missing` });
  await hookpost.publish("order.paid", 2);
  await open(`endpoints/${webhook.id}`);
  await expect(page.getByText("after 2 failures in a row")).toBeVisible();
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { url: receiver.url });
  await expect(page.getByText("after failures at its earlier URL")).toBeVisible();
  await button(page, "Pause").click();
  await expect.poll(() => hookpost.api("GET", `/webhooks/${webhook.id}`)).toMatchObject({ health: "paused" });
});

test("Find searches again for the same text, and the Log takes a subject in any case", async ({ hookpost, open, page }) => {
  await open("endpoints");
  const box = page.getByRole("searchbox", { name: /^Find/ });
  await box.fill("needle");
  await box.press("Enter");
  await expect(page.getByText("No event that is still kept holds it.")).toBeVisible();
  await hookpost.api("POST", "/events", { type: "order.paid", subject: "Order-A7", data: { note: "needle" } });
  await box.press("Enter");
  await expect(link(page, "order.paid")).toBeVisible();
  await open("log?view=events&subject=order-a7");
  await expect(link(page, "order.paid")).toBeVisible();
});

test("Overview covers a whole day, and its counts are the rows that they link to", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.publish("order.paid", 2);
  await hookpost.api("POST", `/webhooks/${webhook.id}/test`, {});
  await open("overview");
  await link(page.getByRole("region", { name: "Deliveries" }), "2").click();
  await expect(page.getByText("Tests are left out.", { exact: true })).toBeVisible();
  await expect(page.locator("tbody tr")).toHaveCount(2);
  expect(Date.now() - Date.parse(new URL(page.url()).searchParams.get("since") ?? "")).toBeGreaterThanOrEqual(24 * 3600_000);
});

test("an endpoint that loses all to its template is on Home, and reads 0%", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PUT", "/applications/acme", { name: "Acme" });
  await hookpost.addEndpoint({ url: receiver.url, template: { body: NEEDS_A_NUMBER } });
  for (let lost = 0; lost < 7; lost++) await hookpost.api("POST", "/events", { type: "order.paid", data: { n: "seven" } });
  await open("/home?health=failing");
  await expect(page.locator("tbody tr")).toContainText("Failing · 7 of 10 lost");
  await page.getByTitle(receiver.url).click();
  await expect(link(page, "0.0%")).toBeVisible();
  await expect(page.getByText("Some events never arrived: 7 abandoned.")).toBeVisible();
  await link(page, "Fix the template").click();
  await expect(page.getByText("Nothing would be sent for this event.")).toBeVisible();
});

test("a slow endpoint whose backlog expires is on Home, and its card has the count", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PUT", "/applications/acme", { name: "Acme" });
  await hookpost.addEndpoint({ url: receiver.url, rate_limit: 0.01 });
  await hookpost.publish("order.paid", 20);
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=delivered")).toHaveLength(1);
  await hookpost.api("PATCH", "/applications/default", { limits: { retention_seconds: 2 } });
  await open("/home");
  await expect(page.locator("tbody tr")).toContainText("19 expired");
  await open("endpoints");
  await expect(page.getByText("19 deliveries expired undelivered.")).toBeVisible();
});

test("a template is tried on the endpoint's own event, the test or a pasted one, and saves only with a tick if it fails", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, events: ["order.*"] });
  await hookpost.api("POST", "/events", { type: "order.paid", data: { n: "seven" } });
  await hookpost.publish("user.seen", 60);
  await open(`endpoints/${webhook.id}/edit`);
  const fold = await unfold(page, "Template");
  await field(fold, "Template").fill(NEEDS_A_NUMBER);
  await expect(field(fold, "Try it on").locator("option").first()).toContainText("order.paid");
  await expect(fold.getByText("Nothing would be sent for this event.")).toBeVisible();

  await field(fold, "Try it on").selectOption({ label: "webhook.test · what Send test sends" });
  await expect(fold.getByLabel("event", { exact: true })).toContainText("This is a test");
  await field(fold, "Try it on").selectOption({ label: "Paste an event…" });
  await field(fold, "Pasted event").fill(`{"type": "order.paid", "data": {"n": 3}}`);
  await expect(fold.getByLabel("rendered body", { exact: true })).toHaveText(`{"n": 3}`);

  await field(fold, "Try it on").selectOption({ index: 0 });
  await button(page, "Save").click();
  await expect(page.getByText("It fails on the event below.")).toBeVisible();
  expect(await hookpost.api("GET", `/webhooks/${webhook.id}`)).toMatchObject({ template: null });
  await page.getByRole("checkbox", { name: /Save it anyway/ }).check();
  await button(page, "Save").click();
  await expect(page.getByText("The endpoint is saved.")).toBeVisible();
});

test("lists that are open follow the catalogue and the endpoints", async ({ hookpost, receiver, open, page }) => {
  await open("event-types");
  await hookpost.api("PUT", "/event-types/order.paid", { description: "Paid in full" });
  await expect(page.getByText("Paid in full")).toBeVisible();
  await open("log");
  await hookpost.addEndpoint({ url: receiver.url, description: "Warehouse" });
  await expect(field(page, "Endpoint").locator("option")).toContainText(["Any", "Warehouse"]);
});

test("Send event shows its result, and splits channels only at commas", async ({ hookpost, open, page }) => {
  await hookpost.api("PUT", "/event-types/order.paid", { description: "", example: { n: 1 } });
  await open("send");
  await field(page, "Channels").fill("Shop 1");
  await button(page, "Publish").click();
  await expect(field(page, "Channels")).toHaveAttribute("aria-invalid", "true");
  await field(page, "Channels").fill("shop_1, eu");
  await field(page, "Channels").press("Enter");
  await expect(button(page, "Start another")).toBeInViewport({ ratio: 1 });
  expect(await hookpost.api("GET", "/events")).toMatchObject([{ channels: ["shop_1", "eu"] }]);
});

test("nothing that has happened is in the future, once the browser's count of time has fallen behind", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  await page.clock.install();
  await open("endpoints");
  await page.clock.setSystemTime(Date.now() - 3600_000);
  await hookpost.publish("order.paid");
  await expect(page.locator("tbody time")).toHaveText(/just now|seconds ago/);
});

test("the sample endpoint offers no outage once it has another URL", async ({ hookpost, receiver, open, page }) => {
  await open("endpoints");
  await button(page, "Add the sample receiver").click();
  await expect(button(page, "Simulate an outage")).toBeVisible();
  const [sample] = await hookpost.api<{ id: string }[]>("GET", "/webhooks");
  await hookpost.api("PATCH", `/webhooks/${sample?.id}`, { url: receiver.url });
  await expect(button(page, "Simulate an outage")).toHaveCount(0);
});
