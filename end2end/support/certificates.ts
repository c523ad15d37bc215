import { execFileSync } from "node:child_process";

export interface Identity {
  cert: string;
  key: string;
}

/** Self-signed and for loopback, as a plain `openssl req -x509` makes it. */
export function selfSigned(name: string, days: number): Identity {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -addext subjectAltName=IP:127.0.0.1";
  const pem = execFileSync("openssl", [...request.split(" "), "-subj", `/CN=${name}`, "-days", String(days)], { stdio: "pipe" }).toString();
  const start = pem.indexOf("-----BEGIN CERTIFICATE-----");
  return { key: pem.slice(0, start), cert: pem.slice(start) };
}
