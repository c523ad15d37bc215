import type { Page } from "@playwright/test";
import { OWNER } from "../support/hookpost.ts";
import { setScene } from "../support/scene.ts";
import { button, expect, expectAccessible, field, hydrated, link, saveSecret, test, visit } from "../support/test.ts";

/** The buttons on screen that could change something, and the links to forms that could. */
async function controls(page: Page): Promise<string[]> {
  const names = await page.getByRole("main").getByRole("button").allTextContents();
  const forms = await page.locator("a[href$='/new'], a[href$='/edit'], a[href$='/send']").allTextContents();
  return [...forms, ...names.filter((name) => !/^(Copy|Indent|Search|Download|Look further back|Change password|Add a second factor)/.test(name.trim()))];
}

test("an owner invites a viewer, who can change nothing", async ({ hookpost, receiver, open, page, context }) => {
  const screens = await setScene(hookpost, receiver);
  await open("/settings/users");
  await button(page, "Invite someone").click();
  await field(page, "Email").fill("viewer@example.com");
  await button(page, "Make the link").click();
  const invitation = await saveSecret(page);
  await button(page, "Remove").click();
  await button(page.getByRole("dialog"), "Remove").click();
  await expect(page.getByRole("alert")).toContainText("needs one owner");

  await context.clearCookies();
  await visit(page, invitation);
  await field(page, "Password").fill("a viewer's password");
  await button(page, "Join").click();
  await expect(page.getByText("viewer@example.com viewer")).toBeVisible();
  const refused = ["send", "branding", "keys", "users", "audit", "new-endpoint", "edit-endpoint", "sources", "providers", "new-source", "source"];
  for (const [name, screen] of Object.entries(screens)) {
    await open(screen);
    expect(await controls(page), screen).toEqual([]);
    await expect(page.getByText("Not allowed"), screen).toHaveCount(refused.includes(name) ? 1 : 0);
  }
  await visit(page, invitation);
  await expect(page.getByText("This link no longer works")).toBeVisible();
});

test("a read-only portal shows no control", async ({ hookpost, receiver, page }) => {
  const screens = await setScene(hookpost, receiver);
  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links", { read_only: true })).url);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  for (const name of ["endpoints", "endpoint", "log", "event", "delivery", "overview", "event-types", "settings"]) {
    await visit(page, `${hookpost.url}/portal/${screens[name]?.replace(/^\//, "")}`);
    await expect(page.getByRole("heading", { name: /^Not / }), name).toHaveCount(0);
    expect(await controls(page), name).toEqual([]);
  }
});

test("a changed password signs out the other browser at once", async ({ hookpost, open, page, context }) => {
  await open("/account");
  const before = await context.cookies();
  await field(page, "Current password").fill(OWNER.password);
  await field(page, "New password").fill("something else entirely");
  await button(page, "Change password").click();
  await expect(page.getByText("Your password is changed.")).toBeVisible();
  await link(page, "Endpoints").click();
  await expect(page.getByText("No endpoints yet")).toBeVisible();

  await context.addCookies(before);
  await page.waitForURL(`${hookpost.url}/sign-in?next=*`);
  await expect(button(page, "Sign in")).toBeVisible();
});

test("a customer opens a portal link, fixes their endpoint and catches up", async ({ hookpost, receiver, open, page, context }) => {
  await hookpost.api("POST", "/applications", { name: "Acme", client_id: "acme", trusted: true, policy: { deactivate_after: 1, retry_waits: [], auto_recover_seconds: 0 } });
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/missing` }, "acme");
  await hookpost.publish("order.paid", 1, "acme");
  await expect.poll(() => hookpost.api("GET", `/webhooks/${webhook.id}`, undefined, "acme")).toMatchObject({ active: false });
  await hookpost.publish("order.paid", 4, "acme");
  await open("../acme/settings");
  await button(page, "Make a portal link").click();
  await button(page, "Make the link").click();
  const portalLink = await saveSecret(page);

  await context.clearCookies();
  await page.request.get(portalLink);
  await visit(page, portalLink);
  await expectAccessible(page);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await hydrated(page);
  await link(page, `${receiver.url}/missing`).click();
  await link(page, "Edit").click();
  await field(page, "URL").fill(`${receiver.url}/hooks`);
  await button(page, "Save").click();
  await button(page, "Reactivate and catch up (5)").click();
  await expect(page.getByRole("row", { name: /Delivered/ })).toHaveCount(5);

  await hookpost.api("DELETE", "/applications/acme/portal-links");
  await expect(page.getByText("Your visit has ended")).toBeVisible();
});
