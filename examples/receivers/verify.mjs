import { createHmac, timingSafeEqual } from "node:crypto";

/**
 * @param {string} secret
 * @param {import("node:http").IncomingHttpHeaders} headers
 * @param {Buffer} body The raw bytes, before any JSON parser.
 * @returns {boolean}
 */
export function verify(secret, headers, body) {
  const parts = String(headers["hookpost-signature"]).split(",");
  const time = parts.find((part) => part.startsWith("t="))?.slice(2);
  if (!(Math.abs(Date.now() / 1000 - Number(time)) <= 300)) return false;

  const mac = createHmac("sha256", secret).update(`${time}.`).update(body);
  const expected = Buffer.from(`v1=${mac.digest("hex")}`);
  // During a rotation there are two signatures. Either will do.
  return parts
    .map((part) => Buffer.from(part))
    .some((part) => part.length === expected.length && timingSafeEqual(part, expected));
}
