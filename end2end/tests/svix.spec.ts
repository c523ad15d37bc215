import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

import * as current from "svix";
import * as old from "svix-1";

import { PYTHON, PYTHON_TOOLS } from "../support/python.ts";
import { expect, test, visit } from "../support/test.ts";


test.use({ settings: { HOOKPOST_SVIX_API: "true" } });

for (const major of ["1", "2"]) {
  test(`the Python library ${major}.x works unchanged`, async ({ hookpost }) => {
    const older = major === "1" && { PYTHONPATH: join(PYTHON_TOOLS, "svix-1") };
    const env = { HOOKPOST_URL: hookpost.url, HOOKPOST_API_KEY: hookpost.key, SVIX_MAJOR: major, ...older };
    const args = ["-B", "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", join(import.meta.dirname, "svix_library.py")];
    const { stdout } = await promisify(execFile)(PYTHON, args, { env }).catch((failure) => failure);
    expect(stdout).toMatch(/= \d+ passed( in|, \d+ warning)/);
  });
}

// What is used here has the same names in both.
for (const [major, { Svix, Webhook, messageInRaw }] of Object.entries({ 1: old as unknown as typeof current, 2: current })) {
  test(`the JavaScript library ${major}.x works unchanged`, async ({ hookpost, receiver }) => {
    const svix = new Svix(hookpost.key, { serverUrl: hookpost.url });
    const app = await svix.application.getOrCreate({ name: "Acme", uid: "acme" });
    expect(await svix.application.getOrCreate({ name: "Other", uid: "acme" })).toEqual(app);
    await hookpost.api("PATCH", "/applications/acme", { trusted: true });
    await svix.eventType.create({ name: "order.paid", description: "Paid" });
    const types = { [major === "1" ? "filterTypes" : "eventTypes"]: ["order.paid"] };
    const endpoint = await svix.endpoint.create("acme", { url: receiver.url, ...types });
    expect(await svix.endpoint.patch("acme", endpoint.id, { description: "Billing" })).toMatchObject(types);

    await svix.message.create("acme", { eventType: "other", payload: {} });
    const sent = await svix.message.create("acme", messageInRaw("order.paid", '{"total": 1.10}'));
    await expect.poll(async () => (await svix.messageAttempt.listByMsg("acme", sent.id)).data).toMatchObject([{ status: 0 }]);
    expect(receiver.requests).toMatchObject([{ body: '{"total": 1.10}' }]);
    const theirs = Object.entries(receiver.requests[0]?.headers ?? {}).filter(([name]) => name.startsWith("svix-"));
    const { key } = await svix.endpoint.getSecret("acme", endpoint.id);
    new Webhook(key).verify('{"total": 1.10}', Object.fromEntries(theirs) as Record<string, string>);

    const rotated = await svix.endpoint.rotateSecret("acme", endpoint.id, {});
    expect(rotated).toEqual(major === "1" ? undefined : await svix.endpoint.getSecret("acme", endpoint.id));

    const first = await svix.message.list("acme", { limit: 1 });
    const last = await svix.message.list("acme", { limit: 1, iterator: first.iterator });
    expect([first.done, last.done]).toEqual([false, true]);
    expect((await svix.message.list("acme", { iterator: last.prevIterator })).data).toEqual(first.data);
    expect((await svix.message.list("acme", { eventTypes: ["none", "other"] })).data).toEqual(last.data);

    await expect(svix.application.create({ name: "Twin", uid: "acme" })).rejects.toMatchObject({ code: 409, body: { code: "conflict" } });
    await expect(svix.endpoint.create("acme", { url: "no url" })).rejects.toMatchObject({ code: 422, body: { detail: [{ loc: ["body", "url"] }] } });
    await svix.endpoint.delete("acme", endpoint.id);
    await svix.application.delete("acme");
    expect((await svix.application.list()).data).toEqual([]);
  });
}

test("the console shows what was made through it, and what its endpoint gets", async ({ hookpost, receiver, open, page }) => {
  const svix = new current.Svix(hookpost.key, { serverUrl: hookpost.url });
  await hookpost.api("PUT", "/applications/acme", { name: "Acme", trusted: true });
  const endpoint = await svix.endpoint.create("acme", { url: receiver.url, uid: "billing" });
  await hookpost.publish("order.paid", 1, "acme");
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", "/deliveries", undefined, "acme");

  await open(`../acme/endpoints/${endpoint.id}`);
  await expect(page.getByRole("main")).toContainText(/billing.*The event's data alone.*can be read back/s);
  await open(`../acme/deliveries/${delivery?.id}`);
  await expect(page.getByRole("region", { name: "Body" }).locator("pre")).toHaveText('{"n":0}');

  await svix.message.create("acme", { eventType: "invoice.sent", payload: {}, eventId: "inv-2093" });
  await open("find?q=inv-2093");
  await expect(page.getByRole("region", { name: /^Ids/ })).toContainText("invoice.sent");

  await visit(page, (await svix.authentication.appPortalAccess("acme", {})).url);
  await expect(page.getByRole("main")).toContainText("opens the webhooks of Acme");
});
