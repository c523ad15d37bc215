import { join } from "node:path";
import type { Hookpost } from "./hookpost.ts";
import type { Receiver } from "./receiver.ts";
import { expect } from "./test.ts";

/** For some screens, a button that opens a dialog. */
export const DIALOGS = { endpoint: "Rotate secret", keys: "Create key", users: "Invite someone", applications: "Create application", "event-types": "Add event type" };

/** Fills a store with a little of everything, and gives each screen's name and path. */
export async function setScene(hookpost: Hookpost, receiver: Receiver): Promise<Record<string, string>> {
  hookpost.command(["apply", join(import.meta.dirname, "../../examples/eauth.json")]);
  await hookpost.api("PATCH", "/policy", { header_prefix: null });
  await hookpost.api("POST", "/applications", { name: "Acme", client_id: "acme", trusted: true });
  await hookpost.addEndpoint({ url: `${receiver.url}/billing`, description: "Billing", events: ["organization.*"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/warehouse`, description: "Data warehouse" });
  const broken = await hookpost.addEndpoint({ url: `${receiver.url}/missing/crm`, description: "CRM sync", events: ["user.*", "member.*"] });
  const id = broken.webhook.id;
  for (const type of ["organization.created", "user.created", "member.added", "user.signed_in"]) await hookpost.publish(type, 6);
  for (const type of ["user.deleted", "user.created", "member.updated"]) await hookpost.publish(type, 2);
  const event = await hookpost.api("POST", "/events", { type: "user.created", subject: "usr_7Kq2", data: { user_id: "usr_7Kq2", email_verified: false } });
  await expect.poll(() => hookpost.api("GET", `/webhooks/${id}`)).toMatchObject({ active: false });
  await hookpost.publish("user.signed_in", 12);
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", `/webhooks/${id}/deliveries?q=${event.id}`);
  await troubleCustomers(hookpost, receiver);

  const plain = ["home", "endpoints", "log", "overview", "send", "event-types", "settings"];
  const settings = ["policy", "instance-policy", "applications", "keys", "users", "audit", "password"];
  return {
    ...Object.fromEntries(plain.map((name) => [name, name])),
    ...Object.fromEntries(settings.map((name) => [name, `settings/${name}`])),
    "new-endpoint": "endpoints/new",
    endpoint: `endpoints/${id}`,
    "edit-endpoint": `endpoints/${id}/edit`,
    find: "find?q=A-4711",
    events: "log?view=events",
    event: `events/${event.id}`,
    delivery: `deliveries/${delivery?.id}`,
  };
}

/** Acme's endpoint is switched off by the order that `find` looks for, and Globex's is failing. */
async function troubleCustomers(hookpost: Hookpost, receiver: Receiver): Promise<void> {
  await hookpost.api("PATCH", "/applications/acme", { policy: { deactivate_after: 2 } });
  await hookpost.api("POST", "/applications", { name: "Globex", client_id: "globex", trusted: true });
  const shop = await hookpost.addEndpoint({ url: `${receiver.url}/missing/orders`, description: "Fulfilment" }, "acme");
  const ledger = await hookpost.addEndpoint({ url: `${receiver.url}/missing/ledger`, description: "Accounting" }, "globex");
  await hookpost.api("POST", "/events", { type: "order.paid", subject: "A-4711", data: { total: 129 } }, "acme");
  await hookpost.api("POST", "/events", { type: "invoice.sent", subject: "inv_2093", data: { order: "A-4711" } }, "acme");
  await hookpost.publish("invoice.sent", 3, "globex");
  await expect.poll(() => hookpost.api("GET", `/webhooks/${shop.webhook.id}`, undefined, "acme")).toMatchObject({ active: false });
  await expect.poll(() => hookpost.api("GET", `/webhooks/${ledger.webhook.id}`, undefined, "globex")).toMatchObject({ health: "failing" });
  await hookpost.publish("order.paid", 14, "acme");
}
