import { join } from "node:path";
import { button, expect, field, link, saveSecret, test } from "../support/test.ts";

test("catching up shows its progress, and can be cancelled", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false, rate_limit: 1 });
  await hookpost.publish("order.paid", 200);
  await open("endpoints");
  await expect(page.getByText("200 events missed")).toBeVisible();
  await button(page, "Resume and catch up (200)").click();
  await expect(page.getByRole("progressbar")).toHaveAttribute("max", "200");
  await button(page, "Cancel").click();

  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { rate_limit: null });
  await button(page, /^Catch up \(\d+\)$/).click();
  await expect.poll(() => receiver.accepted.length).toBe(200);
  await expect(page.getByRole("article")).not.toContainText(/catch/i);
});

test("a time range is counted before it is recovered", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid", 3);
  await open(`endpoints/${webhook.id}`);
  await button(page, "Replay").first().click();
  await button(page, "Reactivate and replay").click();
  await expect.poll(() => receiver.accepted.length).toBe(1);

  await button(page, "Recover a time range").click();
  await field(page, "Until").fill("2020-01-01T00:00");
  await button(page, "Count").click();
  await expect(page.getByRole("dialog")).toContainText("0 deliveries to recover");
  await field(page, "Until").fill("");
  await button(page, "Count").click();
  await button(page, "Recover 2 deliveries").click();
  await expect(page.getByRole("row", { name: /Delivered/ })).toHaveCount(3);
});

test("a rotation under steady traffic fails no delivery with the stock verifiers", async ({ hookpost, receiver, open, page }) => {
  const { webhook, secret } = await hookpost.addEndpoint({ url: receiver.url });
  receiver.secret = secret;
  await open(`endpoints/${webhook.id}`);
  let [published, isFlowing] = [0, true];
  const traffic = (async () => {
    for (; isFlowing && published < 20_000; published++) await hookpost.publish("order.paid");
  })();
  const moreArrive = (): Promise<void> => expect.poll(() => receiver.requests.length).toBeGreaterThan(receiver.requests.length + 20);

  await button(page, "Rotate secret").click();
  await field(page, "Overlap").fill("2 hours");
  await button(page, "Rotate").click();
  await expect(page.getByText(/Accept both secrets until .* GMT\+0530/)).toBeVisible();
  await moreArrive();
  receiver.secret = await saveSecret(page);
  await moreArrive();
  await expect(page.getByText("The overlap ends in 2 hours")).toBeVisible();
  await button(page, "End the overlap").click();
  await button(page.getByRole("dialog"), "End the overlap").click();
  await expect(page.getByText("The overlap ends")).toBeHidden();
  await moreArrive();
  isFlowing = false;
  await traffic;

  await expect.poll(() => receiver.accepted.length).toBe(published);
  expect(receiver.requests).toHaveLength(published);
});

test("the receiver check says what to fix, and a test shows its result in place", async ({ hookpost, receiver, open, page }) => {
  const { webhook, secret } = await hookpost.addEndpoint({ url: receiver.url });
  await open(`endpoints/${webhook.id}`);
  await button(page, "Run the check").click();
  await expect(page.getByRole("listitem").filter({ hasText: "Refuses a wrong signature" })).toContainText(/Failed.*Verify Hookpost-Signature/);
  receiver.secret = secret;
  await button(page, "Run the check").click();
  await expect(page.getByText("The receiver passed.")).toBeVisible();

  receiver.status = 503;
  await button(page, "Send test").click();
  await expect(page.getByText(/The test failed (just now|\d+ seconds ago)\. The receiver is down or overloaded \(503\)/)).toBeVisible();
});

test("a test's result goes when it is old, or is of another URL", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await page.clock.install();
  await open("endpoints");
  const result = page.getByText("The test was delivered");
  await button(page, "Send test").click();
  await expect(result).toBeVisible();
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { url: `${receiver.url}/moved` });
  await expect(result).toBeHidden();

  await button(page, "Send test").click();
  await expect(page.getByRole("row", { name: /Delivered/ })).toHaveCount(2);
  await expect(result).toBeVisible();
  await page.clock.fastForward("03:00");
  await expect(result).toBeHidden();
});

test("under a signature of the body, the screens say that only the old secret signs", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { signature: "body", header_prefix: "X" });
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await open(`endpoints/${webhook.id}`);
  await button(page, "Rotate secret").click();
  await expect(field(page, "Overlap")).toHaveAccessibleDescription(/before the new one takes over/);
  await button(page, "Rotate").click();
  await expect(page.getByText("Until then only the old one signs")).toBeVisible();
  for (const language of ["Node", "Python", "Rust"]) {
    await button(page, language).click();
    await expect(page.getByRole("group", { name: "verifier" })).toContainText(/signature: "body".*"x-signature"/s);
  }
  await saveSecret(page);
  await expect(page.getByText("Only the old secret signs")).toBeVisible();

  await button(page, "Rotate secret").click();
  await button(page, "Rotate").click();
  await expect(page.getByRole("alert")).toHaveText("The last rotation's overlap is still running. End it first, or rotate with an overlap of 0.");
});

test("a range that ends before it starts is refused, and a paused endpoint is resumed to recover", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  await hookpost.publish("order.paid", 3);
  await open(`endpoints/${webhook.id}`);
  await button(page, "Recover a time range").click();
  await expect(page.getByRole("dialog")).toContainText("Recovering switches it on");
  await field(page, "From").fill("2021-01-01T00:00");
  await field(page, "Until").fill("2020-01-01T00:00");
  await button(page, "Count").click();
  await expect(field(page, "Until")).toHaveAccessibleDescription(/later than From/);
  await field(page, "Until").fill("");
  await button(page, "Count").click();
  await button(page, "Resume and recover 3 deliveries").click();
  await expect(page.getByRole("row", { name: /Delivered/ })).toHaveCount(3);
});

test("a row's dialog stays open when newer rows push that row out", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, active: false });
  const [first] = await hookpost.publish("order.paid");
  await open(`endpoints/${webhook.id}`);
  await button(page, "Replay").click();
  await expect(page.getByRole("dialog")).toBeVisible();
  await hookpost.publish("order.shipped", 25);
  await expect(page.getByText("26 events missed")).toBeVisible();

  await button(page, "Reactivate and replay").click();
  await expect.poll(() => receiver.accepted.map(({ headers }) => headers["webhook-id"])).toEqual([first?.id]);
  await expect(link(page, "order.shipped")).toHaveCount(20);
});

test("a failed second sending is not passed off as the answer that delivered it", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.publish("order.paid");
  await open("endpoints");
  await expect(page.getByRole("row", { name: /Delivered 200/ })).toBeVisible();
  receiver.status = 500;
  await link(page, "order.paid").click();
  await button(page, "Send again").click();
  await expect(page.getByText("It was delivered, but sending it again failed.")).toBeVisible();
  await link(page, "Endpoints").click();
  await expect(page.getByRole("row", { name: /Delivered resend failed: 500/ })).toBeVisible();
});

test("an endpoint is edited, paused and deleted", async ({ hookpost, receiver, open, page }) => {
  hookpost.command(["apply", join(import.meta.dirname, "../../examples/eauth.json")]);
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, events: ["user.created", "order.*"] });
  await open(`endpoints/${webhook.id}`);
  await link(page, "Edit").click();
  await expect(page.getByRole("checkbox", { name: /^user\.created/ })).toBeChecked();
  await page.getByRole("checkbox", { name: /^member\.\*/ }).check();
  await page.getByText("Advanced").click();
  await field(page, "Custom headers").fill("X-Token: abc\r\n");
  await field(page, "Requests at once").fill("999");
  await page.getByText("Advanced").click();
  await button(page, "Save").click();
  await expect(field(page, "Requests at once")).toBeFocused();
  await field(page, "Requests at once").fill("4");
  await button(page, "Save").click();

  await button(page, "Pause").click();
  await expect(button(page, "Resume")).toBeVisible();
  const saved = { events: ["member.*", "user.created", "order.*"], header_names: ["X-Token"], max_in_flight: 4, deactivated_reason: "manual" };
  expect(await hookpost.api("GET", `/webhooks/${webhook.id}`)).toMatchObject(saved);
  await button(page, "Delete endpoint").click();
  await expect(page.getByRole("dialog")).toContainText("its deliveries and their attempts go with it");
  await button(page.getByRole("dialog"), "Delete endpoint").click();
  await expect(page.getByText("No endpoints yet")).toBeVisible();
});

test("an endpoint whose URL is no longer allowed can still be edited", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.api("PATCH", "/applications/default", { trusted: false });
  await open(`endpoints/${webhook.id}/edit`);
  await field(page, "Description").fill("To be moved");
  await button(page, "Save").click();
  await expect(page.getByText("The endpoint is saved.")).toBeVisible();
});

test("endpoints are paged", async ({ hookpost, receiver, open, page }) => {
  for (let n = 0; n < 21; n++) await hookpost.addEndpoint({ url: `${receiver.url}/${n}` });
  await open("endpoints");
  await expect(page.getByRole("article")).toHaveCount(20);
  await link(page, "Next").click();
  await expect(page.getByRole("article").getByRole("heading")).toHaveText([`${receiver.url}/0`]);
});
