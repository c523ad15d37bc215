import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";

const BINARY = process.env.HOOKPOST_BIN ?? join(import.meta.dirname, "../../target/debug/hookpost");

export const OWNER = { email: "owner@example.com", password: "correct horse battery" };

export interface Made {
  webhook: { id: string; url: string };
  secret: string;
}

/** The real binary, as `serve --dev` on a new SQLite store. */
export class Hookpost {
  url = "";
  ownerLink = "";
  key = "";
  log = "";
  /** Where a browser may go. */
  origins: string[] = [];
  private folder = mkdtempSync(join(tmpdir(), "hookpost-"));
  private child?: ChildProcess;

  async start(settings: Record<string, string> = {}): Promise<void> {
    this.key = this.command(["keys", "create", "--scope", "admin", "--name", "Tests"]);
    const env = { HOOKPOST_LISTEN: "127.0.0.1:0", HOOKPOST_LOG_FORMAT: "json", ...settings };
    const child = spawn(BINARY, ["serve", "--dev"], { cwd: this.folder, env, stdio: ["ignore", "pipe", "pipe"] });
    this.child = child;
    this.url = `http://${await this.followLog(child.stderr)}`;
    this.origins.push(this.url, settings.HOOKPOST_PUBLIC_URL ?? this.url);
    if (settings.HOOKPOST_PASSWORD_SIGN_IN === "false") return;
    for await (const line of createInterface(child.stdout)) {
      if (!line.includes("/join/")) continue;
      this.ownerLink = line.trim();
      return;
    }
    throw new Error("hookpost serve ended without printing the owner's link");
  }

  /** Keeps the log, shows its errors, and gives the address that the server listens on. */
  private followLog(log: Readable): Promise<string> {
    return new Promise((resolve, reject) => {
      const lines = createInterface(log);
      lines.on("close", () => reject(new Error(`hookpost serve ended: ${this.log}`)));
      lines.on("line", (line) => {
        this.log += `${line}\n`;
        const { level = "ERROR", address } = line.startsWith("{") ? JSON.parse(line) : {};
        if (level === "ERROR") console.error(line);
        if (address) resolve(address);
      });
    });
  }

  async kill(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
    rmSync(this.folder, { recursive: true, force: true });
  }

  command(args: string[], input = ""): string {
    const env = { HOOKPOST_URL: this.url, HOOKPOST_API_KEY: this.key };
    return execFileSync(BINARY, args, { cwd: this.folder, env, input, stdio: "pipe" }).toString().trim();
  }

  /** Changes the store behind the server's back, as damage would, and makes the server read its settings again. */
  tamper(statement: string): void {
    const outdate = "UPDATE instance SET all_outdated_version = all_outdated_version + 1";
    const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=60).executescript(sys.argv[2])";
    execFileSync("python3", ["-c", script, join(this.folder, "data/hookpost.db"), `${statement}; ${outdate}`]);
  }

  /** One number from the store, for what the API shows only for a moment. */
  stored(query: string): number {
    const script = "import sqlite3, sys; print(sqlite3.connect(sys.argv[1], timeout=60).execute(sys.argv[2]).fetchone()[0])";
    return Number(execFileSync("python3", ["-c", script, join(this.folder, "data/hookpost.db"), query]));
  }

  /** The `data` of an answer that must be a success. */
  async api<T = { id: string }>(method: string, path: string, body?: unknown, application = "default"): Promise<T> {
    const headers = { authorization: `Bearer ${this.key}`, "hookpost-application": application };
    const response = await fetch(`${this.url}/v1/api${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return (text ? JSON.parse(text).data : undefined) as T;
  }

  addEndpoint(fields: object, application?: string): Promise<Made> {
    return this.api<Made>("POST", "/webhooks", fields, application);
  }

  addSource(fields: object): Promise<{ id: string; url: string }> {
    return this.api("POST", "/sources", fields);
  }

  publish(type: string, count = 1, application?: string): Promise<{ id: string }[]> {
    const events = Array.from({ length: count }, (_, n) => ({ type, data: { n } }));
    return this.api("POST", "/events/batch", { events }, application);
  }
}
