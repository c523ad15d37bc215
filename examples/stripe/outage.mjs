// Plays Stripe, with an event a second, while the handler beside this file is down for a minute. Nothing is sent twice by "Stripe".
// Run it beside `hookpost serve --dev`, with an admin key:
//   HOOKPOST_API_KEY=$(hookpost keys create --scope admin) node examples/stripe/outage.mjs
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import Stripe from "stripe";

const SECRET = `whsec_${randomUUID()}`;
const PORT = process.env.PORT ?? "4242";
const DOWN_SECONDS = 60;
const PATIENCE_SECONDS = 120;

/** @type {Set<string>} */
const missing = new Set();
let sent = 0;

/**
 * @param {string} path
 * @param {object} body
 */
async function api(path, body) {
  const headers = { authorization: `Bearer ${process.env.HOOKPOST_API_KEY}` };
  const response = await fetch(`${process.env.HOOKPOST_URL ?? "http://127.0.0.1:3000"}/v1/api${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).data;
}

async function startHandler() {
  const child = fork(new URL("handler.mjs", import.meta.url), { env: { PORT, STRIPE_WEBHOOK_SECRET: SECRET }, stdio: ["ignore", "pipe", "inherit", "ipc"] });
  if (child.stdout) createInterface(child.stdout).on("line", (id) => missing.delete(id));
  await once(child, "message");
  return child;
}

/**
 * @param {string} url
 * @param {number} seconds
 */
async function playStripe(url, seconds) {
  for (let second = 0; second < seconds; second++) {
    const id = `evt_${++sent}`;
    const payload = JSON.stringify({ id, object: "event", type: "invoice.paid", data: { object: { total: 4990 } } }, null, 2);
    const headers = { "content-type": "application/json", "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret: SECRET }) };
    missing.add(id);
    const response = await fetch(url, { method: "POST", headers, body: payload });
    if (!response.ok) throw new Error(await response.text());
    await sleep(1000);
  }
}

const first = await startHandler();
const source = await api("/sources", { name: "Stripe, played", provider: "stripe", secret: SECRET });
await api("/webhooks", { url: `http://127.0.0.1:${PORT}`, events: ["stripe.*"], passthrough: [source.id] });
await playStripe(source.url, 2);

first.kill();
console.log(`The handler is down for ${DOWN_SECONDS} seconds.`);
await playStripe(source.url, DOWN_SECONDS);

console.log(`It is back, and lacks ${missing.size} events.`);
const second = await startHandler();
for (let waited = 0; missing.size > 0 && waited < PATIENCE_SECONDS; waited++) await sleep(1000);
second.kill();
console.log(`It has verified ${sent - missing.size} of ${sent} events.`);
process.exitCode = missing.size === 0 ? 0 : 1;
