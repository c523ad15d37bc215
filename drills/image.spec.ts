import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

import { Svix } from "svix";

import { listening } from "../end2end/support/daemon.ts";
import { freePort } from "../end2end/support/ports.ts";
import { expect, test, visit } from "../end2end/support/test.ts";

test.use({ settings: { HOOKPOST_SVIX_API: "true" } });

test("the image runs as its own user on a read-only root, delivers, imports, backs up and stops", async ({ hookpost, receiver, page }) => {
  // These need no service, and no overlay file system.
  const storage = ["--root", test.info().outputPath("storage"), "--runtime", "runc", "--storage-driver", "vfs", "--cgroup-manager", "cgroupfs", "--events-backend", "none"];
  const podman = async (...args: string[]) => (await promisify(execFile)("podman", [...storage, ...args], { cwd: join(import.meta.dirname, "..") })).stdout.trim();
  await podman("build", "--pull=never", "--build-context", "root=dist/root", "--tag", "hookpost:drill", ".");

  const [secrets, port, key] = [test.info().outputPath("secrets"), await freePort(), `hpk_${randomBytes(20).toString("hex")}`];
  mkdirSync(secrets);
  writeFileSync(join(secrets, "master-key"), randomBytes(32).toString("base64"));
  writeFileSync(join(secrets, "admin-key"), key);
  const url = `http://127.0.0.1:${port}`;
  const settings = { MASTER_KEY_FILE: "/secrets/master-key", ADMIN_KEY_FILE: "/secrets/admin-key", LISTEN: `127.0.0.1:${port}`, ALLOW_HTTP: "true", ALLOW_NETWORKS: "127.0.0.0/8,::1" };
  const confined = ["--read-only", "--read-only-tmpfs=false", "--cap-drop", "all", "--security-opt", "no-new-privileges", "--ulimit", "nofile=4096:4096", "--ulimit", "nproc=1024:1024"];
  const variables = Object.entries(settings).map(([name, value]) => `--env=HOOKPOST_${name}=${value}`);
  const container = await podman("run", "--detach", "--network", "host", "--volume", `${secrets}:/secrets:ro`, ...confined, ...variables, "hookpost:drill");
  const inside = (...args: string[]) => podman("exec", `--env=HOOKPOST_URL=${url}`, "--env=HOOKPOST_API_KEY_FILE=/secrets/admin-key", container, "hookpost", ...args);
  try {
    await listening(port);
    expect(await podman("top", container, "huser")).toContain("10001");
    hookpost.origins.push(url);
    await visit(page, `${url}/sign-in`);
    // A release keeps the console's files only packed.
    expect(await (await fetch(`${url}/pkg/hookpost.js`, { headers: { "accept-encoding": "identity" } })).text()).toContain("hydrate");

    const body = JSON.stringify({ url: receiver.url.replace("127.0.0.1", "localhost") });
    receiver.secret = (await (await fetch(`${url}/v1/api/webhooks`, { method: "POST", headers: { authorization: `Bearer ${key}` }, body })).json()).data.secret;
    await inside("send", "order.paid");
    await expect.poll(() => receiver.accepted).toHaveLength(1);

    await new Svix(hookpost.key, { serverUrl: hookpost.url }).application.create({ name: "Acme", uid: "acme" });
    await inside("import", "svix", "--from", hookpost.url.replace("127.0.0.1", "localhost"), "--token", hookpost.key);
    expect(await inside("applications", "list")).toContain("Acme");
    await inside("backup", "/data/backups/first.db");
    await expect(inside("backup", "/usr/first.db")).rejects.toThrow(/Read-only|Permission denied/);

    await page.goto("about:blank");
    await podman("kill", "--signal", "TERM", container);
    await expect.poll(async () => (await fetch(`${url}/readyz`)).status).toBe(503);
    expect(await podman("wait", container)).toBe("0");
  } finally {
    await podman("rm", "--force", "--volumes", "--time", "0", container);
  }
});
