import type { Hookpost } from "../support/hookpost.ts";
import { button, expect, link, test, visit } from "../support/test.ts";

function addCustomer(hookpost: Hookpost, name: string, policy: object = {}): Promise<{ id: string }> {
  return hookpost.api("POST", "/applications", { name, client_id: name.toLowerCase(), trusted: true, policy });
}

test("the console opens on the home once there is a second application", async ({ hookpost, open, page }) => {
  void open;
  await visit(page, hookpost.url);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Endpoints");
  await expect(link(page, "Home")).toHaveCount(0);

  await addCustomer(hookpost, "Acme");
  await visit(page, hookpost.url);
  await expect(link(page, "Home")).toHaveAttribute("aria-current", "page");
  await expect(page.getByText("No endpoint needs attention")).toBeVisible();

  await visit(page, (await hookpost.api<{ url: string }>("POST", "/applications/acme/portal-links")).url);
  await button(page, "Continue").click();
  await expect(link(page, "Overview")).toBeVisible();
  await expect(link(page, "Home")).toHaveCount(0);
});

test("the home counts, pages and filters every endpoint in trouble", async ({ hookpost, receiver, open, page }) => {
  await addCustomer(hookpost, "Acme", { deactivate_after: 1 });
  await addCustomer(hookpost, "Globex");
  for (let n = 0; n < 27; n++) await hookpost.addEndpoint({ url: `${receiver.url}/missing/${n}` }, "acme");
  await hookpost.addEndpoint({ url: `${receiver.url}/missing/ledger`, description: "Accounting" }, "globex");
  await hookpost.addEndpoint({ url: `${receiver.url}/healthy` }, "globex");
  for (const customer of ["acme", "globex"]) await hookpost.publish("order.paid", 1, customer);

  await open("/home");
  const rows = page.locator("tbody tr");
  await expect(link(page, "Deactivated 27")).toBeVisible();
  await expect(link(page, "Need attention 28")).toBeVisible();
  await expect(rows).toHaveCount(25);
  await link(page, "Next page").click();
  await expect(rows).toHaveCount(3);
  await link(page, "Failing 1").click();
  await expect(rows).toHaveText([/Globex.*Accounting.*ledger.*Failing/s]);

  await button(page, "Send test").click();
  await expect(page.getByText(/The test failed.*404/)).toBeVisible();
  await button(page, "Pause").click();
  await expect(page.getByText("No endpoint is failing")).toBeVisible();
  await link(page, "Paused 1").click();
  await link(page, /ledger$/).click();
  await expect(button(page, "Application: Globex")).toBeVisible();

  await open("../acme/overview");
  await expect(link(page, "And 17 more")).toBeVisible();
});

test("a customer's endpoint is reactivated and caught up from its row", async ({ hookpost, receiver, open, page }) => {
  await addCustomer(hookpost, "Acme", { deactivate_after: 1, retry_waits: [], auto_recover_seconds: 0 });
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url }, "acme");
  receiver.status = 500;
  await hookpost.publish("order.paid", 1, "acme");
  await expect.poll(() => hookpost.api("GET", `/webhooks/${webhook.id}`, undefined, "acme")).toMatchObject({ active: false });
  await hookpost.publish("order.paid", 4, "acme");
  receiver.status = 200;

  await open("/home");
  await expect(page.locator("td[data-label=Lost]")).toHaveText("5");
  await button(page, "Reactivate and catch up").click();
  await expect(page.getByText(/Catching up on 5 deliveries for .* of Acme\./)).toBeVisible();
  await expect.poll(() => receiver.accepted).toHaveLength(5);
  await expect(page.getByText("No endpoint needs attention")).toBeVisible();
});

test("the overview leads with deliveries, and each figure links to its rows", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PATCH", "/policy", { retry_waits: [] });
  await hookpost.addEndpoint({ url: receiver.url, events: ["order.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/missing`, events: ["user.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/paused`, events: ["page.*"], active: false });
  await hookpost.publish("order.paid", 2);
  await hookpost.publish("user.created", 1);
  await hookpost.publish("page.viewed", 7);

  const deliveries = page.getByRole("region", { name: "Deliveries" });
  for (const [figure, count, status] of [["20.0%", 10, ""], ["2", 2, "delivered"], ["1", 1, "abandoned"], ["7", 7, "missed"]] as const) {
    await open("overview");
    await expect(page.getByRole("heading", { level: 2 }).first()).toHaveText("Deliveries");
    await expect(deliveries.getByRole("definition")).toHaveText(["20.0%", "2", "0", "1", "7"]);
    await link(deliveries, figure).click();
    await expect(page).toHaveURL(new RegExp(`log\\?test=false&${status && `status=${status}&`}since=.*T\\d\\d%3A00%3A00`));
    await expect(page.locator("tbody tr")).toHaveCount(count);
  }
});

test("an endpoint that mostly fails needs attention, in its own application only", async ({ hookpost, receiver, open, page }) => {
  await addCustomer(hookpost, "Acme");
  await hookpost.addEndpoint({ url: `${receiver.url}/missing/theirs` }, "acme");
  await hookpost.publish("order.paid", 1, "acme");
  await hookpost.api("PATCH", "/policy", { retry_waits: [3600] });
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/flaky` });
  const state = (): Promise<unknown> => hookpost.api("GET", `/webhooks/${webhook.id}`);
  receiver.status = 500;
  await hookpost.publish("order.paid", 18);
  await expect.poll(state).toMatchObject({ consecutive_failures: 18 });
  receiver.status = 200;
  await hookpost.publish("order.paid");
  await expect.poll(state).toMatchObject({ consecutive_failures: 0 });

  await open("overview");
  const troubled = page.getByRole("region", { name: "Endpoints that need attention" });
  await expect(troubled.getByRole("listitem")).toHaveText([/flaky.*Failing · most of the last 10/s]);
  await link(page, "Endpoints").click();
  await expect(page.getByRole("article")).toContainText("Failing · most of the last 10");
});
