import { messageInRaw, Svix } from "svix";

import { expect, test } from "../support/test.ts";
import { saveThreeLooks } from "./looks.ts";

test.use({ settings: { HOOKPOST_SVIX_API: "true" } });

test("what was made through Svix's API", async ({ hookpost, receiver, open, page }) => {
  const svix = new Svix(hookpost.key, { serverUrl: hookpost.url });
  await hookpost.api("PUT", "/applications/acme", { name: "Acme", trusted: true });
  await svix.application.patch("acme", { uid: "org-4711" });
  const endpoint = await svix.endpoint.create("acme", { url: receiver.url, uid: "billing" });
  const message = await svix.message.create("acme", { ...messageInRaw("order.paid", "total=49.90"), eventId: "order-4711" });
  await expect.poll(() => receiver.accepted).toHaveLength(1);
  for (const [name, screen] of Object.entries({ endpoint: `endpoints/${endpoint.id}`, event: `events/${message.id}`, settings: "settings" })) {
    await open(`../acme/${screen}`);
    await saveThreeLooks(page, `svix-${name}`);
  }

  await svix.message.expungeContent("acme", message.id);
  await hookpost.api("POST", `/deliveries/${receiver.requests[0]?.headers["hookpost-delivery"]}/replay`, { force: true }, "acme");
  await open(`../acme/deliveries/${receiver.requests[0]?.headers["hookpost-delivery"]}`);
  await page.getByText("Attempt 2").waitFor();
  await saveThreeLooks(page, "svix-erased");
});
