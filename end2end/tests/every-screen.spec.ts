import { execFileSync } from "node:child_process";
import type { Locator } from "@playwright/test";
import { DIALOGS, setScene, setShapingScene } from "../support/scene.ts";
import { button, expect, expectAccessible, expectUnbrokenLayout, field, test, visit } from "../support/test.ts";

test("every screen passes axe in light and dark, and fits 375 px", async ({ hookpost, receiver, open, page }) => {
  for (const screen of Object.values(await setScene(hookpost, receiver))) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await open(screen);
    await expect(page.getByRole("alert")).toHaveCount(0);
    await expectAccessible(page);
    await page.setViewportSize({ width: 375, height: 800 });
    await expectUnbrokenLayout(page);
  }
});

test("so do those of filters, templates, order and credentials", async ({ hookpost, receiver, open, page }) => {
  for (const screen of Object.values(await setShapingScene(hookpost, receiver))) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await open(screen);
    if (screen.includes("?try=")) await expect(page.getByRole("group", { name: "event" })).toBeVisible();
    await expectAccessible(page);
    await page.setViewportSize({ width: 375, height: 800 });
    await expectUnbrokenLayout(page);
  }
});

test("so do the pages before sign-in, the portal and the dialogs", async ({ hookpost, receiver, open, page, context }) => {
  const check = async (): Promise<void> => {
    await expectAccessible(page);
    await expectUnbrokenLayout(page);
  };
  const screens = await setScene(hookpost, receiver);
  await page.setViewportSize({ width: 375, height: 800 });
  for (const [screen, opener] of Object.entries(DIALOGS)) {
    await open(screens[screen] ?? "");
    await button(page, opener).first().click();
    await expect(page.getByRole("dialog")).toBeVisible();
    await check();
  }

  await context.clearCookies();
  const portal = await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links");
  for (const url of [`${hookpost.url}/sign-in`, hookpost.ownerLink, portal.url]) {
    await visit(page, url);
    await check();
  }
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await check();
});

test.describe("without scripts", () => {
  test.use({ javaScriptEnabled: false });

  test("pages can be read before the WASM loads", async ({ hookpost, receiver, open, page }) => {
    void open;
    const screens = await setScene(hookpost, receiver);
    const expected = { endpoints: "Deactivated", log: "user.signed_in", delivery: "has no such route", overview: "Success rate" };
    for (const [name, text] of Object.entries(expected)) {
      await page.goto(`${hookpost.url}/apps/default/${screens[name]}`);
      await expect(page.getByText(text).first()).toBeVisible();
    }
  });
});

const HOSTILE = `</textarea></script></title><img src=x id=injected onerror=alert(1)>"'&amp; $(id) \`id\` שלום עולם`;
const LONG = "W".repeat(2000);

test("strangers' text stays text on every screen, in an unbroken layout", async ({ hookpost, receiver, open, page }) => {
  const [line, paragraph, type] = [HOSTILE + LONG.slice(0, 150), HOSTILE + LONG.slice(0, 890), LONG.slice(0, 255)];
  [receiver.status, receiver.responseBody] = [302, HOSTILE + LONG];
  receiver.responseHeaders = { location: HOSTILE.replace(/[^ -~]/g, "") + LONG };
  await hookpost.api("PATCH", "/applications/default", { name: line });
  await hookpost.api("POST", "/applications", { name: "Second" });
  await hookpost.api("PUT", `/event-types/${type}`, { description: paragraph, example: { [HOSTILE]: LONG }, schema: { title: HOSTILE } });
  hookpost.key = hookpost.command(["keys", "create", "--scope", "admin", "--name", line]);
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/${LONG.slice(0, 1900)}?'"><b>`, description: paragraph, events: [type],
    filter: { subject: { $neq: HOSTILE } }, template: { body: HOSTILE + LONG, content_type: "text/plain" } });
  const event = await hookpost.api("POST", "/events", { type, subject: line, data: { [HOSTILE]: LONG } });
  await hookpost.publish(type, 5);
  await expect.poll(() => hookpost.api("GET", `/webhooks/${webhook.id}`)).toMatchObject({ consecutive_failures: 6 });
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", `/deliveries?q=${event.id}`);

  const showing = ["endpoints", `endpoints/${webhook.id}`, `endpoints/${webhook.id}/edit?try=template`, `events/${event.id}`, `deliveries/${delivery?.id}`,
    "log?view=events", "overview", "send", "event-types", "/applications", "/settings/keys", "/settings/audit", "/home", `find?q=${encodeURIComponent(line)}`];
  const expectAsText = async (within: Locator): Promise<void> => {
    // JSON and the curl command escape the quotes, each in its own way.
    for (const part of HOSTILE.split(`"'`)) await expect(within, page.url()).toContainText(part);
    await expect(page.locator("#injected")).toHaveCount(0);
    for (const width of [375, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await expectUnbrokenLayout(page);
    }
  };
  for (const screen of [...showing, "log", `log?q=${encodeURIComponent(line)}`, "settings/policy", "settings"]) {
    await open(screen);
    await expectAsText(page.getByRole(showing.includes(screen) ? "main" : "banner"));
  }
  await expect(field(page, "Name")).toHaveValue(line);
  await page.getByRole("banner").getByRole("button", { name: HOSTILE }).click();
  await expectAsText(page.getByRole("dialog"));

  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links")).url);
  await expectAsText(page.getByRole("main"));
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await expectAsText(page.getByRole("main"));
});

test("the copied curl command publishes exactly the payload shown", async ({ hookpost, open, page }) => {
  const data = `{ "z": 1.10,\n  "text": ${JSON.stringify(`${HOSTILE} \\ ! $HOME`)} }`;
  await open("send");
  await field(page, "Subject").fill(HOSTILE);
  await field(page, "Data").fill(data);
  await button(page, "Copy curl command").click();
  await expect(button(page, "Copied curl command")).toBeVisible();
  const command = await page.evaluate(() => navigator.clipboard.readText());

  const answer = execFileSync("sh", ["-c", command], { env: { PATH: process.env.PATH, HOOKPOST_API_KEY: hookpost.key }, stdio: "pipe" });
  const event = await hookpost.api<{ body: string; subject: string }>("GET", `/events/${JSON.parse(answer.toString()).data.id}`);
  expect(event.subject).toBe(HOSTILE);
  expect(event.body.slice(event.body.indexOf('"data":'))).toBe(`"data":${data}}`);
});

test("what is not there says so, with the right status", async ({ hookpost, open, page }) => {
  await open("endpoints");
  for (const path of ["nowhere", "apps/nobody/log", "apps/default/events/nonsense", "apps/default/endpoints/whk_3820c4k9p00f2"]) {
    const response = await page.goto(`${hookpost.url}/${path}`);
    expect(response?.status(), path).toBe(404);
    await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
    await page.locator("[data-hydrated]").waitFor({ state: "attached" });
  }
});

test("the API reference is served by the binary itself, and follows dark mode", async ({ hookpost, page }) => {
  await page.goto(`${hookpost.url}/docs`);
  await expect(page.getByText("Publish an event", { exact: true })).toBeVisible();
  for (const [colorScheme, isDark] of [["dark", true], ["light", false]] as const) {
    await page.emulateMedia({ colorScheme });
    const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    await expect.poll(async () => (await red()) < 128).toBe(isDark);
  }
});
