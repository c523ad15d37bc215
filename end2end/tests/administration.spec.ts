import { OWNER } from "../support/hookpost.ts";
import { button, expect, field, link, saveSecret, test, visit } from "../support/test.ts";

test("the audit log gives names, before and after, and a portal visitor's changes apart", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("POST", "/applications", { name: "Acme", client_id: "acme", trusted: true });
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/old` }, "acme");
  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/acme/portal-links")).url);
  await button(page, "Continue").click();
  await page.waitForURL(/portal\/endpoints/);
  await visit(page, `${hookpost.url}/portal/endpoints/${webhook.id}/edit`);
  await field(page, "URL").fill(`${receiver.url}/new`);
  await button(page, "Save").click();
  await expect(page.getByText("The endpoint is saved.")).toBeVisible();
  await hookpost.api("DELETE", `/webhooks/${webhook.id}`, undefined, "acme");

  await open("/settings/audit");
  const rows = page.locator("tbody tr");
  await expect(rows.first()).toContainText(new RegExp(`Tests.*Endpoint deleted ${receiver.url}\\s*Acme`, "s"));
  await expect(page.getByRole("table")).not.toContainText(/whk_|app_/);
  await link(page, "Portal visitors").click();
  await expect(rows).toHaveText([/Portal visitor.*Endpoint changed.*url: .*\/old → .*\/new.*Acme/s, /Portal entered/]);
  await link(page, "Who made the link").first().click();
  await expect(rows).toHaveText([/Endpoint deleted/, /Portal link created/, /Endpoint created/, /Application created/]);
});

test("the list of keys names applications, follows their use, and offers metrics", async ({ hookpost, open, page }) => {
  await hookpost.api("POST", "/applications", { name: "Acme", client_id: "acme" });
  const { secret } = await hookpost.api<{ secret: string }>("POST", "/keys", { name: "Shop", scope: "read", application: "acme" });
  await open("/settings/keys");
  const shop = page.getByRole("row", { name: /Shop/ });
  await expect(link(shop, "Acme")).toBeVisible();
  await expect(shop.locator("[data-label='Last used']")).toHaveText("never");
  await expect(await page.request.get(`${hookpost.url}/v1/api/webhooks`, { headers: { authorization: `Bearer ${secret}` } })).toBeOK();
  await expect(shop.locator("[data-label='Last used']")).toHaveText(/just now|ago/);

  await button(page, "Create key").click();
  await field(page, "Name").fill("Prometheus");
  await field(page, "Scope").selectOption("metrics");
  await button(page, "Create").click();
  const headers = { authorization: `Bearer ${await saveSecret(page)}` };
  await expect(page.getByRole("row", { name: /Prometheus/ })).toContainText(/metrics.*All/s);
  await expect(await page.request.get(`${hookpost.url}/metrics`, { headers })).toBeOK();
});

test("a changed role reaches the sidebar and the open screen", async ({ hookpost, receiver, open, page, playwright }) => {
  const other = { email: "other@example.com", password: OWNER.password };
  hookpost.command(["users", "create", "--email", other.email, "--role", "owner", "--password-stdin"], other.password);
  const colleague = await playwright.request.newContext({ baseURL: `${hookpost.url}/console/`, extraHTTPHeaders: { origin: hookpost.url } });
  await colleague.post("sign_in", { data: other });
  const scope = { App: "default" };
  const id = (await hookpost.api<{ id: string; email: string }[]>("GET", "/users")).find(({ email }) => email === OWNER.email)?.id;
  await hookpost.addEndpoint({ url: receiver.url });
  await open("endpoints");

  for (const [role, controls] of [["viewer", 0], ["member", 1]] as const) {
    await expect(await colleague.post("change_user", { data: { scope, id, change: { role } } })).toBeOK();
    await expect(page.getByText(`${OWNER.email} ${role}`)).toBeVisible();
    await expect(link(page, "Send event")).toHaveCount(controls);
    await expect(button(page, "Send test")).toHaveCount(controls);
  }
  await button(page, "Send test").click();
  await expect(page.getByText("The test was delivered")).toBeVisible();
  await button(page, "Application: Default").click();
  await expect(page.getByRole("dialog")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.keyboard.press("/");
  await expect(page.getByRole("searchbox")).toBeFocused();
  await colleague.dispose();
});

test("adding an event type that is listed is refused, and changes nothing", async ({ hookpost, open, page }) => {
  const entry = { description: "An order was paid", example: { total: 1 }, schema: { type: "object" } };
  await open("event-types");
  await hookpost.api("PUT", "/event-types/order.paid", entry);
  await button(page, "Add event type").click();
  await field(page, "Name").fill("Order.Paid");
  await button(page, "Save").click();
  await expect(field(page, "Name")).toHaveAccessibleDescription(/order.paid is already listed/);
  expect(await hookpost.api("GET", "/event-types")).toMatchObject([{ name: "order.paid", ...entry }]);
});

test("a subscription that matches no catalogued type is warned of, where there is a catalogue", async ({ hookpost, receiver, open, page }) => {
  const warning = page.getByText("No type in the catalogue matches");
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, events: ["Order.*", "order.payed", "user.*"] });
  await open("endpoints");
  await expect(page.getByRole("article")).toContainText("order.payed");
  await expect(warning).toHaveCount(0);

  await hookpost.api("PUT", "/event-types/order.paid", { description: "" });
  for (const screen of ["endpoints", `endpoints/${webhook.id}`, `endpoints/${webhook.id}/edit`]) {
    await open(screen);
    await expect(warning).toHaveText("No type in the catalogue matches order.payed, user.*.");
  }
  await field(page, "Other events").fill("order.paid");
  await expect(warning).toHaveCount(0);
});

test("erasure tells of what it spared, and of erasing nothing", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/missing`, events: ["user.*"] });
  for (const type of ["order.paid", "user.changed", "user.deleted"]) await hookpost.api("POST", "/events", { type, subject: "user-7", data: {} });
  await open("settings");
  await button(page, "Erase a subject").click();
  await field(page, "Subject").fill("user-8");
  await button(page, "Erase").click();
  await expect(field(page, "Subject")).toHaveAccessibleDescription(/Nothing was erased/);

  await field(page, "Subject").fill("user-7");
  await page.getByRole("checkbox", { name: /^Spare/ }).check();
  await button(page, "Erase").click();
  await expect(page.getByText("Erased 1 event. Spared 2 events still on the way.")).toBeVisible();
});
