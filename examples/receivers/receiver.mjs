// WEBHOOK_SECRET=whsec_… node receiver.mjs
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { verify } from "./verify.mjs";

const secret = process.env.WEBHOOK_SECRET;
if (!secret) throw new Error("Set WEBHOOK_SECRET to the endpoint's secret.");
mkdirSync("inbox", { recursive: true });

/**
 * Keeps each event once, for a worker to take from there. In your product this is a table with a unique id.
 * @param {Buffer} body
 * @returns {void}
 */
function store(body) {
  // The id in the body is signed; the one in the header is not.
  const { id } = JSON.parse(body.toString());
  if (!id) throw new Error("This receiver needs the envelope, which holds the id.");
  if (existsSync(`inbox/${id}.json`)) return;
  writeFileSync("inbox/partial", body, { flush: true });
  renameSync("inbox/partial", `inbox/${id}.json`);
  console.log(`stored ${id}`);
}

const server = createServer(async (request, response) => {
  try {
    const body = await buffer(request);
    if (verify(secret, request.headers, body)) store(body);
    else response.statusCode = 400;
  } catch (error) {
    console.error(error);
    response.statusCode = 500;
  }
  response.end();
});
server.listen(Number(process.env.PORT ?? 4000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}`);
});
