import type { Page } from "@playwright/test";
import { setScene, setShapingScene } from "../support/scene.ts";
import { button, enterPortal, expect, expectAccessible, expectUnbrokenLayout, field, link, test, visit } from "../support/test.ts";

const SCRIPTED_SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8" onload="console.error(1)"><circle cx="4" cy="4" r="4" fill="teal"/></svg>';
const MARKUP = '</title></script><img src=x id="injected">';

/** Folded parts count too. A media type is no word of ours. */
async function expectNoOwnWords(page: Page): Promise<void> {
  const text = await page.evaluate(() => {
    document.querySelectorAll("script").forEach((script) => script.remove());
    return `${document.title} ${document.body.textContent}`;
  });
  expect(text.match(/.{0,40}(hookpost(?!\.acme)|application(?!\/)).{0,40}/gi), page.url()).toBeNull();
}

test("an owner sees a brand before saving it, and the portal wears it", async ({ hookpost, open, page }) => {
  await open("/settings/branding");
  const preview = page.getByTestId("preview");
  await field(page, "Name").fill(MARKUP);
  await field(page, "Colour").fill(" #FFE600");
  await page.getByLabel("Choose an image").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.alloc(200_000) });
  await expect(page.getByRole("alert")).toHaveText("A logo may be at most 100 KiB.");
  await page.getByLabel("Choose an image").setInputFiles({ name: "a.svg", mimeType: "image/svg+xml", buffer: Buffer.from(SCRIPTED_SVG) });
  await expect(preview.getByText(MARKUP)).toHaveCount(2);
  await expect(preview.getByText("Add endpoint").first()).toHaveCSS("background-color", "rgb(255, 230, 0)");
  await expect(preview.locator("img").first()).toHaveAttribute("src", /^data:image\/svg/);
  await hookpost.api("PATCH", "/branding", { support_url: "https://example.com/help" });
  await button(page, "Save").click();
  await expect(page.getByText("The branding is saved.")).toBeVisible();

  await enterPortal(page, hookpost, { return_url: "https://example.com/settings" });
  await expect(page).toHaveTitle(`Endpoints · ${MARKUP}`);
  await expect(link(page, "Add endpoint").first()).toHaveCSS("color", "rgb(0, 0, 0)");
  await expect(link(page, "Support")).toHaveAttribute("href", "https://example.com/help");
  await expect(link(page, `Back to ${MARKUP}`)).toHaveAttribute("href", "https://example.com/settings");
  await expect(page.getByRole("banner").locator("img")).not.toHaveJSProperty("naturalWidth", 0);
  await expect(page.locator("#injected")).toHaveCount(0);
  await expectAccessible(page);
});

test("under a brand, a customer reads neither Hookpost nor application", async ({ hookpost, receiver, page }) => {
  await hookpost.api("PATCH", "/branding", { name: "Shopwright", public_docs: true });
  const screens = await setScene(hookpost, receiver);
  await hookpost.api("PATCH", "/policy", { header_prefix: "Shopwright" });
  // The scene's own descriptions speak of applications.
  for (const { name } of await hookpost.api<{ name: string }[]>("GET", "/event-types")) await hookpost.api("PUT", `/event-types/${name}`, { description: "" });
  const shaped = await setShapingScene(hookpost, receiver);
  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links")).url);
  await expectNoOwnWords(page);
  await enterPortal(page, hookpost);
  // The first scene's delivery was sent under the old prefix.
  const names = ["endpoints", "endpoint", "new-endpoint", "log", "event", "overview", "find", "event-types", "settings", "keys"];
  for (const screen of [...names.map((name) => screens[name]), ...Object.values(shaped), "nowhere", "../docs/events"]) {
    await visit(page, `${hookpost.url}/portal/${screen}`);
    await expectNoOwnWords(page);
  }
});

test("the public docs show each type's fields and example, but no internal type", async ({ hookpost, open, page, context }) => {
  const schema = { required: ["total"], properties: { total: { type: "integer", description: MARKUP } } };
  await hookpost.api("PUT", "/event-types/order.paid", { description: MARKUP, schema, example: { total: 4990 }, deprecated: true });
  await hookpost.api("PATCH", "/branding", { name: "Shopwright", public_docs: true });
  await open("event-types");
  await button(page, "Add event type").click();
  await field(page, "Name").fill("ledger.closed");
  await page.getByRole("checkbox", { name: /^Internal/ }).check();
  await button(page, "Save").click();
  await expect(page.locator("summary", { hasText: "ledger.closed" })).toContainText("Internal");

  await context.clearCookies();
  await visit(page, `${hookpost.url}/docs/events`);
  const entry = page.getByRole("region", { name: "order.paid" });
  await expect(entry.getByRole("row").last()).toHaveText(`total requiredinteger${MARKUP}`);
  await expect(entry).toContainText("Deprecated");
  await expect(entry.getByRole("group", { name: "example" })).toContainText("4990");
  await expect(page.getByRole("region", { name: "Retries" })).toContainText("8 attempts");
  await expect(page.getByRole("group", { name: "verifier" })).toContainText("hookpost-signature");
  expect(await page.content()).not.toContain("ledger");
  await expectAccessible(page);
  await page.setViewportSize({ width: 375, height: 800 });
  await expectUnbrokenLayout(page);
});

test("a portal link to a trusted application comes with a warning", async ({ hookpost, open, page }) => {
  await hookpost.api("PUT", "/applications/acme", { name: "Acme" });
  for (const [application, warnings] of [["default", 1], ["acme", 0]] as const) {
    await open(`../${application}/settings`);
    await button(page, "Make a portal link").click();
    await expect(button(page, "Make the link")).toBeVisible();
    await expect(page.getByText("This application is trusted.")).toHaveCount(warnings);
  }
});

// The receiver speaks no PostgreSQL.
const withOutbox = test.extend({
  settings: ({ receiver }, use) => use({ HOOKPOST_OUTBOX_URL: receiver.url.replace("http", "postgres") }),
});

withOutbox("the home says when the outbox is out of reach", async ({ open, page }) => {
  await open("/home");
  await expect(page.getByRole("region", { name: "Outbox" })).toContainText(/Not draining\s*Its database is out of reach/);
});
