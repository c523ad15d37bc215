import { setInterval } from "node:timers/promises";
import type { Page } from "@playwright/test";
import { type Hookpost, OWNER } from "../support/hookpost.ts";
import { Mailbox } from "../support/mailbox.ts";
import { behindProxy, button, expect, expectAccessible, field, hydrated, link, test, visit } from "../support/test.ts";

const HEALING = { auto_recover_seconds: 5 };

const withMail = test.extend<{ mailbox: Mailbox }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  mailbox: async ({}, use) => {
    const mailbox = new Mailbox();
    await mailbox.start();
    await use(mailbox);
    mailbox.stop();
  },
  settings: ({ mailbox }, use) => use({ HOOKPOST_SMTP_URL: mailbox.url, HOOKPOST_MAIL_FROM: "hookpost@example.com" }),
});

async function createOwner(page: Page): Promise<void> {
  await field(page, "Email").fill(OWNER.email);
  await field(page, "Password").fill(OWNER.password);
  await button(page, "Create the owner").click();
  await expect(page.getByText("No endpoints yet")).toBeVisible();
  await hydrated(page);
}

async function switchOffByFailures(hookpost: Hookpost, id: string): Promise<void> {
  await hookpost.api("PATCH", "/policy", { deactivate_after: 1, retry_waits: [3600], auto_recover_seconds: 0 });
  await hookpost.publish("order.paid");
  await expect.poll(() => hookpost.api("GET", `/webhooks/${id}`)).toMatchObject({ active: false });
}

withMail("a receiver's restart under 100 events a second costs no event, no mail and no click", async ({ hookpost, receiver, mailbox, page }) => {
  await visit(page, hookpost.ownerLink);
  await createOwner(page);
  await hookpost.api("PATCH", "/applications/default", { alert_emails: ["dev@example.com"] });
  // No retry comes in time, so it is healing that must bring them.
  await hookpost.api("PATCH", "/policy", { retry_waits: [3600] });
  const { secret } = await hookpost.addEndpoint({ url: receiver.url });
  receiver.secret = secret;

  // Ten events every tenth of a second. The receiver is away from the second second to the fifth.
  const published: string[] = [];
  for await (const batch of setInterval(100, 10)) {
    if (published.length === 200) receiver.stop();
    if (published.length === 500) await receiver.start();
    const events = await hookpost.publish("order.paid", batch);
    published.push(...events.map(({ id }) => id));
    if (published.length === 1200) break;
  }

  const arrived = (): Set<unknown> => new Set(receiver.accepted.map(({ headers }) => headers["webhook-id"]));
  await expect.poll(() => arrived().size, { timeout: 120_000 }).toBe(1200);
  expect(arrived()).toEqual(new Set(published));
  await expect(page.getByRole("article").getByText("Active", { exact: true })).toBeVisible();
  await link(page, "Overview").click();
  await expect(page.getByRole("region", { name: "Recent alerts" })).toContainText(/Recovered.*Switched off/s);
  expect(mailbox.subjects).toEqual([]);
});

test("a deactivated card gives the cause, and one click makes it heal", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  receiver.status = 503;
  await switchOffByFailures(hookpost, webhook.id);
  await hookpost.publish("order.paid", 2);
  await open("endpoints");
  await expect(page.getByText("The receiver is down or overloaded (503). See what to do")).toBeVisible();
  await expect(button(page, "Reactivate and catch up (3)")).toBeVisible();

  receiver.status = 200;
  await button(page, "Turn on healing").click();
  await expect(page.getByRole("row", { name: /Delivered/ })).toHaveCount(3);
  expect(await hookpost.api("GET", "/policy")).toMatchObject(HEALING);
});

test("where an application has switched healing off, the click changes that application alone", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/applications/default", { policy: { auto_recover_seconds: 0 } });
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/missing` });
  await switchOffByFailures(hookpost, webhook.id);
  await open("endpoints");
  await button(page, "Turn on healing").click();
  await expect(page.getByText("It is tried again")).toBeVisible();
  expect(await hookpost.api("GET", "/applications/default")).toMatchObject({ policy: HEALING });
  expect(await hookpost.api("GET", "/policy")).toMatchObject({ auto_recover_seconds: 0 });
});

test("a 429's hold shows on the card and on every waiting row, and Replay says that it waits", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  receiver.status = 429;
  receiver.responseHeaders = { "retry-after": "3600" };
  await hookpost.publish("order.paid");
  await expect.poll(() => hookpost.api("GET", `/webhooks/${webhook.id}`)).toMatchObject({ held_until: expect.any(String) });
  const [event] = await hookpost.publish("order.shipped");
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", `/deliveries?q=${event?.id}`);

  for (const screen of ["log", `deliveries/${delivery?.id}`, `events/${event?.id}`, `endpoints/${webhook.id}`, "endpoints"]) {
    await open(screen);
    await expect(page.getByText(/hold ends in (1 hour|\d+ minutes)/).first(), screen).toBeVisible();
    await expect(page.getByText("due now"), screen).toHaveCount(0);
    await button(page, "Replay").first().click();
    await expect(page.getByText("This is sent when the hold ends"), screen).toBeVisible();
  }
  await expect(page.getByText("On hold, because it answered 429")).toBeVisible();
  await expectAccessible(page);
  expect(receiver.requests).toHaveLength(1);
});

behindProxy("a banner comes and goes with the way out, and tells a portal visitor no details", async ({ hookpost, receiver, open, page, context }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/hooks` });
  await open("settings");
  const portal = await context.newPage();
  await visit(portal, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links")).url);
  await button(portal, "Continue").click();
  await portal.waitForURL(/portal\/endpoints/);

  receiver.stop();
  await hookpost.publish("order.paid");
  await expect(page.getByRole("alert")).toContainText(/Deliveries are delayed.*proxy/s);
  await expect(portal.getByRole("alert")).toContainText("Deliveries are delayed");
  await expect(portal.getByRole("alert")).not.toContainText(/proxy/i);
  await expectAccessible(page);

  await receiver.start();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(portal.getByRole("row", { name: /Delivered/ })).toBeVisible();
});

test("a banner names a setting that cannot be read until it can, and tells a portal visitor no details", async ({ hookpost, receiver, open, page, context }) => {
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/hooks` });
  await open("settings");
  const portal = await context.newPage();
  await visit(portal, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links")).url);
  await button(portal, "Continue").click();
  await portal.waitForURL(/portal\/endpoints/);

  hookpost.tamper("UPDATE endpoints SET url = '?'");
  await hookpost.publish("order.paid");
  await expect(page.getByRole("alert")).toContainText(/Some deliveries are waiting.*the endpoint's URL/s);
  await expect(portal.getByRole("alert")).toContainText(/Some deliveries are waiting.*sender's side/s);
  await expect(portal.getByRole("alert")).not.toContainText(/settings|URL/);
  await expectAccessible(page);
  await page.getByRole("alert").getByRole("link", { name: webhook.id }).click();
  await page.waitForURL(`**/endpoints/${webhook.id}`);
  await hydrated(page);
  await expect(page.getByRole("alert")).toBeVisible();

  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { url: `${receiver.url}/hooks` });
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(portal.getByRole("row", { name: /Delivered/ })).toBeVisible();
});
