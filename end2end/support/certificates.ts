import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Identity {
  cert: string;
  key: string;
}

/** Self-signed and for loopback, as a plain `openssl req -x509` makes it. */
export function selfSigned(name: string, days: number): Identity {
  return made(name, days, []);
}

function made(name: string, days: number, options: string[]): Identity {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -addext subjectAltName=IP:127.0.0.1,DNS:localhost";
  const pem = execFileSync("openssl", [...request.split(" "), "-subj", `/CN=${name}`, "-days", String(days), ...options], { stdio: "pipe" }).toString();
  const start = pem.indexOf("-----BEGIN CERTIFICATE-----");
  return { key: pem.slice(0, start), cert: pem.slice(start) };
}

/** A certificate for loopback, and the private authority that has issued it. */
export function issued(): Identity & { authority: string } {
  const folder = mkdtempSync(join(tmpdir(), "hookpost-"));
  const authority = selfSigned("authority", 2);
  writeFileSync(join(folder, "ca.pem"), authority.cert + authority.key);
  const identity = made("server", 1, ["-CA", join(folder, "ca.pem"), "-addext", "basicConstraints=CA:FALSE"]);
  rmSync(folder, { recursive: true });
  return { ...identity, authority: authority.cert };
}
