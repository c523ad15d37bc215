import { Svix } from "svix";

import { portalFrame, Product, withoutThirdPartyCookies } from "../support/framing.ts";
import { Hookpost } from "../support/hookpost.ts";
import { button, expect, link, visit } from "../support/test.ts";

interface Fixtures {
  product: Product;
  hookpost: Hookpost;
  linkFor: (customer: string, options?: object) => Promise<string>;
}

const test = withoutThirdPartyCookies.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  product: async ({}, use) => {
    const product = new Product();
    await product.start();
    await use(product);
    product.stop();
  },
  hookpost: async ({ product }, use) => {
    const hookpost = new Hookpost();
    await hookpost.start({ HOOKPOST_PORTAL_ORIGINS: product.url, HOOKPOST_SVIX_API: "true" });
    for (const name of ["acme", "globex"]) {
      await hookpost.api("PUT", `/applications/${name}`, { name, trusted: true });
      await hookpost.addEndpoint({ url: `${hookpost.url}/${name}`, active: false }, name);
    }
    await use(hookpost);
    await hookpost.kill();
  },
  linkFor: ({ hookpost }, use) =>
    use(async (customer, options) => (await hookpost.api<{ url: string }>("POST", `/applications/${customer}/portal-links`, { embed: true, ...options })).url),
});

test("two frames stand side by side, each with its customer, theme and rights, and survive a reload", async ({ hookpost, product, linkFor, page }) => {
  const links = [await linkFor("acme", { theme: "dark", actor: "Ada" }), await linkFor("globex", { read_only: true })];
  await page.goto(product.framing(...links));
  await page.reload();
  const acme = await portalFrame(page, 0);
  const globex = await portalFrame(page, 1);
  await globex.evaluate(() => location.reload());
  await expect(globex.getByRole("link", { name: /\/globex$/ })).toBeVisible();
  await expect(acme.getByRole("link", { name: /\/acme$/ })).toBeVisible();
  await expect(acme.locator("body")).toHaveCSS("background-color", "rgb(15, 18, 25)");
  await expect(globex.locator("body")).toHaveCSS("background-color", "rgb(247, 248, 250)");
  await expect(acme.getByText(/Sign out|Continue|Hookpost/)).toHaveCount(0);
  await expect(globex.getByText("Add endpoint")).toHaveCount(0);

  await button(acme.locator("body"), /^Resume/).first().click();
  await expect.poll(async () => (await hookpost.api<object[]>("GET", "/audit?portal=true"))[0]).toMatchObject({ actor_name: "Ada", action: "webhook.switched_on" });
  expect((await fetch(links[0] ?? "")).status, "the link works in no other browser").toBe(410);
});

test("an ended visit points back to the product, also after a reload", async ({ hookpost, product, linkFor, page }) => {
  await hookpost.api("PATCH", "/branding", { name: "Shopwright" });
  await page.goto(product.framing(await linkFor("acme", { return_url: `${product.url}/settings` })));
  const frame = await portalFrame(page);
  await hookpost.api("DELETE", "/applications/acme/portal-links");
  await expect(frame.getByText("Your visit has ended")).toBeVisible();
  await frame.goto(frame.url());
  await link(frame.locator("body"), "Back to Shopwright").click();
  await expect(page).toHaveURL(`${product.url}/settings`);
});

test("many visits do not pile up cookies", async ({ product, linkFor, page, context }) => {
  await page.route("**/*.wasm", (route) => route.abort());
  for (let visit = 0; visit < 23; visit++) await page.goto(product.framing(await linkFor("acme")));
  expect(await context.cookies()).toHaveLength(20);
  await expect(page.frameLocator("iframe").getByRole("link", { name: /\/acme$/ })).toBeVisible();
});

const FOOTER_AND_RESIZING = `<footer style="height: 300px"></footer><script>
  addEventListener("message", ({ data }) => (document.querySelector("iframe").style.height = data.height + "px"));
</script>`;

test("above a tall footer, the secret opens in view, and the next screen starts at its top", async ({ hookpost, product, linkFor, page }) => {
  product.footer = FOOTER_AND_RESIZING;
  await page.setViewportSize({ width: 1280, height: 600 });
  await page.goto(product.framing(await linkFor("acme")));
  const frame = (await portalFrame(page)).locator("body");
  const isOnScreen = async (selector: string) => {
    const box = await frame.locator(selector).boundingBox();
    return box !== null && box.y >= 0 && box.y + box.height <= 600;
  };
  await link(frame, "Add endpoint").click();
  await frame.getByLabel("URL", { exact: true }).fill(`${hookpost.url}/second`);
  await frame.getByText("Advanced", { exact: true }).click();
  await button(frame, "Add endpoint").click();
  await expect.poll(() => isOnScreen("[data-testid=secret]")).toBe(true);
  await button(frame, "I have saved it").click();

  await frame.getByRole("link", { name: /\/second$/ }).click();
  await button(frame, "Rotate secret").waitFor();
  await expect.poll(() => page.evaluate(() => document.body.scrollHeight)).toBeGreaterThan(1400);
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await button(frame, "Rotate secret").click();
  await expect.poll(() => isOnScreen("dialog[open] h2")).toBe(true);
  await button(frame, "Rotate").click();
  await expect.poll(() => isOnScreen("[data-testid=secret]")).toBe(true);
  await button(frame, "I have saved it").click();

  await button(frame, "Delete endpoint").click();
  await button(frame.getByRole("dialog"), "Delete endpoint").click();
  await expect(link(frame, "Add endpoint")).toBeAttached();
  await expect.poll(() => isOnScreen("h1")).toBe(true);
});

test("a Ctrl-click opens in place, and a tab of its own says where to go", async ({ product, linkFor, page, context }) => {
  await page.goto(product.framing(await linkFor("acme")));
  const frame = await portalFrame(page);
  await link(frame.locator("body"), "Log").click({ modifiers: ["Control"] });
  await expect(frame.getByRole("heading", { name: "Log" })).toBeVisible();

  const tab = await context.newPage();
  await tab.goto(frame.url());
  await expect(tab.getByText("opens only inside the page that shows it")).toBeVisible();
});

test("the URL of Svix's portal access works in a frame, and outside one", async ({ hookpost, product, page }) => {
  const svix = new Svix(hookpost.key, { serverUrl: hookpost.url });
  await page.goto(product.framing((await svix.authentication.appPortalAccess("acme", {})).url));
  await page.reload();
  await expect((await portalFrame(page)).getByRole("link", { name: /\/acme$/ })).toBeVisible();

  await visit(page, (await svix.authentication.appPortalAccess("globex", {})).url);
  await button(page, "Continue").click();
  await expect(page.getByRole("link", { name: /\/globex$/ })).toBeVisible();
});

test("a frame's spare link ends once its cookie has come back, and is offered if that does not", async ({ hookpost, product, linkFor, page }) => {
  await page.goto(product.framing(await linkFor("acme")));
  const spare = new URL((await portalFrame(page)).url()).searchParams.get("spare");
  expect((await fetch(`${hookpost.url}/portal/enter/${spare}`)).status).toBe(410);

  // `fetch` keeps no cookies, so it ends where such a browser does.
  const offer = (await fetch(await linkFor("globex", { read_only: true }), { headers: { accept: "text/html" } })).url;
  const renewal = await page.request.get(offer.replace("no-cookie", "embed"), { headers: { "sec-fetch-dest": "iframe" } });
  expect(renewal.status(), "a spare link gives no further one").toBe(410);
  await page.goto(product.framing(offer));
  const frame = (await portalFrame(page)).locator("body");
  await expect(frame).toContainText("refuses the cookie");
  const [tab] = await Promise.all([page.context().waitForEvent("page"), link(frame, "Open in a new tab").click()]);
  await button(tab, "Continue").click();
  await expect(tab.getByRole("link", { name: /\/globex$/ })).toBeVisible();
  await expect(tab.getByText("read only")).toBeVisible();
});
