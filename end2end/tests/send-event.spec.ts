import { button, expect, field, link, test } from "../support/test.ts";

test("pressing Publish again makes no second event, also after a lost answer", async ({ hookpost, open, page }) => {
  await open("send");
  const loseAnswer = { status: 408, body: "" };
  await page.route("**/send_event", (route) => route.fetch().then(() => route.fulfill(loseAnswer)), { times: 1 });
  await button(page, "Publish").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await button(page, "Publish").dblclick();
  await expect(link(page, "Follow it")).toBeVisible();
  expect(await hookpost.api("GET", "/events")).toHaveLength(1);

  await button(page, "Start another").click();
  await button(page, "Publish").click();
  await expect(link(page, "Follow it")).toBeVisible();
  expect(await hookpost.api("GET", "/events")).toHaveLength(2);
  await field(page, "Subject").fill("usr_7");
  await button(page, "Publish").click();
  await expect.poll(() => hookpost.api("GET", "/events")).toHaveLength(3);
});

test("an endpoint that is off is not counted as reached", async ({ hookpost, receiver, open, page }) => {
  await hookpost.addEndpoint({ url: receiver.url, active: false });
  await open("send");
  await button(page, "Publish").click();
  await expect(page.locator(".callout.warn")).toContainText("Published, but not sent. 1 subscribed endpoint is off");
  await hookpost.addEndpoint({ url: `${receiver.url}/on` });
  await button(page, "Start another").click();
  await button(page, "Publish").click();
  await expect(page.locator(".callout.warn")).toContainText("Published to 1 endpoint. 1 subscribed endpoint is off");
});

test("data that breaks its type's schema is published only on purpose", async ({ hookpost, open, page }) => {
  const schema = { properties: { total: { type: "number" } } };
  await hookpost.api("PUT", "/event-types/order.paid", { description: "", schema, example: { total: 1 } });
  await open("send");
  await field(page, "Data").fill('{"total": "many"}');
  await button(page, "Publish").click();
  await expect(field(page, "Data")).toHaveAccessibleDescription(/does not fit the schema at \/total/);
  expect(await hookpost.api("GET", "/events")).toEqual([]);

  const anyway = page.getByRole("checkbox", { name: /^Publish it anyway/ });
  await anyway.check();
  await button(page, "Publish").click();
  await expect(link(page, "Follow it")).toBeVisible();
  expect(await hookpost.api("GET", "/events")).toHaveLength(1);
  await field(page, "Data").fill('{"total": "more"}');
  await expect(anyway).toBeHidden();
});
