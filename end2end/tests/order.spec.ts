import type { Hookpost } from "../support/hookpost.ts";
import type { Receiver } from "../support/receiver.ts";
import { button, enterPortal, expect, field, link, saveSecret, test, unfold, visit } from "../support/test.ts";

interface Sent {
  id: string;
  event_id: string;
}

/** Three deliveries of one subject, oldest first. The first has failed, and its retry is an hour away. */
async function jam(hookpost: Hookpost, receiver: Receiver): Promise<[Sent, Sent, Sent]> {
  await hookpost.api("PATCH", "/policy", { retry_waits: [3600] });
  receiver.status = 500;
  const events = ["created", "paid", "shipped"].map((step) => ({ type: `order.${step}`, subject: "A-1", data: {} }));
  await hookpost.api("POST", "/events/batch", { events });
  await expect.poll(() => hookpost.api("GET", "/deliveries")).toMatchObject([{ attempts: 0 }, { attempts: 0 }, { attempts: 1 }]);
  receiver.status = 200;
  return (await hookpost.api<Sent[]>("GET", "/deliveries")).reverse() as [Sent, Sent, Sent];
}

function arrived(receiver: Receiver): string[] {
  return receiver.accepted.map(({ body }) => JSON.parse(body).type);
}

test("an event that waits links to the earlier delivery, and goes once that is given up", async ({ hookpost, receiver, open, page }) => {
  await open("endpoints/new");
  await field(page, "URL").fill(receiver.url);
  await (await unfold(page, "Order")).getByRole("checkbox").check();
  await button(page, "Add endpoint").click();
  await saveSecret(page);
  const [first, second] = await jam(hookpost, receiver);

  await open(`events/${second.event_id}`);
  await expect(page.getByText("It waits for an earlier delivery")).toBeVisible();
  await expect(link(page, "See the earlier delivery")).toHaveAttribute("href", `/apps/default/deliveries/${first.id}`);
  await expect(button(page, "Replay")).toHaveCount(0);
  await button(page, "Give up on it").click();
  await expect(page.getByRole("dialog")).toContainText(`order.created about A-1 (${first.event_id})`);
  await button(page.getByRole("dialog"), "Give up on it").click();
  await expect(page.getByText("It arrived, in 1 attempt.")).toBeVisible();
  await expect.poll(() => arrived(receiver)).toEqual(["order.paid", "order.shipped"]);
  await open("/settings/audit");
  await expect(page.locator("tbody tr").first()).toContainText("Delivery abandoned order.created");
});

test("a stuck line is shown, and Give up sits on its head and names the event", async ({ hookpost, receiver, page }) => {
  await hookpost.addEndpoint({ url: receiver.url, ordered: true });
  const [first, second] = await jam(hookpost, receiver);
  await enterPortal(page, hookpost);
  await expect(page.getByText("1 line is stuck.")).toBeVisible();
  const waiting = page.getByRole("row", { name: /order\.paid A-1/ });
  await expect(waiting).toContainText("Waiting");
  await expect(waiting.getByRole("button")).toHaveCount(0);

  await visit(page, `${hookpost.url}/portal/deliveries/${second.id}`);
  await button(page, "Give up").click();
  await button(page.getByRole("dialog"), "Give up").click();
  await expect(page.getByText("It was given up before any attempt.")).toBeVisible();

  await link(page, "Log").first().click();
  const stuck = page.getByRole("row", { name: /order\.created/ });
  await button(stuck, "Give up").click();
  await expect(page.getByRole("dialog")).toContainText(`order.created about A-1 (${first.event_id})`);
  await button(page.getByRole("dialog"), "Give up").click();
  await expect(stuck).toContainText("Given up");
  await expect.poll(() => arrived(receiver)).toEqual(["order.shipped"]);
});

test("a read-only portal says what a delivery waits for, and can give up nothing", async ({ hookpost, receiver, page }) => {
  await hookpost.addEndpoint({ url: receiver.url, ordered: true });
  const [first, second] = await jam(hookpost, receiver);
  await enterPortal(page, hookpost, { read_only: true });
  for (const screen of ["endpoints", "log", `events/${second.event_id}`, `deliveries/${second.id}`]) {
    await visit(page, `${hookpost.url}/portal/${screen}`);
    await expect(page.getByText("Waiting", { exact: true }).first()).toBeVisible();
    await expect(button(page, /^Give up/)).toHaveCount(0);
  }
  await expect(link(page, "an earlier delivery")).toHaveAttribute("href", `/portal/deliveries/${first.id}`);
});
