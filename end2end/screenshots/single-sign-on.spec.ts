import { OWNER } from "../support/hookpost.ts";
import { test } from "../support/single-sign-on.ts";
import { visit } from "../support/test.ts";
import { saveThreeLooks } from "./looks.ts";

test("single sign-on, and the API reference", async ({ hookpost, signInAs, page }) => {
  hookpost.command(["users", "create", "--email", OWNER.email, "--role", "owner", "--password-stdin"], OWNER.password);
  await signInAs("stranger");
  await saveThreeLooks(page, "single-sign-on");

  await signInAs("ada");
  const data = { scope: { App: "default" }, new: { email: "bo@example.com", role: "viewer" } };
  const invited = await page.request.post(`${hookpost.url}/console/invite`, { data, headers: { origin: hookpost.url } });
  await visit(page, `${hookpost.url}/settings/users`);
  await saveThreeLooks(page, "claimed-role");
  await visit(page, (await invited.json()).url);
  await saveThreeLooks(page, "invitation");

  await page.goto(`${hookpost.url}/docs`);
  await page.getByText("Publish an event", { exact: true }).click();
  await saveThreeLooks(page, "reference");
});
