// Providers' own libraries. Where one can sign, it makes the request, and each verifies.
import { execFileSync } from "node:child_process";
import { createHmac, generateKeyPairSync, sign as signWithKey } from "node:crypto";
import { Signature as HubSpot } from "@hubspot/api-client";
import { LinearWebhookClient } from "@linear/sdk/webhooks";
import * as octokit from "@octokit/webhooks-methods";
import { Paddle } from "@paddle/paddle-node-sdk";
import sendgrid from "@sendgrid/eventwebhook";
import "@shopify/shopify-api/adapters/web-api";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";
import { getHmac } from "@shopify/shopify-api/test-helpers";
import { WebhooksHelper as Square } from "square";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import twilio from "twilio";
import { PYTHON } from "./python.ts";

type Headers = Record<string, string>;
export interface Sent {
  url: string;
  headers: Headers;
  body: string;
}
export interface Judge {
  provider: string;
  secret: string;
  /** Of the event that its request makes. */
  type: string;
  sign: (url: string) => Sent | Promise<Sent>;
  /** It may throw in place of a no. */
  verify: (request: Sent) => unknown;
}

const secret = `whsec_${Buffer.from("the provider's own secret, 32 b.").toString("base64")}`;
const seconds = (): number => Math.floor(Date.now() / 1000);
const mac = (text: string, encoding: "hex" | "base64"): string => createHmac("sha256", secret).update(text).digest(encoding);
const header = ({ headers }: Sent, name: string): string => headers[name] ?? "";

/** With indentation and letters that a careless copy would change. */
function posting(fields: object, headersOf: (body: string, url: string) => Headers | Promise<Headers>): Judge["sign"] {
  return async (url) => {
    const body = JSON.stringify({ ...fields, note: "Zoë 🧪 </>" }, null, 2);
    return { url, body, headers: { "content-type": "application/json", ...(await headersOf(body, url)) } };
  };
}

function slackSdk(call: string, ...args: string[]): string {
  const script = `import sys; from slack_sdk.signature import SignatureVerifier; a = sys.argv; print(SignatureVerifier(a[1]).${call})`;
  return execFileSync(PYTHON, ["-c", script, secret, ...args]).toString().trim();
}

function standard(prefix: string, library: Webhook | SvixWebhook): Pick<Judge, "secret" | "sign" | "verify"> {
  const headersOf = (body: string, now = new Date()): Headers => ({
    [`${prefix}-id`]: "msg_1",
    [`${prefix}-timestamp`]: String(Math.floor(now.getTime() / 1000)),
    [`${prefix}-signature`]: `v1,AAAA ${library.sign("msg_1", now, body)}`,
  });
  const verify = ({ body, headers }: Sent): boolean => (library.verify(body, headers), true);
  return { secret, sign: posting({ type: "user.created", object_kind: "push" }, (body) => headersOf(body)), verify };
}

const hub = { secret, verify: (request: Sent) => octokit.verify(secret, request.body, header(request, "x-hub-signature-256")) };
const shopify = shopifyApi({ apiKey: "key", apiSecretKey: secret, hostName: "shop.example", apiVersion: ApiVersion.October25, isEmbeddedApp: false, logger: { level: LogSeverity.Error } });
const hubspotFacts = (url: string, requestBody: string, timestamp: number) => ({ url, requestBody, timestamp, clientSecret: secret, signature: "" });
const message = { From: "+4915100000000", Body: "Grüße & more", MessageSid: "SM1" };
const twilioForm = (algorithm?: string): Judge => ({
  provider: "twilio",
  secret,
  type: "request",
  sign: (url) => ({
    url,
    body: new URLSearchParams(message).toString(),
    headers: {
      "content-type": "application/x-www-form-urlencoded",
      "x-twilio-signature": twilio.getExpectedTwilioSignature(secret, url, message, algorithm),
      ...(algorithm && { "x-twilio-webhooks-signature-settings": `key=WK1,algorithm=${algorithm}` }),
    },
  }),
  verify: (request) => twilio.validateRequest(secret, header(request, "x-twilio-signature"), request.url, Object.fromEntries(new URLSearchParams(request.body)), algorithm),
});

export const JUDGES: Record<string, Judge> = {
  Stripe: {
    provider: "stripe",
    secret,
    type: "invoice.paid",
    sign: posting({ id: "evt_1", type: "invoice.paid" }, (payload) => ({ "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret }) })),
    verify: (request) => Stripe.webhooks.constructEvent(request.body, header(request, "stripe-signature"), secret),
  },
  GitHub: { ...hub, provider: "github", type: "issues.opened", sign: posting({ action: "opened" }, async (body) => ({ "x-github-event": "issues", "x-hub-signature-256": await octokit.sign(secret, body) })) },
  "Meta, by GitHub's library": { ...hub, provider: "meta", type: "page", sign: posting({ object: "page" }, async (body) => ({ "x-hub-signature-256": await octokit.sign(secret, body) })) },
  "Standard Webhooks": { provider: "standard", type: "user.created", ...standard("webhook", new Webhook(secret)) },
  Svix: { provider: "standard", type: "user.created", ...standard("svix", new SvixWebhook(secret)) },
  "GitLab's signing token, by Standard Webhooks": { provider: "gitlab", type: "push", ...standard("webhook", new Webhook(secret)) },
  Shopify: {
    provider: "shopify",
    secret,
    type: "orders/create",
    sign: posting({ id: 1 }, (body) => ({
      "x-shopify-hmac-sha256": getHmac(body, secret),
      "x-shopify-topic": "orders/create",
      "x-shopify-webhook-id": "1",
      "x-shopify-api-version": "2025-10",
      "x-shopify-shop-domain": "shop.myshopify.com",
    })),
    verify: async ({ url, headers, body }) => (await shopify.webhooks.validate({ rawBody: body, rawRequest: new Request(url, { method: "POST", headers, body }) })).valid,
  },
  Slack: {
    provider: "slack",
    secret,
    type: "app_mention",
    sign: posting({ event_id: "Ev1", event: { type: "app_mention" } }, (body) => {
      const time = String(seconds());
      return { "x-slack-request-timestamp": time, "x-slack-signature": slackSdk("generate_signature(timestamp=a[2], body=a[3])", time, body) };
    }),
    verify: (request) => slackSdk("is_valid(a[2], a[3], a[4])", request.body, header(request, "x-slack-request-timestamp"), header(request, "x-slack-signature")) === "True",
  },
  "Twilio's form": twilioForm(),
  "Twilio's form with a shared key": twilioForm("HMAC_SHA256"),
  "Twilio's JSON": {
    provider: "twilio",
    secret,
    type: "request",
    sign: (bare) => {
      const body = JSON.stringify(message);
      const url = `${bare}?bodySHA256=${twilio.getExpectedBodyHash(body)}`;
      return { url, body, headers: { "content-type": "application/json", "x-twilio-signature": twilio.getExpectedTwilioSignature(secret, url, {}) } };
    },
    verify: (request) => twilio.validateRequestWithBody(secret, header(request, "x-twilio-signature"), request.url, request.body),
  },
  HubSpot: {
    provider: "hubspot",
    secret,
    type: "deal.creation",
    sign: (url) => {
      const [body, time] = ['[{"eventId": 1, "subscriptionType": "deal.creation"}]', Date.now()];
      const signature = (version: string) => HubSpot.getSignature("POST", version, hubspotFacts(url, body, time));
      return { url, body, headers: { "x-hubspot-request-timestamp": String(time), "x-hubspot-signature-v3": signature("v3"), "x-hubspot-signature": signature("v1") } };
    },
    verify: (request) => {
      const facts = hubspotFacts(request.url, request.body, Number(header(request, "x-hubspot-request-timestamp")));
      const isValid = (signatureVersion: string, name: string) => HubSpot.isValid({ ...facts, signatureVersion, signature: header(request, name) });
      return isValid("v3", "x-hubspot-signature-v3") && isValid("v1", "x-hubspot-signature");
    },
  },
  Paddle: {
    provider: "paddle",
    secret,
    type: "customer.created",
    sign: posting({ event_id: "evt_1", event_type: "customer.created" }, (body) => {
      const time = seconds();
      return { "paddle-signature": `ts=${time};h1=${mac(`${time}:${body}`, "hex")}` };
    }),
    verify: (request) => new Paddle("unused").webhooks.isSignatureValid(request.body, secret, header(request, "paddle-signature")),
  },
  Linear: {
    provider: "linear",
    secret,
    type: "Issue.create",
    sign: (url) => posting({ type: "Issue", action: "create", webhookTimestamp: Date.now() }, (body) => ({ "linear-signature": mac(body, "hex") }))(url),
    verify: (request) => new LinearWebhookClient(secret).verify(Buffer.from(request.body), header(request, "linear-signature")),
  },
  Square: {
    provider: "square",
    secret,
    type: "payment.updated",
    sign: posting({ event_id: "1", type: "payment.updated" }, (body, url) => ({ "x-square-hmacsha256-signature": mac(url + body, "base64") })),
    verify: (request) =>
      Square.verifySignature({ requestBody: request.body, notificationUrl: request.url, signatureKey: secret, signatureHeader: header(request, "x-square-hmacsha256-signature") }),
  },
};

/** Its signature cannot be made again, so its library judges only what was sent. */
export function sendGridRequest(body: string): { publicKey: string; headers: Headers; isValid: boolean } {
  const keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const publicKey = keys.publicKey.export({ type: "spki", format: "pem" }).toString();
  const time = String(seconds());
  const signature = signWithKey("sha256", Buffer.from(time + body), keys.privateKey).toString("base64");
  const library = new sendgrid.EventWebhook();
  const isValid = library.verifySignature(library.convertPublicKeyToECDSA(publicKey), body, signature, time);
  return { publicKey, isValid, headers: { "x-twilio-email-event-webhook-signature": signature, "x-twilio-email-event-webhook-timestamp": time } };
}
