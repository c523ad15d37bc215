import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { TLSSocket } from "node:tls";
import { selfSigned } from "../support/certificates.ts";
import { machineClient, Provider } from "../support/provider.ts";
import { test as base, button, enterPortal, expect, field, link, saveSecret, unfold } from "../support/test.ts";

const CLIENTS = { header: machineClient("by-header", "client_secret_basic"), body: machineClient("by-body", "client_secret_post") };
const SERVER = selfSigned("receiver.test", 400);
const CLIENT = selfSigned("sender.test", 10);

const test = base.extend<{ provider: Provider; mutualTlsUrl: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  provider: async ({}, use) => {
    const provider = new Provider();
    await provider.start({ clients: Object.values(CLIENTS), scopes: ["hooks:write"] });
    await use(provider);
    provider.stop();
  },
  // eslint-disable-next-line no-empty-pattern -- As above.
  mutualTlsUrl: async ({}, use) => {
    const server = createServer({ ...SERVER, ca: CLIENT.cert, requestCert: true }, (_, response) => response.end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(`https://127.0.0.1:${(server.address() as AddressInfo).port}/`);
    server.close();
    server.closeAllConnections();
  },
});

for (const [place, client] of Object.entries(CLIENTS)) {
  test(`a real provider grants one token for credentials in the ${place}, and no screen shows either`, async ({ hookpost, receiver, provider, page }) => {
    await enterPortal(page, hookpost);
    await link(page, "Add endpoint").first().click();
    await field(page, "URL").fill(receiver.url);
    await field(await unfold(page, "Credentials"), "Authentication").selectOption("oauth2");
    await field(page, "Token URL").fill(provider.tokenUrl);
    await field(page, "Client id").fill(client.client_id);
    await field(page, "Client secret").fill(client.client_secret);
    await field(page, "Scope").fill("hooks:write");
    await field(page, "Send the id and secret").selectOption(place);
    await button(page, "Add endpoint").click();
    await saveSecret(page);

    await hookpost.publish("order.paid", 3);
    await expect.poll(() => receiver.accepted).toHaveLength(3);
    for (const { headers } of receiver.accepted) {
      expect(await provider.grantOf(headers.authorization)).toEqual({ clientId: client.client_id, scope: "hooks:write" });
    }
    expect(provider.tokensIssued).toBe(1);

    const [delivery] = await hookpost.api<{ id: string; webhook_id: string }[]>("GET", "/deliveries");
    const secrets = [client.client_secret.slice(0, 36), receiver.accepted[0]?.headers.authorization?.slice("Bearer ".length)];
    for (const screen of [`deliveries/${delivery?.id}`, `endpoints/${delivery?.webhook_id}/edit`, `endpoints/${delivery?.webhook_id}`]) {
      const source = await (await page.request.get(`${hookpost.url}/portal/${screen}`)).text();
      expect(source).toContain(receiver.url);
      for (const secret of secrets) expect(source, screen).not.toContain(secret);
    }
    await link(page, `${receiver.url}/`).click();
    await expect(page.getByText("OAuth2, stored encrypted")).toBeVisible();
  });
}

test("a provider's refusal is explained, and nothing reaches the receiver", async ({ hookpost, receiver, provider, open, page }) => {
  const auth = { type: "oauth2", token_url: provider.tokenUrl, client_id: CLIENTS.header.client_id, client_secret: "outdated" };
  await hookpost.addEndpoint({ url: receiver.url, auth });
  await open("endpoints");
  await button(page, "Send test").click();
  await expect(page.getByText("No OAuth2 token could be had")).toBeVisible();
  await link(page, "See the request").click();
  await expect(page.getByRole("group", { name: "Cause" })).toContainText("401");
  expect(receiver.requests).toEqual([]);
});

test("a password follows a change of path, and must be given again for another origin", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, auth: { type: "basic", username: "ada", password: "old" } });
  await open(`endpoints/${webhook.id}/edit`);
  const notice = page.getByText("Secrets are not carried to another host");
  const moved = receiver.url.replace("127.0.0.1", "localhost");
  await field(page, "URL").fill(moved);
  await expect(notice).toBeVisible();
  await field(page, "URL").fill(`${receiver.url}/hooks`);
  await expect(notice).toBeHidden();

  await field(page, "URL").fill(moved);
  await button(page, "Save").click();
  await expect(field(page, "Authentication")).toBeFocused();
  await expect(field(page, "Authentication")).toHaveAccessibleDescription(/another origin/);
  await field(page, "Authentication").selectOption("basic");
  await field(page, "Username").fill("ada");
  await field(page, "Password").fill(" new ");
  await button(page, "Save").click();
  await button(page, "Send test").click();
  await expect(page.getByText("The test was delivered")).toBeVisible();
  expect(receiver.accepted[0]?.headers.authorization).toBe(`Basic ${btoa("ada: new ")}`);
});

test("following the advice on each TLS failure ends in mutual TLS, with a warning of expiry", async ({ hookpost, mutualTlsUrl, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: mutualTlsUrl });
  const followAdvice = async (advice: string): Promise<void> => {
    await button(page, "Send test").click();
    await link(page, "See the request").click();
    await expect(page.getByText(advice).first()).toBeVisible();
    await open(`endpoints/${webhook.id}/edit`);
    await unfold(page, "Certificates");
  };
  await open(`endpoints/${webhook.id}`);
  await followAdvice("as the trusted certificate");
  await field(page, "Trusted certificate").fill(SERVER.cert);
  await button(page, "Save").click();

  await followAdvice("give it a client certificate");
  await field(page, "Client certificate").fill(CLIENT.cert);
  await button(page, "Save").click();
  await expect(field(page, "Private key")).toHaveAccessibleDescription(/private key too/);
  await field(page, "Private key").fill(SERVER.key);
  await button(page, "Save").click();
  await expect(page.locator("details").getByRole("alert")).not.toContainText("private key too");
  await field(page, "Client certificate").fill(SERVER.cert);
  await button(page, "Save").click();

  await followAdvice("the receiver trusts its issuer");
  await field(page, "Client certificate").fill(CLIENT.cert);
  await field(page, "Private key").fill(CLIENT.key);
  await button(page, "Save").click();
  await button(page, "Send test").click();
  await expect(page.getByText("The test was delivered")).toBeVisible();
  await expect(page.getByRole("definition").filter({ hasText: "receiver.test" })).toContainText("Expires in 400 days");
  await expect(page.getByRole("definition").filter({ hasText: "sender.test" })).toContainText("Expires in 10 days");
  await expect(page.getByText(/certificate expires/)).toHaveText("The client certificate expires in 10 days.");

  await link(page, "Edit").click();
  await unfold(page, "Certificates");
  await expect(field(page, "Private key")).toHaveValue("");
  await page.getByRole("checkbox", { name: "Remove the client certificate" }).check();
  await button(page, "Save").click();
  await expect.poll(() => hookpost.api("GET", `/webhooks/${webhook.id}`)).toMatchObject({ has_client_certificate: false, has_trusted_certificate: true });
});

test("the audit log says that secrets changed, and shows other settings before and after", async ({ hookpost, receiver, open, page }) => {
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, {
    channels: ["eu", "uk"],
    filter: { subject: "a" },
    ordered: true,
    auth: { type: "basic", username: "ada", password: "unseen" },
    trusted_certificate: SERVER.cert,
  });
  await open("/settings/audit");
  await expect(page.getByRole("row", { name: /Endpoint changed/ }).locator("p.text-xs")).toHaveText([
    "auth: changed (not recorded)",
    "auth_type: (none) → basic",
    "channels: (empty) → eu, uk",
    'filter: (none) → {"subject":"a"}',
    "ordered: no → yes",
    "trusted_certificate: changed (not recorded)",
  ]);
});

test("only the secret is typed again, and the token URL keeps the query that is not shown", async ({ hookpost, receiver, open, page }) => {
  receiver.responseBody = '{"access_token": "t"}';
  const shown = { token_url: `${receiver.url}/token`, client_id: "shop", scope: "write", audience: null, resource: "api://orders", credentials_in: "body" };
  const auth = { ...shown, type: "oauth2", token_url: `${shown.token_url}?p=unseen`, client_secret: "old" };
  const { webhook } = await hookpost.addEndpoint({ url: `${receiver.url}/hook`, auth });
  expect(webhook).toHaveProperty("auth_details", shown);

  await open(`endpoints/${webhook.id}/edit`);
  await field(await unfold(page, "Credentials"), "Authentication").selectOption("oauth2");
  await field(page, "Client secret").fill("new");
  await button(page, "Save").click();
  await button(page, "Send test").click();
  await expect(page.getByText("The test was delivered")).toBeVisible();
  const form = "grant_type=client_credentials&scope=write&resource=api%3A%2F%2Forders&client_id=shop&client_secret=new";
  expect(receiver.requests[0]).toMatchObject({ path: "/token?p=unseen", body: form });
  for (const { headers } of receiver.requests) {
    expect(headers).toMatchObject({ "user-agent": expect.stringMatching(/^Hookpost\//), "accept-encoding": "identity" });
  }
});

test("a token is dropped at a 403, and whenever the credentials are saved", async ({ hookpost, receiver, provider }) => {
  const auth = { type: "oauth2", token_url: provider.tokenUrl, client_id: CLIENTS.header.client_id, client_secret: CLIENTS.header.client_secret };
  const { webhook } = await hookpost.addEndpoint({ url: receiver.url, auth });
  const tokensAfterATest = async (status: number) => {
    receiver.status = status;
    await hookpost.api("POST", `/webhooks/${webhook.id}/test`, {});
    return provider.tokensIssued;
  };
  expect([await tokensAfterATest(500), await tokensAfterATest(403), await tokensAfterATest(200)]).toEqual([1, 1, 2]);
  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { auth });
  expect(await tokensAfterATest(200)).toBe(3);
});

test("a receiver that asks for the certificate by renegotiation is named, with its cure", async ({ hookpost, mutualTlsUrl, open, page }) => {
  const likeIis = createServer({ ...SERVER, maxVersion: "TLSv1.2" }, (request, response) => {
    (request.socket as TLSSocket).renegotiate({ requestCert: true }, (error) => (error ? request.socket.destroy() : response.end()));
  });
  await once(likeIis.listen(0, "127.0.0.1"), "listening");
  const certificates = { trusted_certificate: SERVER.cert, client_certificate: { certificate: CLIENT.cert, private_key: CLIENT.key } };
  const { webhook } = await hookpost.addEndpoint({ url: `https://127.0.0.1:${(likeIis.address() as AddressInfo).port}/`, ...certificates });
  await open(`endpoints/${webhook.id}`);
  await button(page, "Send test").click();
  await link(page, "See the request").click();
  await expect(page.getByText(/by renegotiation, as IIS does.*clientcertnegotiation=enable/).first()).toBeVisible();
  likeIis.close();
  likeIis.closeAllConnections();

  await hookpost.api("PATCH", `/webhooks/${webhook.id}`, { url: mutualTlsUrl, ...certificates });
  expect(await hookpost.api("POST", `/webhooks/${webhook.id}/test`, {})).toMatchObject({ status: "delivered" });
});
