import type { Page } from "@playwright/test";
import type { Hookpost } from "../support/hookpost.ts";
import { button, expect, field, hydrated, link, test, visit } from "../support/test.ts";

async function find(page: Page, text: string): Promise<void> {
  await hydrated(page);
  await page.keyboard.press("Control+k");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

/** A customer with an endpoint, an event about order A-4711, and one that only mentions it. */
async function addCustomer(hookpost: Hookpost, name: string, url: string): Promise<Record<"event" | "endpoint" | "delivery", string>> {
  const id = name.toLowerCase();
  await hookpost.api("POST", "/applications", { name: `${name} Ltd`, client_id: id, trusted: true });
  const { webhook } = await hookpost.addEndpoint({ url: `${url}/hooks-of-${id}` }, id);
  const event = await hookpost.api("POST", "/events", { type: "order.paid", subject: "A-4711", data: {} }, id);
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", "/deliveries", undefined, id);
  await hookpost.api("POST", "/events", { type: "invoice.sent", data: { order: "A-4711" } }, id);
  return { event: event.id, endpoint: webhook.id, delivery: delivery?.id ?? "" };
}

const NAMED = { name: "Ids, names, subjects and URLs" };
const PAYLOADS = { name: "Payloads" };

test("an order number is found as a subject and in payloads, whoever's it is", async ({ hookpost, receiver, open, page }) => {
  const { event } = await addCustomer(hookpost, "Acme", receiver.url);
  await hookpost.publish("page.viewed", 1000);
  await hookpost.publish("page.viewed", 1000);
  await open("overview");
  await page.keyboard.press("/");
  await page.keyboard.type("A-4711");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Every event that is still kept has been searched.")).toBeVisible();
  await expect(page.getByRole("region", NAMED).getByRole("listitem")).toHaveText([/order.paid.*Acme Ltd · A-4711/s]);
  await expect(page.getByRole("region", PAYLOADS).getByRole("listitem")).toHaveText([/invoice.sent.*Acme Ltd/s]);
  await link(page, "order.paid").click();
  await expect(page).toHaveURL(new RegExp(`events/${event}$`));
  await expect(button(page, "Application: Acme Ltd")).toBeVisible();
});

test("an id opens its screen in its own application, and names and URLs are listed", async ({ hookpost, receiver, open, page }) => {
  const { event, endpoint, delivery } = await addCustomer(hookpost, "Acme", receiver.url);
  for (const id of [event, endpoint, delivery]) {
    await open("log");
    await find(page, id);
    await expect(page).toHaveURL(new RegExp(`s/${id}$`));
    await expect(button(page, "Application: Acme Ltd")).toBeVisible();
  }
  const hits = page.getByRole("region", NAMED).getByRole("listitem");
  await find(page, "me lt");
  await expect(hits).toHaveText([/Application.*Acme Ltd.*acme/s]);
  await find(page, "/hooks-of");
  await expect(hits).toHaveText([/Endpoint.*hooks-of-acme.*Acme Ltd/s]);
  await find(page, "nowhere");
  await expect(page.getByText("No id, name, subject or URL matches.")).toBeVisible();
  await expect(page.getByText("No event that is still kept holds it.")).toBeVisible();
});

test("a slash typed into a field stays there", async ({ open, page }) => {
  await open("endpoints/new");
  await field(page, "URL").pressSequentially("https://example.com/a");
  await expect(field(page, "URL")).toHaveValue("https://example.com/a");
});

test("a search through payloads says how far it has looked, and can be stopped", async ({ hookpost, open, page }) => {
  await hookpost.api("POST", "/events", { type: "order.paid", data: { order: "A-4711" } });
  for (let n = 0; n < 4; n++) await hookpost.publish("page.viewed", 1000);
  let release = (): void => {};
  const stopped = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/read_payload_matches", async (route) => {
    if (route.request().postDataJSON().cursor) await stopped;
    await route.continue();
  });
  await open("find?q=A-4711");
  await expect(page.getByText(/Searching… Looked back to/)).toBeVisible();
  await button(page, "Stop").click();
  release();
  await button(page, "Look further back").click();
  await expect(link(page, "order.paid")).toBeVisible();
});

test("an erased person's events leave the screen", async ({ hookpost, open, page }) => {
  await hookpost.api("POST", "/events", { type: "by.subject", subject: "ada", data: {} });
  await hookpost.api("POST", "/events", { type: "by.payload", subject: "bob", data: { friend: "ada" } });
  await open("find?q=ada");
  await expect(page.getByRole("listitem")).toHaveText([/by\.subject/, /by\.payload/]);
  for (const subject of ["ada", "bob"]) await hookpost.api("DELETE", `/events?subject=${subject}`);
  await expect(page.getByRole("listitem")).toHaveCount(0);
});

test("a portal visitor finds only what is their application's", async ({ hookpost, receiver, page }) => {
  await addCustomer(hookpost, "Acme", receiver.url);
  const rival = await addCustomer(hookpost, "Rival", receiver.url);
  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/acme/portal-links")).url);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await find(page, "A-4711");
  await expect(page.getByText("Every event that is still kept has been searched.")).toBeVisible();
  await expect(page.getByRole("listitem")).toHaveText([/Acme Ltd/, /Acme Ltd/]);
  for (const text of ["rival", ...Object.values(rival)]) {
    await find(page, text);
    await expect(page.getByText(`That match “${text}”.`)).toBeVisible();
    await expect(page.getByText("No event that is still kept holds it.")).toBeVisible();
    await expect(page.getByRole("listitem")).toHaveCount(0);
  }
});
