import { Svix } from "svix";

import { button, expect, expectAccessible, field, test, visit } from "../support/test.ts";

const DOCUMENT = `openapi: 3.1.0
webhooks:
  order.paid:
    post:
      description: "Paid **in full** <img src=x> ![chart](https://example.com/a.png)\\n\\nSee [the guide](https://example.com/guide), [not this](javascript:alert(1))."
      requestBody: { content: { application/json: { schema: { properties: { total: { description: In *cents* } } } } } }
  order.shipped:
    post:
      requestBody: { content: { application/json: { schema: { required: [id] }, example: {} } } }
`;

test.use({ settings: { HOOKPOST_SVIX_API: "true" } });

test("an OpenAPI document is previewed, imported, and shown as harmless Markdown", async ({ hookpost, open, page }) => {
  const choose = (text: string) => field(page, "Document").setInputFiles({ name: "openapi.yaml", mimeType: "text/yaml", buffer: Buffer.from(text) });
  await open("/event-types");
  await button(page, "Import OpenAPI").click();
  await choose("openapi: 3.1.0");
  await button(page, "Preview").click();
  await expect(page.getByRole("dialog")).toContainText("has no webhooks");
  await choose(DOCUMENT);
  await button(page, "Preview").dblclick();
  await expect(page.getByRole("region", { name: "What it changes" })).toContainText(/2 new, 0 changed.*order\.shipped: its example is left out/s);
  await expectAccessible(page);
  expect(await hookpost.api("GET", "/event-types")).toEqual([]);
  await button(page, "Import").click();
  await expect(page.locator("summary", { hasText: "order.paid" })).toContainText("Paid in full <img src=x> chart");

  await hookpost.api("PATCH", "/branding", { public_docs: true });
  await visit(page, `${hookpost.url}/docs/events`);
  const entry = page.getByRole("region", { name: "order.paid" });
  await expect(entry.locator("strong, em")).toHaveText(["in full", "cents"]);
  await expect(entry.getByRole("link")).toHaveText(["the guide"]);
  await expect(entry.locator("img")).toHaveCount(0);
});

test("Svix's library imports the same document", async ({ hookpost }) => {
  const { eventType } = new Svix(hookpost.key, { serverUrl: hookpost.url });
  expect((await eventType.importOpenapi({ specRaw: DOCUMENT, dryRun: true })).data.toModify).toHaveLength(2);
  expect((await eventType.importOpenapi({ specRaw: DOCUMENT })).data.modified).toEqual(["order.paid", "order.shipped"]);
});

test("an endpoint of system picks from the alerts", async ({ open, page }) => {
  await open("/apps/system/endpoints/new");
  await expect(page.getByText("An endpoint has been switched off. reason says why.")).toBeVisible();
});
