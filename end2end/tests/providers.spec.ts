// A certified provider, set up to behave as each of these does by its docs and tracker.

import { OWNER } from "../support/hookpost.ts";
import { expectRefusal, expectSignedIn, leaveForProvider, test } from "../support/single-sign-on.ts";
import { expect, visit } from "../support/test.ts";

const ADA = { email: "ada@example.com", email_verified: true };

test.describe("Authentik", () => {
  test.beforeEach(({ hookpost, directory }) => {
    hookpost.command(["users", "create", "--email", OWNER.email, "--role", "owner", "--password-stdin"], OWNER.password);
    directory.accounts.owner = { email: OWNER.email, email_verified: false };
  });

  test("its refusal names the setting", async ({ signInAs, page }) => {
    await signInAs("owner");
    await expectRefusal(page, "HOOKPOST_OIDC_TRUST_EMAIL=true");
  });

  test.describe(() => {
    test.use({ moreSettings: { HOOKPOST_OIDC_TRUST_EMAIL: "True" } });
    test("with which the first owner gets in", async ({ signInAs, page }) => {
      await signInAs("owner");
      await expectSignedIn(page, `${OWNER.email} owner`);
    });
  });
});

test.describe(() => {
  test.use({ habits: { fillsIdToken: true }, moreSettings: { HOOKPOST_OIDC_ROLES: "platform=owner,*=viewer" } });

  test("Entra verifies with a 1, and groups that it leaves out demote nobody", async ({ hookpost, directory, signInAs, page }) => {
    hookpost.command(["users", "create", "--email", OWNER.email, "--role", "owner", "--password-stdin"], OWNER.password);
    directory.accounts.owner = { email: OWNER.email, xms_edov: "1" };
    await signInAs("ada");
    directory.accounts.ada = ADA;
    directory.forgery = { claims: { _claim_names: { groups: "src1" }, _claim_sources: { src1: { endpoint: `${directory.url}/graph` } } } };
    await signInAs("ada");
    await expectRefusal(page, "too many groups");

    await signInAs("owner");
    await visit(page, `${hookpost.url}/settings/users`);
    await expect(page.getByRole("row", { name: /ada@example/ })).toContainText("owner");
  });

  test("AD FS is asked for userinfo only for what is missing, and its 401 refuses nobody", async ({ directory, signInAs, page }) => {
    directory.userinfoStatus = 401;
    await signInAs("ada");
    await expectSignedIn(page, "ada@example.com owner");
    expect(directory.userinfoRequests).toBe(0);

    directory.accounts.bo = { email: "bo@example.com" };
    await signInAs("bo");
    await expectSignedIn(page, "bo@example.com viewer");
    expect(directory.userinfoRequests).toBe(1);
  });

  test("groups that are unknown while userinfo fails demote nobody", async ({ directory, signInAs, page }) => {
    await signInAs("ada");
    directory.accounts.ada = ADA;
    directory.userinfoStatus = 503;
    await signInAs("ada");
    await expectRefusal(page, "cannot be reached");
    directory.userinfoStatus = 403;
    await signInAs("ada");
    await expectRefusal(page, "could not be accepted");
  });
});

test("Keycloak has roles only in the access token, and the log lists the claims that came", async ({ hookpost, directory, signInAs, page }) => {
  directory.accounts.ada = { ...ADA, name: "Ada Unlogged" };
  await signInAs("ada");
  await expectRefusal(page, "None of your groups");
  await expect.poll(() => hookpost.log).toMatch(/HOOKPOST_OIDC_ROLES_CLAIM.*email email_verified .*name/);
  expect(hookpost.log).not.toContain("Unlogged");
});

test.describe(() => {
  test.use({ moreSettings: { HOOKPOST_OIDC_ROLES_CLAIM: "urn:roles" } });
  test("Zitadel has roles as keys, and names the project as an audience too", async ({ directory, signInAs, page }) => {
    directory.accounts.ada = { ...ADA, "urn:roles": { support: { "1": "shop.example" } } };
    directory.forgery = { claims: { aud: ["project", "hookpost"], azp: "hookpost" } };
    await signInAs("ada");
    await expectSignedIn(page, "ada@example.com member");
  });
});

test.describe(() => {
  test.use({ moreSettings: { HOOKPOST_OIDC_ROLES: '"cn=staff,o=shop"=member,platform=owner' } });
  test("a directory's groups are distinguished names", async ({ directory, signInAs, page }) => {
    directory.accounts.ada = { ...ADA, groups: ["cn=staff,o=shop"] };
    await signInAs("ada");
    await expectSignedIn(page, "ada@example.com member");
  });
});

test.describe("Cognito", () => {
  test.use({ habits: { allowedScopes: "openid email groups" } });

  test("its refusal of a scope is logged with the setting", async ({ hookpost, page }) => {
    await visit(page, `${hookpost.url}/sign-in`);
    await leaveForProvider(page);
    await expectRefusal(page, "did not sign you in");
    await expect.poll(() => hookpost.log).toMatch(/HOOKPOST_OIDC_SCOPES.*requested scope is not allowed/);
  });

  test.describe(() => {
    test.use({ moreSettings: { HOOKPOST_OIDC_SCOPES: "openid, email groups" } });
    test("with which it signs in", async ({ signInAs, page }) => {
      await signInAs("ada");
      await expectSignedIn(page, "ada@example.com owner");
    });
  });
});

test.describe("a client that takes its secret only in the form", () => {
  test.use({ habits: { takesSecretOnlyInForm: true } });

  test("is logged with the setting", async ({ hookpost, signInAs, page }) => {
    await signInAs("ada");
    await expectRefusal(page, "could not be accepted");
    await expect.poll(() => hookpost.log).toContain("HOOKPOST_OIDC_CREDENTIALS_IN=body");
  });

  test.describe(() => {
    test.use({ moreSettings: { HOOKPOST_OIDC_CREDENTIALS_IN: "Body" } });
    test("with which it signs in", async ({ signInAs, page }) => {
      await signInAs("ada");
      await expectSignedIn(page, "ada@example.com owner");
    });
  });
});
