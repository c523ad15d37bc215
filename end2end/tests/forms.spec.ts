import { button, expect, field, link, saveSecret, test } from "../support/test.ts";

test("editing an endpoint keeps what someone else changed meanwhile, and says where both did", async ({ hookpost, receiver, open, page }) => {
  await hookpost.api("PUT", "/event-types/user.created", { description: "" });
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, description: "Two\r\nlines", events: ["order.*", "User.Created"] });
  const path = `/webhooks/${webhook.id}`;
  await open(`endpoints/${webhook.id}/edit`);
  const theirs = { description: "Theirs", events: ["invoice.*"], max_in_flight: 3, headers: { "X-Token": "a" } };
  await hookpost.api("PATCH", path, { ...theirs, rate_limit: 9 });

  await page.getByText("Advanced").click();
  await field(page, "Requests a second").fill("5");
  await button(page, "Save").click();
  await expect(field(page, "Requests a second")).toHaveAccessibleDescription(/Someone has changed this to “9” meanwhile/);
  expect(await hookpost.api("GET", path)).toMatchObject({ rate_limit: 9 });
  await button(page, "Save").click();
  await expect(page.getByText("The endpoint is saved.")).toBeVisible();
  const { headers, ...kept } = theirs;
  expect(await hookpost.api("GET", path)).toMatchObject({ ...kept, header_names: Object.keys(headers), rate_limit: 5 });
});

test("settings undo neither a rename nor a customer's new alert address", async ({ hookpost, open, page }) => {
  await open("settings");
  await hookpost.api("PATCH", "/applications/default", { name: "Renamed", alert_emails: ["customer@example.com"] });
  await page.getByRole("checkbox", { name: /^Trusted/ }).uncheck();
  await button(page, "Save").click();
  await expect(field(page, "Name")).toHaveValue("Renamed");

  const addresses = field(page, "Alert addresses");
  await addresses.fill("Mine@example.com");
  await button(page, "Save addresses").click();
  await expect(addresses).toHaveAccessibleDescription(/changed this to “customer@example.com”/);
  await addresses.fill("Mine@example.com;customer@example.com");
  await button(page, "Save addresses").click();
  await expect(addresses).toHaveValue("mine@example.com, customer@example.com");
  const expected = { name: "Renamed", trusted: false, alert_emails: ["mine@example.com", "customer@example.com"] };
  expect(await hookpost.api("GET", "/applications/default")).toMatchObject(expected);
});

test("the policy form keeps its typing through refusals, and someone else's change through a save", async ({ hookpost, open, page }) => {
  await open("/settings");
  await field(page, "Delay of alert mails").fill("5m");
  await field(page, "Rotation overlap").fill("8d");
  await hookpost.api("PATCH", "/policy", { jitter: 0.5 });
  await button(page, "Save policy").click();
  await expect(field(page, "Rotation overlap")).toHaveAccessibleDescription(/from 0 to 7 days/);
  await expect(page.getByText("Changed", { exact: true })).toHaveCount(1);
  await expect(field(page, "Rotation overlap")).toHaveValue("8d");

  await field(page, "Rotation overlap").fill("");
  await field(page, "Waits between attempts").fill(",");
  await button(page, "Save policy").click();
  await expect(field(page, "Waits between attempts")).toHaveAccessibleDescription(/For a single attempt, type none/);
  await field(page, "Waits between attempts").fill("none");
  await button(page, "Save policy").click();
  await expect(field(page, "Jitter")).toHaveValue("0.5");
  expect(await hookpost.api("GET", "/policy")).toMatchObject({ jitter: 0.5, alert_delay_seconds: 300, retry_waits: [] });
});

test("editing an event type's description keeps a newer example", async ({ hookpost, open, page }) => {
  await hookpost.api("PUT", "/event-types/order.paid", { description: "Old", example: { total: 1 } });
  await open("event-types");
  await page.getByText("order.paid", { exact: true }).click();
  await button(page, "Edit").click();
  await field(page, "Description").fill("Mine");
  await hookpost.api("PUT", "/event-types/order.paid", { description: "Old", example: { total: 2 } });
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await hookpost.api("GET", "/event-types")).toMatchObject([{ description: "Mine", example: { total: 2 } }]);
});

test("pressing Add endpoint again after a lost answer makes no twin unasked", async ({ hookpost, receiver, open, page }) => {
  await open("endpoints/new");
  await page.route("**/add_endpoint", async (route) => {
    await route.fetch();
    await route.fulfill({ status: 408, body: "A proxy gave up." });
  }, { times: 1 });
  await field(page, "URL").fill(receiver.url.toUpperCase());
  await button(page, "Add endpoint").click();
  await expect(page.getByRole("alert")).toContainText("The server did not answer");

  await button(page, "Add endpoint").click();
  await expect(field(page, "URL")).toHaveAccessibleDescription(/already an endpoint with this URL/);
  const endpoints = await hookpost.api<{ id: string }[]>("GET", "/webhooks");
  expect(endpoints).toHaveLength(1);
  await expect(link(page, "open that endpoint")).toHaveAttribute("href", `/apps/default/endpoints/${endpoints[0]?.id}`);

  await page.getByRole("checkbox", { name: /^Use this URL for a second endpoint/ }).check();
  await button(page, "Add endpoint").click();
  await saveSecret(page);
  await expect(page.getByRole("article")).toHaveCount(2);
});

test("a form whose session has ended keeps its typing, and links to the sign-in page", async ({ receiver, open, page, context }) => {
  await open("endpoints/new");
  await field(page, "URL").fill(receiver.url);
  const cookies = await context.cookies();
  await context.clearCookies();
  await expect(page.getByText("You are signed out.")).toBeVisible();
  await button(page, "Add endpoint").click();
  await expect(link(page.getByRole("alert"), "Open the sign-in page")).toHaveAttribute("href", "/sign-in");

  await context.addCookies(cookies);
  await button(page, "Add endpoint").click();
  await saveSecret(page);
  await expect(page.getByRole("article")).toContainText(receiver.url);
  await expect(page.getByText("You are signed out.")).toBeHidden();
});

test("event types with / and : are grouped, subscribed to and sent", async ({ hookpost, receiver, open, page }) => {
  for (const name of ["orders/create", "orders/paid", "repo:push"]) {
    await hookpost.api("PUT", `/event-types/${encodeURIComponent(name)}`, { description: "" });
  }
  await open("endpoints/new");
  await field(page, "URL").fill(receiver.url);
  await page.getByRole("checkbox", { name: /^orders\/\*/ }).check();
  await page.getByRole("checkbox", { name: /^repo:\*/ }).check();
  await button(page, "Add endpoint").click();
  await saveSecret(page);

  await link(page, "Event types").click();
  await page.getByRole("group").getByText("orders/paid").click();
  await link(page, "Send one").click();
  await expect(page.getByRole("group", { name: "curl command" })).toContainText('"type": "orders/paid"');
  await button(page, "Publish").click();
  await expect(page.getByText("Published to 1 endpoint.")).toBeVisible();
  await open("log?type=orders%2Fpaid");
  await expect(page.getByRole("row", { name: /orders\/paid.*Delivered/ })).toBeVisible();
});
