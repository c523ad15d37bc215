import { readFileSync } from "node:fs";
import { join } from "node:path";
import { selfSigned } from "./certificates.ts";
import type { Hookpost } from "./hookpost.ts";
import type { Receiver } from "./receiver.ts";
import { expect } from "./test.ts";

/** For some screens, a button that opens a dialog. */
export const DIALOGS = { endpoint: "Rotate secret", keys: "Create key", users: "Invite someone", applications: "Create application", "event-types": "Add event type",
  "limited-settings": "Change limits", account: "Add a second factor" };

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
  await hookpost.addSource({ name: "Payments", provider: "stripe" });
  const source = await hookpost.addSource({ name: "Repositories", provider: "gitlab", secret: "right" });
  for (const token of ["right", "wrong"]) {
    await fetch(source.url, { method: "POST", headers: { "x-gitlab-token": token, "x-gitlab-event": "Push Hook" }, body: '{"object_kind": "push", "ref": "refs/heads/main"}' });
  }
  const [received] = await hookpost.api<{ id: string }[]>("GET", `/events?source_id=${source.id}`);

  const named = (start: string, names: string[]) => Object.fromEntries(names.map((name) => [name, start + name]));
  return {
    ...named("", ["endpoints", "log", "overview", "sources", "send", "settings"]),
    ...named("/", ["home", "applications", "usage", "event-types", "account"]),
    ...named("/settings/", ["branding", "keys", "users", "audit"]),
    policy: "settings/policy",
    "instance-policy": "/settings",
    "limited-settings": "../acme/settings",
    suspended: "../initech/endpoints",
    providers: "sources/new",
    "new-source": "sources/new?provider=hmac",
    source: `sources/${source.id}`,
    "received-event": `events/${received?.id}`,
    "new-endpoint": "endpoints/new",
    endpoint: `endpoints/${id}`,
    "edit-endpoint": `endpoints/${id}/edit`,
    find: "find?q=A-4711",
    events: "log?view=events",
    event: `events/${event.id}`,
    delivery: `deliveries/${delivery?.id}`,
  };
}

/** Acme's endpoint is switched off by the order that `find` looks for, Globex's is failing, and Initech is suspended. */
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
  await hookpost.api("PATCH", "/applications/acme", { limits: { endpoints: 3, deliveries_per_second: 10, deliveries_per_month: 1000, retention_seconds: 604_800 } });
  await hookpost.api("POST", "/applications", { name: "Initech", client_id: "initech", trusted: true });
  await hookpost.addEndpoint({ url: `${receiver.url}/reports` }, "initech");
  await hookpost.api("PATCH", "/applications/initech", { suspended: true, limits: { deliveries_per_month: 50 } });
  await hookpost.publish("report.filed", 42, "initech");
}

/** An endpoint with every setting, a line that is stuck, and an event that others turned down. Gives the screens that show them. */
export async function setShapingScene(hookpost: Hookpost, receiver: Receiver): Promise<Record<string, string>> {
  await hookpost.api("PATCH", "/policy", { retry_waits: [3600] });
  const [client, trusted] = [selfSigned("hookpost.acme.example", 12), selfSigned("Acme Internal CA", 700)];
  const template = { body: readFileSync(join(import.meta.dirname, "../../examples/templates/slack.jinja"), "utf8") };
  const auth = { type: "basic", username: "acme", password: "unseen" };
  const { webhook } = await hookpost.addEndpoint({
    url: `${receiver.url}/missing/orders`,
    description: "Large orders, for the sales channel",
    channels: ["eu", "uk"],
    filter: { data: { amount: { $gte: 100 } } },
    template,
    ordered: true,
    auth,
    client_certificate: { certificate: client.cert, private_key: client.key },
    trusted_certificate: trusted.cert,
  });
  const other = await hookpost.addEndpoint({ url: `${receiver.url}/us`, description: "US warehouse", channels: ["us"] });
  await hookpost.addEndpoint({ url: `${receiver.url}/small`, description: "Small orders", filter: { data: { amount: { $lt: 100 } } } });
  const broken = await hookpost.addEndpoint({ url: `${receiver.url}/crm`, template: { body: '{\n  "lines": [{% for line in data.amount %}{% endfor %}]\n}' } });
  const data = { id: "A-4711", amount: 129, customer: { name: "Ada Lovelace", country: "DE" } };
  const events = ["order.created", "order.paid"].map((type) => ({ type, subject: "A-4711", channels: ["eu"], data }));
  await hookpost.api("POST", "/events/batch", { events });
  const deliveries = (id: string) => hookpost.api<{ id: string; event_id: string }[]>("GET", `/webhooks/${id}/deliveries`);
  await expect.poll(() => deliveries(webhook.id)).toMatchObject([{ attempts: 0 }, { attempts: 1 }]);
  await expect.poll(() => deliveries(broken.webhook.id)).toMatchObject([{ error: "template" }, { error: "template" }]);
  const [waiting, stuck] = await deliveries(webhook.id);
  const [unrendered] = await deliveries(broken.webhook.id);
  await hookpost.api("PATCH", `/webhooks/${other.webhook.id}`, { template, ordered: true, auth });
  return {
    "shaped-endpoints": "endpoints",
    "shaped-log": "log",
    "shaped-audit": "/settings/audit",
    "shaped-endpoint": `endpoints/${webhook.id}`,
    "shaped-event": `events/${waiting?.event_id}`,
    "filter-editor": `endpoints/${webhook.id}/edit?try=filter`,
    "template-editor": `endpoints/${webhook.id}/edit?try=template`,
    "template-fault": `endpoints/${broken.webhook.id}/edit?try=template`,
    "waiting-delivery": `deliveries/${waiting?.id}`,
    "templated-delivery": `deliveries/${stuck?.id}`,
    "unrendered-delivery": `deliveries/${unrendered?.id}`,
  };
}
