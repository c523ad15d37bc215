// An ordinary Stripe handler. It knows nothing of Hookpost, and prints the id of each event that it verifies.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import Stripe from "stripe";

const secret = process.env.STRIPE_WEBHOOK_SECRET ?? "";

const server = createServer(async (request, response) => {
  try {
    const event = Stripe.webhooks.constructEvent(await buffer(request), request.headers["stripe-signature"] ?? "", secret);
    console.log(event.id);
    response.writeHead(200).end();
  } catch {
    response.writeHead(400).end();
  }
});
server.listen(Number(process.env.PORT), "127.0.0.1", () => process.send?.("listening"));
