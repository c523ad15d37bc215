import type { Page } from "@playwright/test";

import { Directory, type Habits } from "./directory.ts";
import { button, expect, field, hydrated, link, test as base, visit } from "./test.ts";

interface Fixtures {
  passwords: boolean;
  habits: Habits;
  moreSettings: Record<string, string>;
  directory: Directory;
  /** Signs in from the sign-in page with a browser that has no session at either end. */
  signInAs: (account: string) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  passwords: [true, { option: true }],
  habits: [{}, { option: true }],
  moreSettings: [{}, { option: true }],

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  directory: async ({}, use) => {
    const directory = new Directory();
    await directory.start();
    directory.accounts.ada = { email: "ada@example.com", email_verified: true, groups: ["support", "platform"] };
    await use(directory);
    directory.stop();
  },

  settings: ({ directory, passwords, moreSettings }, use) =>
    use({
      HOOKPOST_OIDC_ISSUER: `${directory.url}/`,
      HOOKPOST_OIDC_CLIENT_ID: directory.client.client_id,
      HOOKPOST_OIDC_CLIENT_SECRET: directory.client.client_secret,
      HOOKPOST_OIDC_ROLES: "platform=owner, support=member",
      HOOKPOST_PASSWORD_SIGN_IN: String(passwords),
      ...moreSettings,
    }),

  hookpost: async ({ hookpost, directory, habits }, use) => {
    directory.serve(hookpost.url, habits);
    hookpost.origins.push(directory.url);
    await use(hookpost);
  },

  signInAs: ({ hookpost, page }, use) =>
    use(async (account) => {
      await page.goto("about:blank");
      await page.context().clearCookies();
      await visit(page, `${hookpost.url}/sign-in`);
      await leaveForProvider(page);
      await logIn(page, account);
    }),
});

export function leaveForProvider(page: Page): Promise<void> {
  return link(page, "Continue with single sign-on").click();
}

export async function logIn(page: Page, account: string): Promise<void> {
  await field(page, "Account").fill(account);
  await button(page, "Log in").click();
  await hydrated(page);
}

export function expectSignedIn(page: Page, who: string): Promise<void> {
  return expect(page.getByRole("banner")).toContainText(who);
}

export async function expectRefusal(page: Page, words: string): Promise<void> {
  await expect(page.getByRole("alert")).toContainText(words);
  expect((await page.context().cookies()).map(({ name }) => name)).not.toContain("hookpost_session");
}
