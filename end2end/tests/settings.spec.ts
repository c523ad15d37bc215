import { text } from "node:stream/consumers";
import { button, expect, field, hydrated, link, saveSecret, test } from "../support/test.ts";

test("the policy tells inherited from overridden, and draws its schedule", async ({ hookpost, open, page }) => {
  await open("/settings");
  await expect(page.getByText("8 attempts over about 21 hours.")).toBeVisible();
  await field(page, "Waits between attempts").fill("5s, 2 min");
  await field(page, "Timeout").fill("10m");
  await button(page, "Save policy").click();
  await expect(field(page, "Timeout")).toHaveAccessibleDescription(/from 0.1 to 60/);
  await field(page, "Timeout").fill("");
  await button(page, "Save policy").click();
  await expect(page.getByText("3 attempts over about 2 minutes.")).toBeVisible();

  await open("settings");
  await link(page, "Policy").click();
  await expect(page.getByText("Inherited", { exact: true })).toHaveCount(13);
  await expect(field(page, "Waits between attempts")).toHaveAttribute("placeholder", "5s, 2m");
  await field(page, "Signature").selectOption("body");
  await button(page, "Save policy").click();
  await expect(page.getByText("does not stop replays")).toBeVisible();
  await expect(page.getByText("Overridden")).toHaveCount(1);
  expect(await hookpost.api("GET", "/applications/default")).toMatchObject({ policy: { signature: "body" } });
  await field(page, "Signature").selectOption("");
  await button(page, "Save policy").click();
  await expect(page.getByText("Overridden")).toHaveCount(0);
});

test("an application is created, found, changed, exported and deleted", async ({ hookpost, open, page }) => {
  await open("/applications");
  await button(page, "Create application").click();
  await field(page, "Name").fill("Ärzte GmbH");
  await field(page, "Client id").fill("clinic");
  await button(page, "Create").click();
  await expect(button(page, "Application: Ärzte GmbH")).toBeVisible();

  await open("endpoints");
  await button(page, "Application: Default").click();
  await page.getByRole("searchbox", { name: "Search applications" }).fill("ärz");
  await expect(link(page, /^Default/)).toBeHidden();
  await link(page, /^Ärzte/).click();
  await expect(button(page, "Application: Ärzte GmbH")).toBeEnabled();
  await link(page, "Settings").click();
  await page.getByRole("checkbox", { name: /^Trusted/ }).check();
  await button(page, "Save").click();
  await expect(page.getByText("The application is saved.")).toBeVisible();
  await field(page, "Alert addresses").fill("A@example.com; b@example.com");
  await button(page, "Save addresses").click();
  await expect(page.getByText("The alert addresses are saved.")).toBeVisible();

  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
  const exported = JSON.parse(await text(await download.createReadStream()));
  expect(exported.application).toMatchObject({ client_id: "clinic", trusted: true, alert_emails: ["a@example.com", "b@example.com"] });
  await hookpost.api("POST", "/events", { type: "a", subject: "user-7", data: {} }, "clinic");
  await button(page, "Erase a subject").click();
  await field(page, "Subject").fill("user-7");
  await button(page, "Erase").click();
  await expect(page.getByText("Erased 1 event.")).toBeVisible();

  await button(page, "Delete application").click();
  await button(page.getByRole("dialog"), "Delete application").click();
  await page.waitForURL(/\/applications$/);
  await hydrated(page);
  await link(page, "Instance settings").click();
  await link(page, "Audit log").click();
  await expect(page.getByRole("row").nth(1)).toContainText(/owner@example.com.*Application deleted Ärzte GmbH/);
});

test("a key is made with an expiry and revoked, by keyboard alone", async ({ hookpost, open, page }) => {
  await open("/settings/keys");
  await button(page, "Create key").press("Enter");
  await expect(field(page, "Name")).toBeFocused();
  await page.keyboard.type("Shop");
  await field(page, "Expires").pressSequentially("01012099");
  await field(page, "Name").press("Enter");
  await expect(field(page, "Expires")).toHaveAccessibleDescription(/both a date and a time/);
  await field(page, "Expires").fill("2099-01-01T05:30");
  await field(page, "Name").press("Enter");
  const key = await saveSecret(page);
  expect(await hookpost.api<object[]>("GET", "/keys?limit=1")).toMatchObject([{ hint: key.slice(-4), expires_at: "2099-01-01T00:00:00.000Z" }]);

  await button(page.getByRole("row", { name: /Shop/ }), "Revoke").press("Enter");
  await expect(button(page.getByRole("dialog"), "Revoke")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("row", { name: /Shop/ })).toBeHidden();
});

test("an event type is refused with the place named, then saved and sent", async ({ open, page }) => {
  await open("event-types");
  await button(page, "Add event type").click();
  await field(page, "Name").fill("order.paid");
  await field(page, "Schema").fill('{"properties": {"total": {"type": "number"}}}');
  await field(page, "Example").fill('{"total": "much"}');
  await button(page, "Save").click();
  await expect(field(page, "Example")).toHaveAccessibleDescription(/at \/total/);
  await field(page, "Example").fill('{"total": 1.10}');
  await button(page, "Save").click();
  await page.getByText("order.paid", { exact: true }).click();
  await link(page, "Send one").click();
  await expect(field(page, "Data")).toHaveValue('{\n  "total": 1.10\n}');
  await button(page, "Publish").click();
  await link(page, "Follow it").click();
  await expect(page.getByText("It went nowhere")).toBeVisible();
});
