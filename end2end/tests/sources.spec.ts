import Stripe from "stripe";
import { button, enterPortal, expect, field, hydrated, link, openChip, test, visit } from "../support/test.ts";

const SECRET = "whsec_stripes-own";

async function postAsStripe(url: string, id: string, secret = SECRET): Promise<number> {
  const payload = JSON.stringify({ id, type: "invoice.paid", data: { object: { customer: "cus_7" } } });
  const headers = { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret }), "user-agent": "Stripe/1.0", cookie: "a=hush" };
  return (await fetch(url, { method: "POST", headers, body: payload })).status;
}

test("a source is saved before its secret, explains each refusal, and reaches an unchanged handler", async ({ hookpost, receiver, open, page }) => {
  await open("endpoints");
  await link(page, "Sources").click();
  await link(page, "Add source").click();
  await link(page, "Stripe").click();
  await hydrated(page);
  await expect(field(page, "Secret")).toHaveAccessibleDescription(/Workbench/);
  await field(page, "Subject").fill("data.object.customer");
  await button(page, "Add source").click();
  await expect(field(page, "Subject")).toHaveAccessibleDescription(/body:PATH/);
  await field(page, "Subject").fill("body:data.object.customer");
  await button(page, "Add source").dblclick();
  await expect(page.getByText("Waiting for the first request")).toBeVisible();
  const url = await page.getByRole("group", { name: "URL" }).innerText();
  expect(await hookpost.api("GET", "/sources")).toMatchObject([{ url, has_secret: false }]);

  const notice = page.getByRole("main").getByRole("status");
  expect(await postAsStripe(url, "evt_1")).toBe(401);
  await expect(notice).toContainText("no secret yet");
  await button(page, "Add the secret").click();
  await field(page, "Secret").fill("sk_test_123");
  await button(page, "Save secret").click();
  await expect(field(page, "Secret")).toHaveAccessibleDescription(/This is an API key/);
  await field(page, "Secret").fill(` ${SECRET} `);
  await button(page, "Save secret").click();
  await expect(page.getByText("The secret is saved.")).toBeVisible();
  expect(await postAsStripe(url, "evt_1", "whsec_other")).toBe(401);
  await expect(notice).toContainText("Signed with another secret");

  await link(page, "Add your handler").click();
  await field(page, "URL").fill(receiver.url);
  await button(page, "Add endpoint").click();
  await expect(page.getByText("Its handler keeps the provider's secret.")).toBeVisible();
  await link(page, "Sources").click();
  await link(page, "Stripe").click();
  expect(await postAsStripe(url, "evt_1")).toBe(200);
  await expect(page.getByText("Receiving")).toBeVisible();
  await expect(notice).toHaveCount(0);
  await expect.poll(() => receiver.requests.map(({ body, headers }) => Stripe.webhooks.constructEvent(body, headers["stripe-signature"] ?? "", SECRET).id)).toEqual(["evt_1"]);

  await button(page, "Delete source").click();
  await button(page.getByRole("dialog"), "Delete source").click();
  await expect(page.getByRole("alert")).toContainText("passes its requests through");
  await button(page, "Cancel").click();
  await link(page, "stripe.invoice.paid").click();
  const request = page.getByRole("group", { name: "request", exact: true });
  await expect(request).toContainText(/stripe-signature: \[hidden\][^]*Stripe\/1\.0[^]*cus_7/);
  await expect(request).not.toContainText("hush");
  await expect(link(page, "cus_7")).toBeVisible();
});

test("an edit keeps what somebody else has changed, and the Log filters by source", async ({ hookpost, open, page }) => {
  const source = await hookpost.addSource({ name: "Payments", provider: "stripe", secret: SECRET });
  await open(`sources/${source.id}`);
  await button(page, "Edit").click();
  await field(page, "Type prefix").fill("billing");
  await hookpost.api("PATCH", `/sources/${source.id}`, { options: { subject: "body:id" } });
  await button(page, "Save").click();
  await expect(page.getByText("billing.*")).toBeVisible();
  await postAsStripe(source.url, "evt_1");
  await hookpost.publish("order.paid");

  await open("log?view=events");
  await openChip(page, "Source");
  await field(page, "Source").selectOption("Payments");
  await button(page, "Apply").click();
  await expect(page.locator("tbody tr")).toHaveText([/billing\.invoice\.paid.*evt_1/s]);

  await enterPortal(page, hookpost);
  await expect(link(page, "Sources")).toHaveCount(0);
  await visit(page, `${hookpost.url}/portal/sources/${source.id}`);
  await expect(page.getByRole("heading", { name: "Not allowed" })).toBeVisible();
});
