// No secret and no draft is lost without a question, and no screen is a dead end.
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { OWNER } from "../support/hookpost.ts";
import { button, callConsole, enterPortal, expect, expectUnbrokenLayout, field, link, saveSecret, test, unfold, visit } from "../support/test.ts";

/** Does something that must ask first, and says no. */
async function decline(page: Page, act: () => Promise<unknown>): Promise<void> {
  await Promise.all([page.waitForEvent("dialog").then((question) => question.dismiss()), act()]);
}

test("after a lost answer to Rotate, the unseen secret is replaced and the receiver's goes on", async ({ hookpost, receiver, open, page, complaints }) => {
  const { webhook, secret } = await hookpost.addEndpoint({ url: receiver.url });
  await open(`endpoints/${webhook.id}`);
  await page.route("**/console/rotate_secret", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Rotate secret").click();
  await button(page, "Rotate").click();
  await expect(page.getByRole("checkbox", { name: /Replace the newest secret/ })).toBeChecked();
  await button(page, "Rotate").click();

  await expect(page.getByTestId("secret")).toBeVisible();
  await decline(page, () => page.evaluate(() => location.reload()));
  for (receiver.secret of [secret, await saveSecret(page)]) {
    expect(await hookpost.api("POST", `/webhooks/${webhook.id}/test`, {})).toMatchObject({ response_code: 200 });
  }
  expect(complaints.splice(0)).toEqual([expect.stringContaining("ERR_FAILED")]);
});

test("a Rotate that never arrived replaces no secret that the receiver may have", async ({ hookpost, receiver, open, page, complaints }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.api("POST", `/webhooks/${webhook.id}/rotate`, {});
  await open(`endpoints/${webhook.id}`);
  await page.route("**/console/rotate_secret", (route) => route.abort(), { times: 1 });
  await button(page, "Rotate secret").click();
  await button(page, "Rotate").click();
  await expect(page.getByText("The server did not answer")).toBeVisible();
  await button(page, "Rotate").click();
  await expect(page.getByText("overlap is still running")).toBeVisible();
  expect(complaints.splice(0)).toEqual([expect.stringContaining("ERR_FAILED")]);
});

test("a typed template is not left without a question, by a link, Back or a reload", async ({ open, page }) => {
  await open("endpoints");
  await link(page, "Add endpoint").click();
  const template = field(await unfold(page, "Template"), "Template");
  await template.fill(`{"text": "mine"}`);
  await decline(page, () => link(page, "Log").click());
  await decline(page, () => page.evaluate(() => history.back()));
  await decline(page, () => page.evaluate(() => location.reload()));
  await expect(template).toHaveValue(`{"text": "mine"}`);
  await expect(page).toHaveURL(/endpoints\/new$/);

  page.once("dialog", (question) => void question.accept());
  await link(page, "Log").click();
  await expect(page).toHaveURL(/log$/);
  await link(page, "Overview").click();
  await expect(page).toHaveURL(/overview$/);
});

test("Escape on a typed schema asks first", async ({ open, page }) => {
  await open("event-types");
  await button(page, "Add event type").click();
  await field(page, "Schema").fill(`{"type": "object"}`);
  await decline(page, () => page.keyboard.press("Escape"));
  await expect(field(page, "Schema")).toBeVisible();
  await expect(field(page, "Schema")).toHaveValue(`{"type": "object"}`);
});

for (const screen of ["settings", "find?q=acme", "endpoints/new"]) {
  test(`a visit that ends on ${screen} says so, and leaves nothing on screen`, async ({ hookpost, page }) => {
    await enterPortal(page, hookpost, { return_url: "https://example.com/back" });
    await visit(page, `${hookpost.url}/portal/${screen}`);
    await expect(page.locator("main").locator("section, form").first()).toBeVisible();
    await page.waitForResponse("**/console/read_faults");
    await hookpost.api("DELETE", "/applications/default/portal-links");
    await expect(page.getByText("Your visit has ended")).toBeVisible();
    await expect(page.locator("main").locator("section, form")).toHaveCount(0);
    await expect(link(page, "Go back")).toHaveAttribute("href", "https://example.com/back");
  });
}

test("a used portal link keeps its way back", async ({ hookpost, page }) => {
  const { url } = await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links", { return_url: "https://example.com/back" });
  await visit(page, url);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await visit(page, url);
  await expect(link(page, "Go back")).toHaveAttribute("href", "https://example.com/back");
});

test("a colour alone is a brand, and a long name stays inside the sidebar", async ({ hookpost, page }) => {
  await hookpost.api("PATCH", "/branding", { color: "#0a7d55" });
  await enterPortal(page, hookpost, { return_url: "https://example.com/back" });
  await expect(page.getByText("Hookpost")).toHaveCount(0);

  await hookpost.api("PATCH", "/branding", { name: "Wholesale Warehouse Management" });
  await page.reload();
  const [back, sidebar] = await Promise.all([link(page, /^Back to/).boundingBox(), page.locator("header").boundingBox()]);
  expect(back?.width).toBeLessThan(sidebar?.width ?? 0);
  await expectUnbrokenLayout(page);
});

test("a change of role says beforehand what it ends", async ({ hookpost, open, page }) => {
  await callConsole(page, hookpost, "invite", { new: { email: "bo@example.com", role: "viewer" } });
  await callConsole(page, hookpost, "create_portal_link", { read_only: false });
  await open("/settings/users");
  await button(page.getByRole("row", { name: OWNER.email }), "Change access").click();
  await field(page, "Role").selectOption("viewer");
  await expect(page.getByRole("dialog")).toContainText("This ends 1 open invitation and 1 portal link of theirs");
});

test.describe("with a policy file", () => {
  test.use({ settings: { HOOKPOST_POLICY_FILE: join(import.meta.dirname, "../../examples/hands-off.json") } });

  test("its fields are locked, and the others can be saved", async ({ hookpost, open, page }) => {
    await open("/settings");
    await expect(field(page, "Jitter")).toBeDisabled();
    await expect(page.getByText("Locked: set by the policy file")).toHaveCount(2);
    await field(page, "Timeout").fill("7s");
    await button(page, "Save policy").click();
    await expect.poll(() => hookpost.api("GET", "/policy")).toMatchObject({ jitter: 0.1, timeout_seconds: 7 });
  });
});

test("the public docs are paged", async ({ hookpost, page }) => {
  await hookpost.api("PATCH", "/branding", { public_docs: true });
  for (let n = 100; n <= 200; n++) await hookpost.api("PUT", `/event-types/t${n}`, { description: "" });
  await visit(page, `${hookpost.url}/docs/events`);
  await expect(page.getByRole("heading", { name: "t200" })).toHaveCount(0);
  await link(page, "Next").click();
  await expect(page.getByText(/^Page 2 of/)).toBeVisible();
  await expect(page.getByRole("heading", { name: "t100" })).toHaveCount(0);
});
