import { join } from "node:path";
import { DIALOGS, setScene, setShapingScene } from "../support/scene.ts";
import { behindProxy, button, enterPortal, expect, field, test, unfold, visit } from "../support/test.ts";
import { review, saveThreeLooks } from "./looks.ts";

const IN_DOCS = ["home", "find", "endpoints", "log", "event", "delivery", "applications", "source"];

test("the docs' screenshots, and every screen in three looks for review", async ({ hookpost, receiver, open, page }) => {
  await open("endpoints");
  await page.screenshot({ path: review("empty") });
  const screens = await setScene(hookpost, receiver);
  for (const [name, screen] of Object.entries(screens)) {
    await open(screen);
    if (IN_DOCS.includes(name)) await page.screenshot({ path: join(import.meta.dirname, `../../docs/images/${name}.png`) });
    await saveThreeLooks(page, name);
  }

  await open("log?status=pending");
  await page.getByRole("checkbox", { name: /^Select this/ }).first().check();
  await page.locator("[data-row] a").first().click();
  await page.getByRole("complementary").getByText("Attempts").first().waitFor();
  await saveThreeLooks(page, "panel");

  for (const [name, opener] of Object.entries(DIALOGS)) {
    await open(screens[name] ?? "");
    await button(page, opener).first().click();
    await page.screenshot({ path: review(`${name}-dialog`) });
  }
  await page.setViewportSize({ width: 375, height: 800 });
  await open("endpoints");
  await button(page, "Menu").click();
  await page.screenshot({ path: review("menu") });
  await page.setViewportSize({ width: 1280, height: 800 });
  const portal = await hookpost.api<{ url: string }>("POST", "/applications/default/portal-links");
  await visit(page, portal.url);
  await page.screenshot({ path: review("portal-door") });
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await page.screenshot({ path: review("portal") });
  await page.context().clearCookies();
  await visit(page, `${hookpost.url}/sign-in`);
  await page.screenshot({ path: review("sign-in") });
});

test("the first owner's page", async ({ hookpost, page }) => {
  await visit(page, hookpost.ownerLink);
  await saveThreeLooks(page, "first-owner");
});

behindProxy("the notices of a bad day", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { signature: "body" });
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/orders`, events: ["order.*"] });
  await open("endpoints/new");
  await field(page, "URL").fill(webhook.url);
  await button(page, "Add endpoint").click();
  await page.getByRole("alert").waitFor();
  await saveThreeLooks(page, "twin");

  await hookpost.publish("order.created");
  await expect.poll(() => receiver.accepted).toHaveLength(1);
  const [delivered] = await hookpost.api<{ id: string }[]>("GET", "/deliveries");
  receiver.status = 429;
  receiver.responseHeaders = { "retry-after": "600" };
  await hookpost.api("POST", `/deliveries/${delivered?.id}/replay`, { force: true });
  await open("endpoints");
  await page.getByText("On hold").waitFor();
  await hookpost.publish("order.paid", 2);
  await button(page, "Send test").click();
  await page.getByText("The test failed").waitFor();
  await saveThreeLooks(page, "hold");

  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { active: false });
  await open(`endpoints/${webhook.id}`);
  await button(page, "Replay").first().click();
  await saveThreeLooks(page, "replay-dialog");
  await button(page, "Cancel").click();
  await button(page, "Recover a time range").click();
  await saveThreeLooks(page, "recover-dialog");
  await button(page, "Cancel").click();
  await button(page, "Rotate secret").click();
  await button(page, "Rotate").click();
  await page.getByTestId("secret").waitFor();
  await saveThreeLooks(page, "body-secret");

  await hookpost.addEndpoint({ url: `${receiver.url}/users`, events: ["user.*"] });
  receiver.stop();
  await hookpost.publish("user.created");
  await open("endpoints");
  await page.getByRole("alert").waitFor();
  await saveThreeLooks(page, "banner");
});

test("filters, templates, order and credentials", async ({ hookpost, receiver, open, page }) => {
  for (const [name, screen] of Object.entries(await setShapingScene(hookpost, receiver))) {
    await open(screen);
    if (screen.includes("?try=")) await page.getByRole("group", { name: "event" }).waitFor();
    if (name === "templated-delivery") await page.getByRole("group", { name: "Body as sent" }).waitFor();
    await expect(page.getByText("Trying it…")).toHaveCount(0);
    await saveThreeLooks(page, name);
  }
  await open("endpoints/new");
  await saveThreeLooks(page, "folded");
  for (const title of ["Channels", "Order", "Credentials", "Certificates", "Advanced"]) await unfold(page, title);
  await field(page, "Authentication").selectOption("oauth2");
  await saveThreeLooks(page, "unfolded");
});

test("a brand", async ({ hookpost, receiver, open, page }) => {
  const logo = `data:image/svg+xml,${encodeURIComponent('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle cx="4" cy="4" r="3" fill="none" stroke="#0a7d55" stroke-width="2"/></svg>')}`;
  await hookpost.api("PATCH", "/branding", { name: "Shopwright", color: "#0a7d55", logo, support_url: "https://example.com/help", public_docs: true });
  await setScene(hookpost, receiver);
  await open("/settings/branding");
  await saveThreeLooks(page, "branding-set");
  await open("settings");
  await button(page, "Make a portal link").click();
  await saveThreeLooks(page, "trusted-link");
  await enterPortal(page, hookpost, { return_url: "https://example.com/settings" });
  await saveThreeLooks(page, "branded-portal");
  hookpost.command(["apply", join(import.meta.dirname, "../../examples/skautik.json")]);
  await visit(page, `${hookpost.url}/docs/events`);
  await saveThreeLooks(page, "event-docs");
});

test("an endpoint with a destination", async ({ open, page }) => {
  await open("endpoints/new");
  await field(page, "Send to").selectOption("Amazon SQS");
  await field(page, "Queue URL").fill("https://sqs.eu-west-1.amazonaws.com/123456789012/orders");
  await field(page, "Region").fill("eu-west-1");
  await page.getByText("sqs:eu-west-1:123456789012:orders").waitFor();
  await page.screenshot({ path: join(import.meta.dirname, "../../docs/images/destination.png") });
  await saveThreeLooks(page, "destination");
});
