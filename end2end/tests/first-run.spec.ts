import { execFileSync } from "node:child_process";
import { OWNER } from "../support/hookpost.ts";
import { button, expect, expectAccessible, field, hydrated, link, saveSecret, test, visit } from "../support/test.ts";

test("a newcomer publishes an event, sees it fail, and replays it", async ({ hookpost, receiver, page }) => {
  await visit(page, hookpost.ownerLink);
  await expectAccessible(page);
  await field(page, "Email").fill(OWNER.email);
  await field(page, "Password").fill(OWNER.password);
  await hookpost.api("PATCH", "/policy", { auto_recover_seconds: 0 });
  await button(page, "Create the owner").click();
  await expect(page.getByText("No endpoints yet")).toBeVisible();
  await hydrated(page);

  await link(page, "Add endpoint").click();
  await field(page, "URL").fill("ftp://example.com/");
  await field(page, "Description").fill("Orders");
  await button(page, "Add endpoint").click();
  await expect(field(page, "URL")).toHaveAccessibleDescription(/must use https/);
  await expect(field(page, "Description")).toHaveValue("Orders");
  await field(page, "URL").fill(` ${receiver.url}/hooks `);
  await button(page, "Add endpoint").click();
  receiver.secret = await saveSecret(page);

  await link(page, "Instance settings").click();
  await link(page, "API keys").click();
  await button(page, "Create key").click();
  await field(page, "Name").fill("Shop");
  await button(page, "Create").click();
  const key = await saveSecret(page);
  await link(page, "Endpoints").click();
  execFileSync("curl", ["-sf", `${hookpost.url}/v1/api/events`, "-H", `Authorization: Bearer ${key}`, "-d", '{"type":"order.paid","data":{}}']);
  const card = page.getByRole("article");
  await expect(card.getByRole("row", { name: /order\.paid Delivered 200/ })).toBeVisible();
  await expect(button(card, "Replay")).toHaveCount(0);

  receiver.status = 500;
  await hookpost.publish("order.shipped", 7);
  await expect(card.getByText("Failing · 7 of 25")).toBeVisible();
  await expect(card.getByRole("row", { name: /Retrying 500 1 .* in \d+ seconds/ })).toHaveCount(7);
  await hookpost.api("PATCH", "/policy", { retry_waits: [] });
  await hookpost.publish("order.refunded", 18);
  await expect(card.getByText("Deactivated", { exact: true })).toBeVisible();
  await expect(card.getByText(/after 25 failures in a row/)).toBeVisible();

  receiver.status = 200;
  await button(card, "Reactivate").click();
  await expect(card.getByText("Active", { exact: true })).toBeVisible();
  const newest = card.getByRole("row").nth(1);
  await button(newest, "Replay").click();
  await expect(newest).toHaveAccessibleName(/order\.refunded Delivered 200 2/);
  expect(receiver.requests.filter(({ status }) => status === 400)).toEqual([]);
});

test("a ninth delivery pushes out the first", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  for (let n = 1; n <= 8; n++) await hookpost.publish(`event.n${n}`);
  await open("endpoints");
  const types = link(page, /^event\.n/);
  await expect(types).toHaveText([8, 7, 6, 5, 4, 3, 2, 1].map((n) => `event.n${n}`));
  await hookpost.publish("event.n9");
  await expect(types).toHaveText([9, 8, 7, 6, 5, 4, 3, 2].map((n) => `event.n${n}`));
});

test("only its button closes a secret, and nothing brings it back", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { header_prefix: "Acme" });
  await open("endpoints/new");
  await field(page, "URL").fill(receiver.url);
  await button(page, "Add endpoint").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("You will not see this again");
  await expectAccessible(page);
  for (const language of ["Node", "Python", "Rust"]) {
    await button(dialog, language).click();
    await expect(dialog.getByRole("group", { name: "verifier" })).toContainText('"acme-signature"');
  }
  await button(dialog, "Copy secret").click();
  await expect(button(dialog, "Copied secret")).toBeVisible();
  for (let n = 0; n < 3; n++) await page.keyboard.press("Escape");
  await page.mouse.click(5, 5);
  await expect(dialog).toBeVisible();
  const secret = await saveSecret(page);
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(secret);

  for (const move of [() => page.goBack(), () => page.goForward(), () => page.reload()]) {
    await move();
    await hydrated(page);
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    expect(await page.content()).not.toContain(secret);
    expect(await (await page.request.get(page.url())).text()).not.toContain(secret);
  }
});

test("someone who is not signed in is refused, and comes back after signing in", async ({ hookpost, open, page }) => {
  await open("log");
  await button(page, "Sign out").click();
  await page.waitForURL(/sign-in/);
  const call = { data: { scope: { App: "default" }, page: 1 }, headers: { origin: hookpost.url } };
  expect((await page.request.post(`${hookpost.url}/console/read_endpoints`, call)).status()).toBe(401);

  await open("log?status=missed");
  await expectAccessible(page);
  await field(page, "Email").fill(OWNER.email);
  await field(page, "Password").fill("not the password");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("The address or the password is wrong.");
  await field(page, "Password").fill(OWNER.password);
  await page.keyboard.press("Enter");
  await expect(field(page, "Status")).toHaveValue("missed");
});

test("the sample receiver shows an outage and catching up, and its events reach nobody else", async ({ hookpost, receiver, open, page }) => {
  await open("endpoints");
  await button(page, "Add the sample receiver").click();
  await expect(page.getByRole("row", { name: /Delivered/ })).toHaveCount(3);
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await button(page, "Simulate an outage").click();
  await expect(page.getByText("25 deliveries waiting, 12 events missed")).toBeVisible();
  await button(page, "End the outage").click();
  await expect(button(page, "Simulate an outage")).toBeVisible();
  await button(page, "Reactivate and catch up (37)").click();
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=delivered")).toHaveLength(3 + 37);

  expect(await hookpost.api("GET", `/webhooks/${webhook.id}/deliveries`)).toEqual([]);
  await open("log?view=events");
  await link(page, /^order\./).first().click();
  await expect(page.getByRole("listitem").filter({ hasText: receiver.url })).toContainText("meant for another endpoint alone");
});
