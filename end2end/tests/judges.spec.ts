// Sources, judged by the providers' own libraries.
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { sign, verify } from "@octokit/webhooks-methods";
import { JUDGES, sendGridRequest } from "../support/judges.ts";
import { freePort } from "../support/ports.ts";
import { expect, test } from "../support/test.ts";

test("each library accepts what was sent, what is passed through and its retry, and no forgery", async ({ hookpost, receiver }) => {
  await hookpost.api("PATCH", "/policy", { retry_waits: [0] });
  receiver.status = 500;
  for (const [name, judge] of Object.entries(JUDGES)) {
    const source = await hookpost.addSource({ name, provider: judge.provider, secret: judge.secret });
    const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/hooks?team=7`, passthrough: [source.id] });
    const { url, headers, body } = await judge.sign(source.url);
    expect(await judge.verify({ url, headers, body }), name).toBeTruthy();
    expect((await fetch(url, { method: "POST", headers, body: `${body}1` })).status, name).toBe(401);
    expect((await fetch(url, { method: "POST", headers, body })).status, name).toBe(200);

    await expect.poll(() => receiver.requests, { message: name, intervals: [20] }).toHaveLength(2);
    for (const request of receiver.requests.splice(0)) {
      expect(await judge.verify({ url: receiver.url + request.path, headers: request.headers as Record<string, string>, body: request.body }), name).toBeTruthy();
      expect(request.headers["hookpost-event"], name).toBe(`${judge.provider}.${judge.type}`);
      expect(request.body.replace(/\d{13}/, ""), name).toBe(body.replace(/\d{13}/, ""));
    }
    await hookpost.api("DELETE", `/webhooks/${webhook.id}`);
  }
});

test("SendGrid's array is verified, and goes item by item without its signature", async ({ hookpost, receiver }) => {
  const items = ["delivered", "open"].map((event) => JSON.stringify({ event, sg_event_id: event }));
  const body = `[${items.join(",\r\n")}]\r\n`;
  const { publicKey, headers, isValid } = sendGridRequest(body);
  expect(isValid).toBe(true);
  const source = await hookpost.addSource({ name: "Mail", provider: "sendgrid", secret: publicKey });
  await hookpost.addEndpoint({ url: receiver.url, passthrough: [source.id], ordered: true });
  for (const [sent, status] of [[body.trim(), 401], [body, 200], [body, 200]] as const) {
    expect((await fetch(source.url, { method: "POST", headers, body: sent })).status).toBe(status);
  }
  await expect.poll(() => receiver.requests.map((request) => request.body)).toEqual(items.map((item) => `[${item}]`));
  expect(Object.keys(receiver.requests[0]?.headers ?? {}).join()).not.toContain("twilio");
  expect(await hookpost.api("GET", `/sources/${source.id}/refusals`)).toMatchObject([{ detail: expect.stringContaining("The body was changed") }]);
});

test("every example of GitHub's is named, and reaches a handler as it was sent", async ({ hookpost, receiver }) => {
  const kinds: { name: string; examples: { action?: string }[] }[] = createRequire(import.meta.url)("@octokit/webhooks-examples");
  const source = await hookpost.addSource({ name: "GitHub", provider: "github", secret: "hush" });
  await hookpost.addEndpoint({ url: receiver.url, passthrough: [source.id] });
  const types = new Map<unknown, string>();
  for (const { name, example } of kinds.flatMap(({ name, examples }) => examples.map((example) => ({ name, example })))) {
    const isForm = types.size % 2 === 1;
    const body = isForm ? new URLSearchParams({ payload: JSON.stringify(example) }).toString() : JSON.stringify(example);
    const id = String(types.size);
    const contentType = isForm ? "application/x-www-form-urlencoded" : "application/json";
    const headers = { "content-type": contentType, "x-github-event": name, "x-github-delivery": id, "x-hub-signature-256": await sign("hush", body) };
    expect((await fetch(source.url, { method: "POST", headers, body })).status).toBe(200);
    types.set(id, ["github", name, example.action].filter(Boolean).join("."));
  }
  await expect.poll(() => receiver.requests.length).toBe(types.size);
  expect(types.size).toBeGreaterThan(300);
  for (const { headers, body } of receiver.requests) {
    expect([headers["hookpost-event"], await verify("hush", body, String(headers["x-hub-signature-256"]))]).toEqual([types.get(headers["x-github-delivery"]), true]);
  }
});

test("the example's Stripe handler is down for a minute, and misses nothing", async ({ hookpost }) => {
  const env = { HOOKPOST_URL: hookpost.url, HOOKPOST_API_KEY: hookpost.key, PORT: String(await freePort()) };
  const { stdout } = await promisify(execFile)(process.execPath, [join(import.meta.dirname, "../../examples/stripe/outage.mjs")], { env });
  expect(stdout).toMatch(/lacks 6\d events\.\nIt has verified 62 of 62 events/);
});
