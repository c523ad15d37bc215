// Staff who see only part, and the second factor.
import type { Page } from "@playwright/test";
import jsQR from "jsqr";
import { type TOTP, URI } from "otpauth";
import { OWNER } from "../support/hookpost.ts";
import { button, expect, expectAccessible, field, hydrated, link, saveSecret, test, visit } from "../support/test.ts";

async function join(page: Page, invitation: string): Promise<void> {
  await page.context().clearCookies();
  await visit(page, invitation);
  await field(page, "Password").fill(OWNER.password);
  await button(page, "Join").click();
}

/** Adds a second factor as a phone would: from the pixels of the QR code. */
async function enrol(page: Page): Promise<{ app: TOTP; recoveryCodes: string[] }> {
  await page.getByRole("textbox", { name: "Your password" }).fill(OWNER.password);
  await button(page, "Continue").click();
  const pixels = await page.getByAltText("QR code of the key").evaluate(async (image: HTMLImageElement) => {
    await image.decode();
    const canvas = new OffscreenCanvas(300, 300).getContext("2d");
    canvas?.drawImage(image, 0, 0, 300, 300);
    return [...(canvas?.getImageData(0, 0, 300, 300).data ?? [])];
  });
  const app = URI.parse(jsQR.default(Uint8ClampedArray.from(pixels), 300, 300)?.data ?? "") as TOTP;
  await expect(page.getByTestId("key")).toHaveText(app.secret.base32);
  await expectAccessible(page);
  await field(page, "Code").fill(app.generate());
  await button(page, "Turn it on").click();
  const recoveryCodes = (await page.getByRole("group", { name: "recovery codes" }).innerText()).trim().split("\n");
  await button(page, "I have saved them").click();
  return { app, recoveryCodes };
}

async function signInAgain(page: Page, code: string): Promise<void> {
  await page.context().clearCookies();
  await visit(page, new URL("/account", page.url()).href);
  await field(page, "Email").fill(OWNER.email);
  await field(page, "Password").fill(OWNER.password);
  await button(page, "Sign in").click();
  await expect(field(page, "Code")).toBeFocused();
  await page.keyboard.type(code);
  await page.keyboard.press("Enter");
}

test("a second factor is added from its QR code, and each code works once", async ({ open, page }) => {
  await open("endpoints");
  await link(page, OWNER.email).click();
  await hydrated(page);
  await button(page, "Add a second factor").click();
  const { app, recoveryCodes } = await enrol(page);
  expect(recoveryCodes).toHaveLength(10);

  // This step's code is spent, so it takes the next.
  const next = app.generate({ timestamp: Date.now() + 30_000 }).replace(/^.../, "$& ");
  for (const [code, left] of [[next, 10], [recoveryCodes[0]?.toUpperCase() ?? "", 9]] as const) {
    await signInAgain(page, code);
    await expect(page.getByText(`On · ${left} recovery codes left`)).toBeVisible();
    await signInAgain(page, code);
    await expect(field(page, "Code")).toHaveAttribute("aria-invalid", "true");
  }
});

test("once it is demanded, nobody gets further without a second factor", async ({ hookpost, open, page }) => {
  const { invitation_url } = await hookpost.api<{ invitation_url: string }>("POST", "/users", { email: "bo@example.com", role: "owner" });
  await open("/settings/users");
  await button(page, "Demand it of everyone").click();
  await button(page.getByRole("dialog"), "Demand it of everyone").click();
  await page.waitForURL(/second-factor/);
  await open("log");
  await enrol(page);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Endpoints");

  await join(page, invitation_url);
  await page.waitForURL(/second-factor/);
  await hydrated(page);
  await enrol(page);
  await page.waitForURL(/endpoints/);
  await open("/settings/users");
  await button(page.getByRole("row", { name: OWNER.email }), "Reset second factor").click();
  await button(page.getByRole("dialog"), "Reset second factor").click();
  await expect(page.getByText("Has a second factor")).toHaveCount(1);
});

test("a contractor sees two customers, and no payload", async ({ hookpost, receiver, open, page }) => {
  const deliveries: Record<string, string> = {};
  [receiver.status, receiver.responseBody] = [500, "card 4242"];
  for (const name of ["Acme", "Globex", "Initech"]) {
    await hookpost.api("PUT", `/applications/${name}`, { name, trusted: true });
    await hookpost.addEndpoint({ url: `${receiver.url}/${name}` }, name);
    await hookpost.api("POST", "/events", { type: "order.paid", subject: "A-1", data: { card: "4242 4242" } }, name);
    deliveries[name] = (await hookpost.api<{ id: string }[]>("GET", "/deliveries", undefined, name))[0]?.id ?? "";
  }
  await open("/settings/users");
  await button(page, "Invite someone").click();
  await field(page, "Email").fill("contractor@example.com");
  await field(page, "Role").selectOption("member");
  await page.getByRole("checkbox", { name: /^Sees payloads/ }).uncheck();
  await page.getByRole("checkbox", { name: /^Only some applications/ }).check();
  await page.getByRole("checkbox", { name: /^Acme/ }).check();
  await field(page, "Search applications").fill("glob");
  await expect(page.getByRole("checkbox", { name: /^Initech/ })).toBeHidden();
  await page.getByRole("checkbox", { name: /^Globex/ }).check();
  await button(page, "Make the link").click();
  const invitation = await saveSecret(page);
  await expect(page.getByRole("row", { name: /contractor/ })).toContainText("No payloads · Acme, Globex");

  await join(page, invitation);
  await page.waitForURL(/home$/);
  for (const screen of ["/home", "/applications", "/usage", "/find?q=A-1", `../Acme/deliveries/${deliveries.Acme}`]) {
    await open(screen);
    await expect(page.getByRole("main"), screen).toContainText("Acme");
    expect(await page.content(), screen).not.toMatch(/Initech|card 4242|4242 4242/);
  }
  await open(`../Initech/deliveries/${deliveries.Initech}`);
  await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
});

test("the audit log says who signed in and who read a payload", async ({ hookpost, open, page }) => {
  const [event] = await hookpost.publish("order.paid");
  for (let twice = 0; twice < 2; twice++) await open(`events/${event?.id}`);
  await open("/settings/audit?action=event.read");
  await expect(page.locator("tbody tr")).toHaveText([new RegExp(OWNER.email)]);
  await link(page, /^Remove the filter/).click();
  await expect(page.getByRole("row", { name: /Signed in/ })).toContainText("127.0.0.1");
});
