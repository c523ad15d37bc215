// A shop whose customers manage their webhooks on its own page. It has no sign-in: ?customer= stands in for one.
import { createServer } from "node:http";
import pg from "pg";

const { HOOKPOST_URL = "", HOOKPOST_API_KEY, SHOP_DATABASE_URL, SHOP_PORT } = process.env;
const SHOP_URL = `http://localhost:${SHOP_PORT}`;
const CUSTOMERS = new Map([["acme", "Acme"], ["globex", "Globex"]]);
const database = new pg.Pool({ connectionString: SHOP_DATABASE_URL });

/** @type {(method: string, path: string, body: object) => Promise<{ url: string }>} */
async function hookpost(method, path, body) {
  const headers = { authorization: `Bearer ${HOOKPOST_API_KEY}` };
  const response = await fetch(`${HOOKPOST_URL}/v1/api${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer.data;
}

/** @type {(customer: string) => Promise<string>} */
async function portalLink(customer) {
  await hookpost("PUT", `/applications/${customer}`, { name: CUSTOMERS.get(customer), metadata: { plan: "free" } });
  const options = { embed: true, theme: "light", actor: `dev@${customer}.example`, return_url: `${SHOP_URL}/?customer=${customer}` };
  return (await hookpost("POST", `/applications/${customer}/portal-links`, options)).url;
}

/**
 * The order and its event are committed together, or neither is.
 * @type {(customer: string) => Promise<number>}
 */
async function placeOrder(customer) {
  const client = await database.connect();
  try {
    await client.query("BEGIN");
    const { rows } = await client.query("INSERT INTO orders (customer, cents) VALUES ($1, 4990) RETURNING id, cents", [customer]);
    const [order] = rows;
    await client.query(
      "INSERT INTO hookpost_outbox (application, type, subject, data) VALUES ($1, 'order.paid', $2, $3)",
      [customer, `order-${order.id}`, JSON.stringify(order)],
    );
    await client.query("COMMIT");
    return order.id;
  } catch (error) {
    await client.query("ROLLBACK");
    throw error;
  } finally {
    client.release();
  }
}

/** @type {(customer: string, portalUrl: string) => string} */
const page = (customer, portalUrl) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>Shopwright</title>
<style>
  body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; font-family: system-ui, sans-serif }
  iframe { width: 100%; height: 42rem; border: 0; outline: 1px solid #e2e5ea; border-radius: 0.5rem }
</style>
<h1>Shopwright, for ${CUSTOMERS.get(customer)}</h1>
<p><button>Place an order</button> <output></output></p>
<p>An endpoint to try: <code>${SHOP_URL}/hooks</code></p>
<iframe title="Webhooks" src="${portalUrl}" allow="clipboard-write"></iframe>
<script>
  const frame = document.querySelector("iframe");
  addEventListener("message", ({ source, data }) => {
    if (source === frame.contentWindow && data.type === "webhooks:height") frame.style.height = data.height + "px";
  });
  document.querySelector("button").onclick = async () => {
    const response = await fetch("/orders" + location.search, { method: "POST" });
    document.querySelector("output").textContent = await response.text();
  };
</script>`;

/** @type {(method: string | undefined, url: URL) => Promise<string | undefined>} */
async function answer(method, url) {
  const customer = url.searchParams.get("customer") ?? "acme";
  if (!CUSTOMERS.has(customer)) return undefined;
  if (url.pathname === "/") return page(customer, await portalLink(customer));
  if (method === "POST" && url.pathname === "/orders") return `Order ${await placeOrder(customer)} is placed.`;
  if (method === "POST" && url.pathname === "/hooks") return "Thanks.";
  return undefined;
}

createServer(async (request, response) => {
  try {
    const text = await answer(request.method, new URL(request.url ?? "/", SHOP_URL));
    response.writeHead(text ? 200 : 404, { "content-type": "text/html; charset=utf-8" }).end(text);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end("Something went wrong.");
  }
}).listen(Number(SHOP_PORT), "127.0.0.1", () => console.log(`The shop is at ${SHOP_URL}`));
