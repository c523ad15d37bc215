import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";

import { selfSigned } from "../end2end/support/certificates.ts";
import { startDaemon } from "../end2end/support/daemon.ts";
import { freePort } from "../end2end/support/ports.ts";
import { expect, test } from "../end2end/support/test.ts";

const port = await freePort();

test.use({ settings: { HOOKPOST_PROXY_URL: `http://127.0.0.1:${port}` } });

test("http and https go by way of it, and what the rules forbid never reaches it", async ({ hookpost, receiver }) => {
  const proxy = await startDaemon("tinyproxy", ["-d"], `Listen 127.0.0.1\nPort ${port}\nLogLevel Connect\nTimeout 60\n`, port);
  let log = "";
  proxy.stdout?.on("data", (chunk) => (log += chunk));
  const identity = selfSigned("receiver", 1);
  const secure = createServer(identity, (_, response) => response.end());
  await once(secure.listen(0, "127.0.0.1").unref(), "listening");
  const secureHost = `127.0.0.1:${(secure.address() as AddressInfo).port}`;

  await hookpost.api("POST", "/applications", { name: "Acme", client_id: "acme", trusted: true });
  const forbidden = await hookpost.addEndpoint({ url: `${receiver.url}/forbidden` }, "acme");
  await hookpost.api("PATCH", "/applications/acme", { trusted: false });
  expect(await hookpost.api("POST", `/webhooks/${forbidden.webhook.id}/test`, {}, "acme")).toMatchObject({ error: "blocked" });

  for (const [url, line] of [[`${receiver.url}/plain`, `POST ${receiver.url}/plain`], [`https://${secureHost}/`, `CONNECT ${secureHost}`]]) {
    const { webhook } = await hookpost.addEndpoint({ url, trusted_certificate: identity.cert });
    expect(await hookpost.api("POST", `/webhooks/${webhook.id}/test`)).toMatchObject({ status: "delivered" });
    await expect.poll(() => log).toContain(line);
  }
  expect(log).not.toContain("forbidden");
  secure.closeAllConnections();
  proxy.kill();
});
