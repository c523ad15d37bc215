import { button, expect, field, link, saveSecret, test, unfold } from "../support/test.ts";

const LARGE = `{\n  "data": {\n    "amount": {"$gte": 100.0}\n  }\n}`;

test("the form is short, and asks the server nothing, for someone who wants none of this", async ({ hookpost, receiver, open, page }) => {
  const calls: string[] = [];
  page.on("request", (request) => calls.push(request.url()));
  await open("endpoints/new");
  await expect(page.getByRole("main").getByRole("textbox")).toHaveCount(3);
  await expect(button(page, "Add endpoint")).toBeInViewport();
  await field(page, "URL").fill(receiver.url);
  await button(page, "Add endpoint").click();
  await saveSecret(page);
  const plain = { channels: [], filter: null, template: null, ordered: false, auth_type: null, has_client_certificate: false };
  expect(await hookpost.api("GET", "/webhooks")).toMatchObject([plain]);
  expect(calls.filter((url) => /read_(preview|log)/.test(url))).toEqual([]);
});

test("a filter is tried on recent events and examples as it is typed, with faults beside their line", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PUT", "/event-types/order.paid", { description: "", example: { amount: 500 } });
  await hookpost.api("POST", "/events", { type: "order.paid", subject: "A-1", data: { amount: 20 } });
  await open("endpoints/new");
  await field(page, "URL").fill(receiver.url);
  const fold = await unfold(page, "Filter");
  const editor = field(fold, "Filter");
  await expect(fold.getByRole("group", { name: "event" })).toContainText('"amount": 20');

  await editor.fill(LARGE.replace(': {"$gte"', ' {"$gte"'));
  await expect(editor).toHaveAccessibleDescription(/^Line 3: This is not JSON/);
  await editor.fill(LARGE.replace("$gte", "$atLeast"));
  await expect(fold.locator(".line").nth(2)).toContainText("is no operator");
  await fold.getByText("Only events whose content matches.").click();
  await button(page, "Add endpoint").click();
  await expect(editor).toBeFocused();

  await editor.fill(LARGE);
  await expect(fold.getByText("It does not match.")).toBeVisible();
  await expect(editor).toHaveAccessibleDescription("");
  await field(fold, "Try it on").selectOption({ label: "order.paid · example" });
  await expect(fold.getByText("It matches.")).toBeVisible();
  await button(page, "Add endpoint").click();
  await saveSecret(page);
  await expect(page.getByRole("article")).toContainText("filtered");
  await link(page, `${receiver.url}/`).click();
  await expect(page.getByRole("group", { name: "filter" })).toHaveText(LARGE);
});

test("typing asks for one preview, when it pauses", async ({ open, page }) => {
  await page.clock.install();
  await open("endpoints/new");
  const fold = await unfold(page, "Template");
  await expect(fold.getByRole("group", { name: "event" })).toContainText("Ada");
  await page.clock.pauseAt(Date.now() + 60_000);
  const previews: string[] = [];
  page.on("request", (request) => request.url().endsWith("read_preview") && previews.push(request.url()));
  await field(fold, "Template").pressSequentially('"{{ data.id }}"');
  await page.clock.resume();
  await expect(fold.getByRole("group", { name: "rendered body" })).toHaveText('"7"');
  expect(previews).toHaveLength(1);
});

test("an event says who was on another channel and who filtered it out", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/us`, channels: ["us"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/large`, filter: JSON.parse(LARGE) });
  await open("endpoints/new");
  await field(page, "URL").fill(`${receiver.url}/eu`);
  await field(await unfold(page, "Channels"), "Channels").fill("eu, vip");
  await button(page, "Add endpoint").click();
  await saveSecret(page);

  await open("send");
  await field(page, "Channels").fill("eu ,asia");
  await field(page, "Data").fill('{"amount": 5}');
  await expect(page.getByRole("group", { name: "curl command" })).toContainText('"channels": ["eu","asia"]');
  await button(page, "Publish").click();
  await link(page, "Follow it").click();
  await expect(page.getByRole("definition").filter({ hasText: "asia" })).toContainText("eu");
  const verdict = (path: string) => page.getByRole("listitem").filter({ hasText: receiver.url + path });
  await expect(verdict("/eu")).toContainText("Delivered");
  await expect(verdict("/us")).toContainText("Another channel");
  await expect(verdict("/large")).toContainText("Filtered out");

  await hookpost.api("POST", "/events", { type: "order.paid", data: { amount: 900 } });
  await link(page, "Try the filter on it").click();
  await expect(page.getByRole("group", { name: "event" })).toContainText('"amount": 5');
  await expect(page.getByText("It does not match.")).toBeVisible();
});

test("saving sends only the settings that were changed, and emptying one removes it", async ({ hookpost, receiver, open, page }) => {
  const first = { channels: ["eu"], filter: { subject: "a" }, template: { body: "{\r\n}" } };
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, ...first });
  const path = `/webhooks/${webhook.id}`;
  await open(`endpoints/${webhook.id}/edit`);
  await expect(page.getByText("Set", { exact: true })).toHaveCount(3);
  const theirs = { channels: ["us"], filter: { subject: "b" }, ordered: true };
  await hookpost.api("PATCH", path, { ...theirs, template: { body: "{\n}", content_type: "text/plain" }, auth: { type: "basic", username: "u", password: "p" } });
  await field(await unfold(page, "Template"), "Template").fill("[1]");
  await button(page, "Save").click();
  await expect(page.getByText("The endpoint is saved.")).toBeVisible();
  expect(await hookpost.api("GET", path)).toMatchObject({ ...theirs, template: { body: "[1]", content_type: "text/plain" }, auth_type: "basic" });

  await link(page, "Edit").click();
  for (const title of ["Channels", "Filter", "Template"]) await field(await unfold(page, title), title).fill("");
  await (await unfold(page, "Order")).getByRole("checkbox").uncheck();
  await field(await unfold(page, "Credentials"), "Authentication").selectOption("remove");
  await expect(page.getByText("Set", { exact: true })).toHaveCount(0);
  await hookpost.api("PATCH", path, { filter: { subject: "c" } });
  await button(page, "Save").click();
  await expect(field(page, "Filter")).toHaveAccessibleDescription(/Someone has changed this/);
  await button(page, "Save").click();
  await expect.poll(() => hookpost.api("GET", path)).toMatchObject({ channels: [], filter: null, template: null, ordered: false, auth_type: null });
});

test("an event that a filter cannot decide is not sent, says why, and can be replayed", async ({ hookpost, receiver, open, page }) => {
  const absent = Array.from({ length: 850 }, (_, n) => n + 1);
  await hookpost.addEndpoint({ url: receiver.url, filter: { data: { list: { $or: absent } } } });
  await hookpost.api("POST", "/events", { type: "long", data: { list: Array(100_000).fill(0) } });
  await open("endpoints");
  await link(page, "long").click();
  await expect(page.getByText("filter needed too many steps").first()).toBeVisible();
  expect(receiver.requests).toEqual([]);
  await button(page, "Replay").click();
  await expect.poll(() => receiver.accepted).toHaveLength(1);
});
