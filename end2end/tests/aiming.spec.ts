// A click acts on the row that it was meant for, and the notice says which that was.
import { button, callConsole, doubleClick, expect, test } from "../support/test.ts";

test("a double click on Home's Pause or Catch up acts on one customer, and names them", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { retry_waits: [] });
  receiver.status = 500;
  for (const name of ["acme", "globex", "initech"]) {
    await hookpost.api("PUT", `/applications/${name}`, { name, trusted: true });
    await hookpost.addEndpoint({ url: `${receiver.url}/${name}` }, name);
    await hookpost.publish("order.paid", 1, name);
  }
  await open("/home");
  const rows = page.locator("tbody tr");
  await expect(button(rows, "Catch up")).toHaveCount(3);
  receiver.status = 200;

  await doubleClick(button(rows.first(), "Pause"), async () => {
    await expect(page.getByText(`${receiver.url}/initech of initech is paused.`)).toBeVisible();
    await expect(rows).toHaveCount(2);
  });
  await doubleClick(button(rows.first(), "Catch up"), async () => {
    await expect(page.getByText(`Catching up on 1 delivery for ${receiver.url}/globex of globex.`)).toBeVisible();
    await expect(rows).toHaveCount(1);
  });
  await button(rows, "Send test").click();
  await expect(page.getByText(/The test was delivered to .* of acme/)).toBeVisible();
  expect(receiver.accepted.map(({ path, body }) => [path, JSON.parse(body).type])).toEqual([["/globex", "order.paid"], ["/acme", "webhook.test"]]);
  expect(await hookpost.api("GET", "/webhooks?health=paused", undefined, "*")).toHaveLength(1);
});

test("a double click on Withdraw withdraws one invitation, and names it", async ({ hookpost, open, page }) => {
  for (const email of ["bo@example.com", "cy@example.com"]) await callConsole(page, hookpost, "invite", { new: { email, role: "viewer" } });
  await open("/settings/users");
  await button(page, "Withdraw").first().click();
  await doubleClick(button(page.getByRole("dialog"), "Withdraw"), async () => {
    await expect(page.getByText(/^The invitation of \w+@example.com is withdrawn\.$/)).toBeVisible();
    await expect(button(page, "Withdraw")).toHaveCount(1);
  });
  await open("/settings/users");
  await expect(button(page, "Withdraw")).toHaveCount(1);
});

test("no row comes while the pointer is on its way to a row's button", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/missing` });
  await hookpost.publish("order.paid");
  await open("endpoints");
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await button(page, "Replay").hover();
  await hookpost.publish("order.shipped");
  await expect.poll(() => receiver.requests).toHaveLength(2);
  await button(page, "Replay").click();
  await expect(page.getByText(/Failing · [23] of 25/)).toBeVisible();
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await page.clock.resume();
  await expect(page.locator("tbody tr")).toHaveCount(2);
});
