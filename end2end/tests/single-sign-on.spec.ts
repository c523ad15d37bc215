import { newKey } from "../support/directory.ts";
import { OWNER } from "../support/hookpost.ts";
import { expectRefusal, expectSignedIn, leaveForProvider, logIn, test } from "../support/single-sign-on.ts";
import { button, callConsole, expect, expectAccessible, field, link, visit } from "../support/test.ts";

test("staff land where they were going with their highest role, also from a second tab", async ({ hookpost, page, context }) => {
  const other = await context.newPage();
  for (const tab of [page, other]) {
    await visit(tab, `${hookpost.url}/settings/users`);
    await leaveForProvider(tab);
    await field(tab, "Account").waitFor();
  }
  await logIn(page, "ada");
  await expect(page).toHaveURL(/settings\/users$/);
  await expectSignedIn(page, "ada@example.com owner");
  await expect(page.getByRole("row", { name: /ada@example.com/ })).toContainText("from their groups");
  await button(page, "Change access").click();
  await expect(field(page, "Role")).toBeDisabled();
  await visit(page, `${hookpost.url}/account`);
  await expect(page.getByText("Your identity provider looks after your password")).toBeVisible();
});

test("an answer with another state, or in another browser, signs nobody in", async ({ hookpost, page, context }) => {
  const toProvider = await page.request.get(`${hookpost.url}/sign-in/oidc`, { maxRedirects: 0 });
  const url = new URL(toProvider.headers().location ?? "");
  await page.goto(url.href.replace(/state=[^&]+/, "$&x"));
  await logIn(page, "ada");
  await expectRefusal(page, "too old, or was started in another browser");

  await context.clearCookies();
  await page.goto(url.href);
  await logIn(page, "ada");
  await expectRefusal(page, "too old, or was started in another browser");
});

test("sign-ins that are never finished leave only a few cookies", async ({ hookpost, page, context }) => {
  for (let started = 0; started < 11; started++) await page.request.get(`${hookpost.url}/sign-in/oidc`, { maxRedirects: 0 });
  expect(await context.cookies()).toHaveLength(3);
});

test("an ID token that is wrong in any way signs nobody in, and the log says how", async ({ hookpost, directory, signInAs, page }) => {
  for (const [forgery, cause] of [
    [{ claims: { nonce: "another" } }, "another nonce"],
    [{ claims: { aud: "another" } }, "another audience"],
    [{ claims: { aud: ["hookpost", "another"], azp: "another" } }, "another client"],
    [{ claims: { iss: "https://another.example" } }, "another issuer"],
    [{ claims: { exp: 1 } }, "not valid now"],
    [{ claims: { nbf: 2 ** 32 } }, "not valid now"],
    [{ claims: {}, key: newKey() }, "does not verify"],
  ] as const) {
    directory.forgery = forgery;
    await signInAs("ada");
    await expectRefusal(page, "answer could not be accepted");
    await expect.poll(() => hookpost.log).toContain(cause);
  }
  expect(hookpost.log).not.toContain(directory.client.client_secret);

  directory.forgery = { claims: {} };
  await signInAs("ada");
  await expectSignedIn(page, "ada@example.com");
});

test("a rotated signing key is trusted at once", async ({ hookpost, directory, signInAs, page }) => {
  await signInAs("ada");
  directory.serve(hookpost.url);
  await signInAs("ada");
  await expectSignedIn(page, "ada@example.com");
});

test("an account is linked only by a verified address, and keeps its role", async ({ open, directory, signInAs, page }) => {
  await open("endpoints");
  directory.accounts.bo = { email: OWNER.email, email_verified: false, groups: ["support"] };
  await signInAs("bo");
  await expectRefusal(page, "not verified");

  directory.accounts.bo.email_verified = true;
  await signInAs("bo");
  await expectSignedIn(page, `${OWNER.email} owner`);
});

test("a group that is taken away lowers the role, and the last one ends every session", async ({ hookpost, directory, signInAs, page, context }) => {
  const ada = { email: "ada@example.com", email_verified: true };
  await signInAs("ada");
  directory.accounts.ada = { ...ada, groups: ["support"] };
  await signInAs("ada");
  await expectSignedIn(page, "ada@example.com member");
  const cookies = await context.cookies();

  directory.accounts.ada = { ...ada, groups: ["sales"] };
  await signInAs("ada");
  await expectRefusal(page, "None of your groups");
  await context.addCookies(cookies);
  await visit(page, `${hookpost.url}/apps/default/endpoints`);
  await expect(page).toHaveURL(/sign-in/);

  await signInAs("stranger");
  await expectRefusal(page, "did not sign you in");
});

test("while the provider is down the page says so, and passwords and deliveries go on", async ({ hookpost, receiver, directory, page }) => {
  hookpost.command(["users", "create", "--email", OWNER.email, "--role", "owner", "--password-stdin"], OWNER.password);
  await hookpost.addEndpoint({ url: receiver.url });
  directory.stop();
  await visit(page, `${hookpost.url}/sign-in`);
  await leaveForProvider(page);
  await expectRefusal(page, "cannot be reached");
  await expectAccessible(page);

  await field(page, "Email").fill(OWNER.email);
  await field(page, "Password").fill(OWNER.password);
  await button(page, "Sign in").click();
  await expectSignedIn(page, OWNER.email);
  await hookpost.publish("order.paid");
  await expect.poll(() => receiver.accepted).toHaveLength(1);
});

test.describe("without passwords", () => {
  test.use({ passwords: false });

  test("an invitation leads to the provider, and gives its own role", async ({ hookpost, directory, signInAs, page, context }) => {
    await signInAs("ada");
    const data = { scope: { App: "default" }, new: { email: "bo@example.com", role: "viewer" } };
    const invited = await page.request.post(`${hookpost.url}/console/invite`, { data, headers: { origin: hookpost.url } });
    await page.goto("about:blank");
    await context.clearCookies();
    directory.accounts.bo = { email: "bo@example.com", email_verified: true, groups: [] };

    for (const url of [`${hookpost.url}/sign-in`, (await invited.json()).url]) {
      await visit(page, url);
      await expect(page.locator("input")).toHaveCount(0);
    }
    await leaveForProvider(page);
    await logIn(page, "bo");
    await expectSignedIn(page, "bo@example.com viewer");
  });
});

test("an invitation for another address says so, and offers another account", async ({ hookpost, directory, signInAs, page, context }) => {
  directory.accounts.private = { email: "bo@home.example", email_verified: true, groups: [] };
  directory.accounts.work = { email: "bo@example.com", email_verified: true, groups: [] };
  await signInAs("ada");
  const { url } = await callConsole<{ url: string }>(page, hookpost, "invite", { new: { email: "bo@example.com", role: "member" } });
  await page.goto("about:blank");
  await context.clearCookies();

  await visit(page, url);
  await leaveForProvider(page);
  await logIn(page, "private");
  await expect(page.getByRole("alert")).toContainText("another address than the one that is invited");
  await expect(page.getByText("You are invited as bo@example.com")).toBeVisible();
  await link(page, "Use another account").click();
  await logIn(page, "work");
  await expect(page.getByText("bo@example.com member")).toBeVisible();
});

test("someone whom their groups shut out is listed without access", async ({ hookpost, directory, signInAs, page }) => {
  directory.accounts.bo = { email: "bo@example.com", email_verified: true, groups: ["support"] };
  await signInAs("bo");
  directory.accounts.bo.groups = [];
  await signInAs("bo");
  await signInAs("ada");
  await visit(page, `${hookpost.url}/settings/users`);
  await expect(page.getByRole("row", { name: /bo@example/ })).toContainText("no access");
});
