import { button, enterPortal, expect, field, link, saveSecret, test, unfold } from "../support/test.ts";

/** The longest of each, with what would ping a whole channel. */
const LONGEST = { type: "t".repeat(255), subject: "<!channel>".padEnd(255, "😀").slice(0, 254), data: { text: `@everyone "\\\n${"😀".repeat(50_000)}` } };

function expectAtMost(text: string, most: number): void {
  expect(text.length).toBeGreaterThan(0);
  expect(text.length).toBeLessThanOrEqual(most);
}

/** What each service's documentation asks of a message. */
const SERVICES: Record<string, (body: string) => void> = {
  Slack: (body) => {
    const { text, blocks } = JSON.parse(body);
    expect(blocks).toMatchObject([{ type: "header", text: { type: "plain_text" } }, { type: "rich_text" }, { type: "context" }]);
    expectAtMost(blocks[0].text.text, 150);
    expectAtMost(blocks[2].elements[0].text, 3000);
    expect(text).not.toContain("<");
    expect(body).not.toContain("mrkdwn");
  },
  Discord: (body) => {
    const { embeds: [embed], allowed_mentions } = JSON.parse(body);
    expectAtMost(embed.title, 256);
    expectAtMost(embed.description, 4096);
    expectAtMost(embed.footer.text, 2048);
    expectAtMost(embed.title + embed.description + embed.footer.text, 6000);
    expect(embed.timestamp).toMatch(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
    expect(allowed_mentions).toEqual({ parse: [] });
  },
  "Microsoft Teams": (body) => {
    const card = { contentType: "application/vnd.microsoft.card.adaptive", content: { type: "AdaptiveCard", version: "1.2" } };
    expect(JSON.parse(body)).toMatchObject({ type: "message", attachments: [card] });
    expect(Buffer.byteLength(body)).toBeLessThan(28_000);
  },
};

for (const [service, expectAccepted] of Object.entries(SERVICES)) {
  test(`a customer picks the preset for ${service} in the portal, and a test and the longest event fit`, async ({ hookpost, receiver, page }) => {
    await enterPortal(page, hookpost);
    await link(page, "Add endpoint").first().click();
    await field(page, "URL").fill(receiver.url);
    const fold = await unfold(page, "Template");
    await button(fold, service).click();
    await expect(fold.getByRole("group", { name: "rendered body" })).toContainText("order.paid");
    await button(page, "Add endpoint").click();
    await saveSecret(page);

    await button(page, "Send test").click();
    await expect(page.getByText("The test was delivered")).toBeVisible();
    await hookpost.api("POST", "/events", LONGEST);
    await expect.poll(() => receiver.accepted).toHaveLength(2);
    expect(receiver.accepted[0]?.body).toContain("webhook.test");
    for (const { body } of receiver.accepted) expectAccepted(body);
  });
}

test("a template shows its fault beside the line, follows the content type, and survives a preset", async ({ open, page }) => {
  await open("endpoints/new");
  const fold = await unfold(page, "Template");
  const editor = field(fold, "Template");
  await editor.fill('{\n"name":\n"{{ data.customer.name | shout }}"\n}');
  await expect(editor).toHaveAccessibleDescription(/^Line 3: shout is not available/);
  await expect(fold.locator(".line").nth(2)).toContainText("shout is not available");

  const own = 'name={{ "A & B" }}';
  await editor.fill(own);
  await expect(editor).toHaveAccessibleDescription(/output is not JSON/);
  await expect(fold.getByRole("group", { name: "faulty output" })).toHaveText("n⟦here⟧ame=A & B");
  await field(fold, "Content type").fill("application/x-www-form-urlencoded");
  const rendered = fold.getByRole("group", { name: "rendered body" });
  await expect(rendered).toHaveText("name=A+%26+B");

  await button(fold, "Slack").click();
  await button(fold, "Discord").click();
  await expect(rendered).toContainText("embeds");
  await button(fold, "Back to mine").click();
  await expect(editor).toHaveValue(own);
  await expect(rendered).toHaveText("name=A+%26+B");
});

test("a failed render is mended on its own event, and each attempt shows the body that it sent", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, template: { body: '{"name": {{ data.name }}}' } });
  await hookpost.api("POST", "/events", { type: "user.created", data: { name: "Grace" } });
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", "/deliveries");
  await open(`deliveries/${delivery?.id}`);
  await expect(page.getByText("template gave no body").first()).toBeVisible();
  await expect(page.getByRole("group", { name: "Cause" })).toContainText("not JSON");

  await link(page, "Try the template on this event").click();
  await expect(field(page, "Template")).toHaveAccessibleDescription(/output is not JSON/);
  await field(page, "Template").fill('{"name": "{{ data.name }}"}');
  await expect(page.getByRole("group", { name: "rendered body" })).toHaveText('{"name": "Grace"}');
  await button(page, "Save").click();
  await expect(page.getByRole("group", { name: "template" })).toHaveText('{"name": "{{ data.name }}"}');
  await button(page, "Replay").click();
  await expect.poll(() => receiver.accepted.map(({ body }) => body)).toEqual(['{"name": "Grace"}']);

  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { template: { body: '["{{ data.name | upper }}"]' } });
  await open(`deliveries/${delivery?.id}`);
  const sent = page.getByRole("group", { name: "Body as sent" });
  await expect(sent).toHaveText('{"name": "Grace"}');
  await button(page, "Send again").click();
  await expect(sent).toHaveText(['["GRACE"]', '{"name": "Grace"}']);
});
