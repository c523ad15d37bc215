import { button, expect, expectAccessible, field, link, saveSecret, test } from "../support/test.ts";

test("delivered events of chosen types are counted, then sent again", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.publish("order.paid", 3);
  await hookpost.publish("user.created", 2);
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=delivered")).toHaveLength(5);
  await open(`endpoints/${webhook.id}`);
  await button(page, "Recover a time range").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("checkbox", { name: /^Lost/ }).uncheck();
  await button(dialog, "Count").click();
  await expect(dialog.getByRole("alert")).toHaveText("Tick at least one kind to include.");
  await dialog.getByRole("checkbox", { name: /^Already delivered/ }).check();
  await button(dialog, "Count").click();
  await expect(field(dialog, "From")).toHaveAccessibleDescription(/Say from when/);
  await field(dialog, "From").fill("2020-01-01T00:00");
  await button(dialog, "Count").click();
  await expect(button(dialog, "Recover 5 deliveries")).toBeVisible();
  await expectAccessible(page);

  await field(dialog, "Event types").fill("*.paid");
  await button(dialog, "Count").click();
  await expect(field(dialog, "Event types")).toHaveAccessibleDescription(/neither a name/);
  await field(dialog, "Event types").fill("order.*");
  await button(dialog, "Count").click();
  await expect(dialog).toContainText("3 deliveries to recover");
  expect(receiver.requests).toHaveLength(5);
  await button(dialog, "Recover 3 deliveries").click();
  await expect.poll(() => receiver.accepted.slice(5).map(({ body }) => JSON.parse(body).type)).toEqual(Array(3).fill("order.paid"));
});

test("a new endpoint offers the earlier events that it is subscribed to", async ({ hookpost, receiver, open, page }) => {
  await hookpost.publish("order.paid", 3);
  await hookpost.publish("user.created", 2);
  await hookpost.addEndpoint({ url: `${receiver.url}/other`, events: ["invoice.*"] });
  await open("endpoints/new");
  await field(page, "URL").fill(receiver.url);
  await field(page, "Events").fill("order.*");
  await button(page, "Add endpoint").click();
  await saveSecret(page);
  await button(page, "Send earlier events").click();
  await button(page, "Count").click();
  await button(page, "Recover 3 deliveries").click();
  await expect(page.getByRole("row", { name: /order\.paid.*Delivered/ })).toHaveCount(3);
  await expect(button(page, "Send earlier events")).toHaveCount(0);
});

test("an event is sent to endpoints that did not get it", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: `${receiver.url}/users`, events: ["user.*"], active: false });
  const [event] = await hookpost.publish("order.paid");
  await hookpost.addEndpoint({ url: `${receiver.url}/later` });
  await open(`events/${event?.id}`);
  const later = page.getByRole("listitem").filter({ hasText: "/later" });
  await button(later, "Send to this endpoint").click();
  await expect(later).toContainText("It arrived");
  await expect(link(later, "See attempts")).toBeVisible();

  await button(page, "Send to this endpoint").click();
  await button(page, "Reactivate and send").click();
  await expect.poll(() => receiver.accepted.map(({ path }) => path)).toEqual(["/later", "/users"]);
  await expect(page.getByRole("dialog")).toBeHidden();
});

test("an event says where it went then, after its endpoint is moved or deleted", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/old` });
  const [event] = await hookpost.publish("order.paid");
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=delivered")).toHaveLength(1);
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", "/deliveries");
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { url: `${receiver.url}/new` });

  await open("log");
  await expect(page.locator("tbody tr")).toContainText("/old");
  for (const screen of [`deliveries/${delivery?.id}`, `events/${event?.id}`]) {
    await open(screen);
    await expect(link(page, `${receiver.url}/old`)).toBeVisible();
    await expect(page.getByText(`The endpoint has since moved to ${receiver.url}/new`)).toBeVisible();
  }
  await hookpost.api("DELETE", `/webhooks/${webhook.id}`);
  await expect(page.getByText("It was routed to 1 endpoint that has since been deleted")).toBeVisible();
  await expect(page.getByText("It went nowhere")).toBeHidden();
});
