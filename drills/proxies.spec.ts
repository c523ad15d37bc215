import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createTlsServer, request } from "node:https";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { OWNER } from "../end2end/support/hookpost.ts";
import { button, expect, field, hydrated, test, visit } from "../end2end/support/test.ts";

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const [inner, outer, egress] = [await freePort(), await freePort(), await freePort()];
const folder = join(tmpdir(), `hookpost-drill-${process.pid}`);
const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
const daemons: ChildProcess[] = [];

test.beforeAll(() => {
  mkdirSync(folder);
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=drill", ...extensions, "-out", cert, "-keyout", key], { stdio: "pipe" });
});

test.afterAll(() => {
  daemons.forEach((daemon) => daemon.kill());
  rmSync(folder, { recursive: true });
});

async function startDaemon(program: string, args: string[], configuration: string, port: number): Promise<ChildProcess> {
  writeFileSync(join(folder, program), configuration);
  const daemon = spawn(program, [...args, "-c", join(folder, program)], { stdio: ["ignore", "pipe", "inherit"] });
  daemons.push(daemon);
  const isListening = (): Promise<boolean> => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(() => true, () => false).finally(() => socket.destroy());
  };
  await expect.poll(isListening).toBe(true);
  return daemon;
}

test.describe("behind nginx with TLS", () => {
  const url = `https://127.0.0.1:${outer}`;
  const settings = { HOOKPOST_LISTEN: `127.0.0.1:${inner}`, HOOKPOST_PUBLIC_URL: url, HOOKPOST_TRUSTED_PROXIES: "127.0.0.1/32" };
  test.use({ settings, ignoreHTTPSErrors: true });

  async function signInFrom(localAddress: string, password: string, headers: object = {}): Promise<number> {
    const options = { method: "POST", localAddress, ca: readFileSync(cert), headers: { origin: url, ...headers } };
    const [response] = await once(request(`${url}/console/sign_in`, options).end(JSON.stringify({ ...OWNER, password })), "response");
    return response.resume().statusCode;
  }

  test("cookies, the Origin check, live updates and client addresses all work", async ({ hookpost, receiver, page, context }) => {
    const site = readFileSync(join(import.meta.dirname, "../deploy/nginx.conf"), "utf8")
      .replace("127.0.0.1:3000", `127.0.0.1:${inner}`)
      .replace("listen 443", `listen 127.0.0.1:${outer}`)
      .replaceAll("/etc/ssl/hookpost", folder);
    const spill = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`).join("");
    await startDaemon("nginx", ["-e", "stderr"], `daemon off; master_process off; pid ${folder}/pid; events {} http { ${spill}\n${site} }`, outer);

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

    expect(await signInFrom("127.0.0.3", OWNER.password, { origin: "https://example.com" })).toBe(403);
    for (let guess = 1; guess <= 6; guess++) {
      expect(await signInFrom("127.0.0.2", "a wrong guess", { "x-forwarded-for": `127.0.1.${guess}` })).toBe(guess <= 5 ? 401 : 429);
    }
    expect(await signInFrom("127.0.0.3", OWNER.password)).toBe(200);
  });
});

test.describe("through an egress proxy", () => {
  test.use({ settings: { HOOKPOST_PROXY_URL: `http://127.0.0.1:${egress}`, HOOKPOST_CA_FILE: cert } });

  test("http and https go by way of it, and what the rules forbid never reaches it", async ({ hookpost, receiver }) => {
    const proxy = await startDaemon("tinyproxy", ["-d"], `Listen 127.0.0.1\nPort ${egress}\nLogLevel Connect\nTimeout 60\n`, egress);
    let log = "";
    proxy.stdout?.on("data", (chunk) => (log += chunk));
    const secure = createTlsServer({ cert: readFileSync(cert), key: readFileSync(key) }, (_, response) => response.end());
    await once(secure.listen(0, "127.0.0.1").unref(), "listening");
    const secureHost = `127.0.0.1:${(secure.address() as AddressInfo).port}`;

    await hookpost.api("POST", "/applications", { name: "Acme", client_id: "acme", trusted: true });
    const forbidden = await hookpost.addEndpoint({ url: `${receiver.url}/forbidden` }, "acme");
    await hookpost.api("PATCH", "/applications/acme", { trusted: false });
    expect(await hookpost.api("POST", `/webhooks/${forbidden.webhook.id}/test`, {}, "acme")).toMatchObject({ error: "blocked" });
    for (const [target, line] of [[`${receiver.url}/plain`, `POST ${receiver.url}/plain`], [`https://${secureHost}/`, `CONNECT ${secureHost}`]]) {
      const { webhook } = await hookpost.addEndpoint({ url: target });
      expect(await hookpost.api("POST", `/webhooks/${webhook.id}/test`)).toMatchObject({ status: "delivered" });
      await expect.poll(() => log).toContain(line);
    }
    expect(log).not.toContain("forbidden");
    secure.closeAllConnections();
  });
});
