import { writeFileSync } from "node:fs";

import { createAccount, createOperator, createUser, encodeAccount, encodeOperator, encodeUser, fmtCreds } from "@nats-io/jwt";
import Stripe from "stripe";

import { issued } from "../support/certificates.ts";
import { type Broker, LARGEST_MESSAGE, Nats, RabbitMq } from "../support/services/brokers.ts";
import { documented, Target } from "../support/services/destinations.ts";
import { Link } from "../support/services/link.ts";
import { button, expect, field, link, saveSecret, test } from "../support/test.ts";

const identity = issued();

function testWhatAllBrokersDo(broker: Broker, codes: { login: RegExp; missing: RegExp; full: RegExp }): void {
  test.describe.configure({ mode: "default" });
  test.beforeAll(() => broker.start());
  test.afterAll(() => broker.remove());

  test("the documented example delivers a signed message, and a replay another", async ({ hookpost }) => {
    await broker.addBox("orders");
    const target = await Target.add(hookpost, { ...documented(broker.type), url: broker.url(), username: "guest", password: "guest" });
    const delivery = await target.send({ data: { name: "Zoë", filler: "x".repeat(LARGEST_MESSAGE / 2) } });
    expect(delivery.status).toBe("delivered");
    await target.replay(delivery);
    const kept = await broker.kept("orders");
    expect(kept).toHaveLength(2);
    for (const { body, headers } of kept) {
      expect(Stripe.webhooks.constructEvent(body, headers["hookpost-signature"] ?? "", target.secret).id).toBe(delivery.event_id);
      expect(headers).toMatchObject({ "hookpost-event-id": delivery.event_id, "hookpost-event": "order.paid", "hookpost-delivery": delivery.id });
    }
    expect(await target.read()).not.toHaveProperty("destination.password");
  });

  test("wrong credentials and a missing target are refusals, which their advice mends", async ({ hookpost }) => {
    const target = await Target.add(hookpost, { ...broker.destination("late"), password: "wrong" });
    const first = await target.expectRefusal(codes.login);
    await target.change({ destination: broker.destination("late") });
    await target.expectRefusal(codes.missing);
    await broker.addBox("late");
    await target.replay(first);
    expect((await broker.kept("late")).map(({ headers }) => headers["hookpost-delivery"])).toContain(first.id);
  });

  test("a message that is too large is abandoned, and takes no other with it", async ({ hookpost }) => {
    await broker.addBox("sizes");
    const target = await Target.add(hookpost, broker.destination("sizes"));
    await target.expectAbandoned(LARGEST_MESSAGE);
    await target.publish([{}, { data: { filler: "x".repeat(LARGEST_MESSAGE) } }, {}, {}]);
    await expect.poll(async () => (await hookpost.api<[]>("GET", "/deliveries?status=delivered")).length).toBe(3);
    expect(await target.read()).toMatchObject({ consecutive_failures: 0 });
  });

  test("an endpoint that is owed only what can never fit still heals", async ({ hookpost }) => {
    await Promise.all([broker.addBox("heals"), hookpost.api("PATCH", "/policy", { deactivate_after: 1, auto_recover_seconds: 1 })]);
    const relay = await Link.to(broker.port);
    await hookpost.api("PATCH", "/policy", { timeout_seconds: 2 });
    const target = await Target.add(hookpost, { ...broker.destination("heals"), url: broker.url(relay.port) });
    relay.silence();
    const { id } = await target.send({ data: { filler: "x".repeat(LARGEST_MESSAGE) } });
    relay.restore();
    await expect.poll(() => target.read()).toMatchObject({ active: true });
    expect((await hookpost.api<{ attempts: number }>("GET", `/deliveries/${id}`)).attempts).toBeLessThan(6);
  });

  test("a full target puts the endpoint on hold", async ({ hookpost }) => {
    await broker.addBox("full", 1);
    const target = await Target.add(hookpost, broker.destination("full"));
    expect((await target.send()).status).toBe("delivered");
    await target.expectHold(codes.full);
  });

  test("one connection serves, until it goes silent", async ({ hookpost }) => {
    await Promise.all([broker.addBox("silent"), hookpost.api("PATCH", "/policy", { timeout_seconds: 15 })]);
    const relay = await Link.to(broker.port);
    const target = await Target.add(hookpost, { ...broker.destination("silent"), url: broker.url(relay.port) });
    await target.publish(Array(50).fill({}));
    await expect.poll(() => target.isOwedNothing()).toBe(true);
    expect(relay.connections).toBe(1);
    relay.silence();
    const delivery = await target.send();
    expect(delivery).toMatchObject({ status: "pending", error: "timeout" });
    relay.restore();
    await target.replay(delivery);
    expect(await broker.kept("silent")).toHaveLength(51);
  });

  test("killed under load, it has all that reads as delivered, in order", async ({ hookpost }) => {
    await Promise.all([broker.addBox("killed"), hookpost.api("PATCH", "/policy", { retry_waits: Array(30).fill(4), deactivate_after: 0 })]);
    const target = await Target.add(hookpost, broker.destination("killed"), { ordered: true });
    const batch = () => target.publish(Array.from({ length: 500 }, (_, n) => ({ subject: `order-${n % 10}` })));
    const events = await batch();
    await expect.poll(async () => (await hookpost.api<[]>("GET", "/deliveries?status=delivered")).length, { intervals: [10] }).toBe(50);
    await broker.kill();
    events.push(...(await batch()));
    await broker.start();
    await expect.poll(() => target.isOwedNothing(), { timeout: 120_000 }).toBe(true);
    const arrivals = [...new Set((await broker.kept("killed")).map(({ body }) => JSON.parse(body).id))];
    for (const subject of new Set(events.map((event) => event.subject))) {
      const line = events.filter((event) => event.subject === subject).map((event) => event.id);
      expect(arrivals.filter((id) => line.includes(id))).toEqual(line);
    }
  });
}

test.describe("RabbitMQ", () => {
  const rabbit = new RabbitMq();
  testWhatAllBrokersDo(rabbit, { login: /403 ACCESS_REFUSED.*password/, missing: /404 NOT_FOUND.*Create the exchange/, full: /basic\.nack/ });

  test("a message that no queue takes is not delivered, and its neighbours are", async ({ hookpost }) => {
    await rabbit.addBox("routes");
    const target = await Target.add(hookpost, rabbit.destination("routes"));
    await target.publish(Array.from({ length: 40 }, (_, n) => ({ type: n % 2 ? "order.paid" : "user.created" })));
    const count = async (query: string) => (await hookpost.api<[]>("GET", `/deliveries?${query}`)).length;
    await expect.poll(() => Promise.all(["status=delivered&type=order.paid", "error=rejected&type=user.created"].map(count))).toEqual([20, 20]);
    expect((await target.send({ type: "user.created" })).detail).toMatch(/312 NO_ROUTE.*Bind a queue/);
  });

  test("TLS needs its private authority", async ({ hookpost }) => {
    await rabbit.addBox("secure");
    const target = await Target.add(hookpost, { ...rabbit.destination("secure"), url: `amqps://127.0.0.1:${(await Link.to(rabbit.port, identity)).port}` });
    expect((await target.send()).error).toBe("tls");
    await target.change({ trusted_certificate: identity.authority });
    expect((await target.send()).status).toBe("delivered");
  });

  test("a tab that was left open says what somebody else has changed", async ({ hookpost, open, page }) => {
    const target = await Target.add(hookpost, rabbit.destination("first"));
    await open(`endpoints/${target.id}/edit`);
    await target.change({ destination: rabbit.destination("second") });
    await field(page, "Routing key").fill("order.any");
    await button(page, "Save").click();
    await expect(page.getByText(/Someone has changed this to “exchange second/)).toBeVisible();
  });

  test("the form shows rights that suffice, and a test explains what is missing", async ({ open, page }) => {
    await rabbit.addBox("shop.orders");
    rabbit.control("rabbitmqctl add_user shop 'a password' && rabbitmqctl set_permissions shop '' '' ''");
    await open("endpoints");
    await link(page, "Add endpoint").click();
    await field(page, "Send to").selectOption("RabbitMQ");
    const typed = { "Broker URL": ` ${rabbit.url()} `, Exchange: "shop.orders", "User name": "shop", Password: "a password" };
    for (const [label, text] of Object.entries(typed)) await field(page, label).fill(text);
    const rights = page.getByRole("group", { name: "rights" });
    await expect(rights).toContainText("'shop' '^$' '^shop\\.orders$'");
    const command = await rights.innerText();
    await button(page, "Add endpoint").dblclick();
    await saveSecret(page);
    await button(page, "Send test").first().click();
    await expect(page.getByText(/403 ACCESS_REFUSED.*permissions that the endpoint's form shows/).first()).toBeVisible();
    rabbit.control(command);
    await button(page, "Send test").first().click();
    await expect(page.getByText("The service has it.")).toBeVisible();

    await link(page, /^amqp:/).click();
    await link(page, "Edit").click();
    await expect(field(page, "Password")).toHaveValue("");
    await field(page, "Broker URL").fill("amqps://example.com");
    await button(page, "Save").click();
    await expect(field(page, "Password")).toHaveAccessibleDescription(/not carried to another host/);
    await field(page, "Broker URL").fill(rabbit.url());
    await field(page, "Routing key").fill("order.any");
    await button(page, "Save").click();
    await button(page, "Send test").first().click();
    await expect.poll(() => rabbit.kept("shop.orders")).toHaveLength(2);
  });
});

test.describe("NATS", () => {
  testWhatAllBrokersDo(new Nats(), { login: /Authorization Violation/, missing: /503 No Responders.*Create a stream/, full: /10077/ });

  test("TLS needs its private authority", async ({ hookpost }) => {
    const [nats, pem] = [new Nats(), test.info().outputPath("server.pem")];
    writeFileSync(pem, identity.cert + identity.key);
    nats.settings += `tls { cert_file: "${pem}", key_file: "${pem}" }`;
    nats.authority = identity.authority;
    await (await nats.start()).addBox("secure");
    const target = await Target.add(hookpost, nats.destination("secure"));
    await target.expectRefusal(/Start the URL with tls:/);
    await target.change({ destination: { ...nats.destination("secure"), url: `tls://127.0.0.1:${nats.port}` } });
    expect((await target.send()).error).toBe("tls");
    await target.change({ trusted_certificate: identity.authority });
    expect((await target.send()).status).toBe("delivered");
    await nats.remove();
  });

  test("a token and a credentials file sign in", async ({ hookpost }) => {
    const [operator, system, account, user] = [createOperator(), createAccount(), createAccount(), createUser()];
    const preload = await Promise.all([system, account].map(async (key) => `${key.getPublicKey()}: ${await encodeAccount("a", key, { limits: { conn: -1, subs: -1, payload: -1, data: -1 } }, { signer: operator })}`));
    const file = new TextDecoder().decode(fmtCreds(await encodeUser("u", user, account), user));
    const byKeys = `operator: ${await encodeOperator("o", operator)}\nsystem_account: ${system.getPublicKey()}\nresolver: MEMORY\nresolver_preload { ${preload.join("\n")} }`;
    for (const [settings, login] of [["authorization { token: hush }", { token: "hush" }], [byKeys, { credentials: file.replaceAll("\n", "\r\n") }]] as const) {
      const nats = await Object.assign(new Nats(), { settings }).start();
      const place = { type: "nats", url: nats.url(), subject: "unheard" };
      await (await Target.add(hookpost, place)).expectRefusal(/Authorization Violation/);
      await (await Target.add(hookpost, { ...place, ...login })).expectRefusal(/No Responders/);
      await nats.remove();
    }
  });
});
