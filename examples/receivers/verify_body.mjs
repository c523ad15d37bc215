import { createHmac, timingSafeEqual } from "node:crypto";

/**
 * For `signature: "body"`. During a rotation, accept what passes with either secret.
 * @param {string} secret
 * @param {import("node:http").IncomingHttpHeaders} headers
 * @param {Buffer} body The raw bytes, before any JSON parser.
 * @returns {boolean}
 */
export function verify(secret, headers, body) {
  const given = Buffer.from(String(headers["hookpost-signature"]));
  const expected = Buffer.from(createHmac("sha256", secret).update(body).digest("hex"));
  return given.length === expected.length && timingSafeEqual(given, expected);
}
