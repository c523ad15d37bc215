import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";

import { selfSigned } from "../support/certificates.ts";
import { startDaemon } from "../support/daemon.ts";
import { freePort } from "../support/ports.ts";
import { OWNER } from "../support/hookpost.ts";
import { button, expect, field, hydrated, test as base, visit } from "../support/test.ts";

const identity = selfSigned("proxy", 1);

const test = base.extend<{ port: number }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  port: async ({}, use) => use(await freePort()),
  settings: ({ port }, use) => use({ HOOKPOST_PUBLIC_URL: `https://127.0.0.1:${port}`, HOOKPOST_TRUSTED_PROXIES: "127.0.0.1/32" }),
  ignoreHTTPSErrors: true,
});

function nginxConfiguration(port: number, upstream: string): string {
  const folder = test.info().outputPath();
  writeFileSync(join(folder, "cert.pem"), identity.cert);
  writeFileSync(join(folder, "key.pem"), identity.key);
  const site = readFileSync(join(import.meta.dirname, "../../deploy/nginx.conf"), "utf8")
    .replace("127.0.0.1:3000", new URL(upstream).host)
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/ssl/hookpost", folder);
  const spill = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`).join("");
  return `daemon off; master_process off; pid ${folder}/pid; events {} http { ${spill}\n${site} }`;
}

test("behind nginx with TLS, cookies, the Origin check, live updates and the throttle all work", async ({ port, hookpost, receiver, page, context }) => {
  const url = `https://127.0.0.1:${port}`;
  const nginx = await startDaemon("nginx", ["-e", "stderr"], nginxConfiguration(port, hookpost.url), port);
  await visit(page, hookpost.ownerLink);
  await field(page, "Email").fill(OWNER.email);
  await field(page, "Password").fill(OWNER.password);
  await button(page, "Create the owner").click();
  await page.waitForURL(`${url}/apps/*/endpoints`);
  await hydrated(page);
  expect(await context.cookies()).toMatchObject([{ name: "__Host-hookpost_session", secure: true, httpOnly: true }]);

  await hookpost.addEndpoint({ url: receiver.url });
  await hookpost.publish("order.paid");
  await expect(page.getByRole("row", { name: /order\.paid Delivered/ })).toBeVisible();

  async function signInFrom(localAddress: string, password: string, headers: object = {}): Promise<number> {
    const options = { method: "POST", localAddress, ca: identity.cert, headers: { origin: url, ...headers } };
    const [response] = await once(request(`${url}/console/sign_in`, options).end(JSON.stringify({ ...OWNER, password })), "response");
    return response.resume().statusCode;
  }
  expect(await signInFrom("127.0.0.3", OWNER.password, { origin: "https://example.com" })).toBe(403);
  for (let guess = 1; guess <= 6; guess++) {
    expect(await signInFrom("127.0.0.2", "a wrong guess", { "x-forwarded-for": `127.0.1.${guess}` })).toBe(guess <= 5 ? 401 : 429);
  }
  expect(await signInFrom("127.0.0.3", OWNER.password)).toBe(200);
  await page.goto("about:blank");
  nginx.kill();
});
