import { button, enterPortal, expect, field, test, visit } from "../support/test.ts";

test("the form offers a key only the applications that it can have", async ({ open, page }) => {
  const choices = field(page, "Application").getByRole("option");
  await open("/settings/keys");
  await button(page, "Create key").click();
  await expect(choices).toHaveText(["This application only", /^All/]);
  await field(page, "Scope").selectOption("admin");
  await expect(choices).toHaveText(["All applications"]);
});

test("among several applications, a key's own is named by its client id", async ({ hookpost, open, page }) => {
  const acme = await hookpost.api("PUT", "/applications/acme", { name: "Acme" });
  await open("/settings/keys");
  await button(page, "Create key").click();
  await field(page, "Name").fill("Theirs");
  await field(page, "Application").fill("acne");
  await button(page, "Create").click();
  await expect(field(page, "Application")).toHaveAttribute("aria-invalid", "true");
  await field(page, "Application").fill("acme");
  await button(page, "Create").click();
  await expect(page.getByTestId("secret")).toContainText("hpk_");
  expect(await hookpost.api("GET", "/keys?limit=1")).toMatchObject([{ name: "Theirs", application: acme.id }]);
});

test("a key says that it has expired, and a question names what it would end", async ({ hookpost, open, page }) => {
  await hookpost.api("POST", "/keys", { name: "Old", scope: "metrics" });
  hookpost.tamper("UPDATE api_keys SET expires_at = 1000 WHERE name = 'Old'");
  await hookpost.api("PUT", "/applications/acme", { name: "Acme" });
  await open("/settings/keys");
  const row = page.getByRole("row", { name: /Old/ });
  await expect(row).toContainText(/Expired .* ago/);
  await button(row, "Revoke").click();
  await expect(page.getByRole("dialog")).toHaveAccessibleName("Revoke the key “Old”?");
  await open("../acme/settings");
  await button(page, "Delete application").click();
  await expect(page.getByRole("dialog")).toHaveAccessibleName("Delete the application “Acme”?");
});

test("Enter in the switcher opens its single match", async ({ hookpost, open, page }) => {
  const acme = await hookpost.api("PUT", "/applications/acme", { name: "Acme" });
  await open("endpoints");
  await button(page, /^Application:/).click();
  await field(page, "Search applications").fill("acm");
  await page.keyboard.press("Enter");
  await page.waitForURL(`**/apps/${acme.id}/endpoints`);
});

test("the password form says what a change ends, and the portal has none", async ({ hookpost, open, page }) => {
  await open("/account");
  await expect(page.getByText("It also ends the invitations, portal links")).toBeVisible();
  await enterPortal(page, hookpost);
  await visit(page, `${hookpost.url}/portal/account`);
  await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
});
