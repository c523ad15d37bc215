import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type Server } from "node:http";
import { buffer } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

import { freePort } from "./ports.ts";

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  status: number;
}

/** Verifies with the unmodified Stripe and Standard Webhooks libraries, once it has been given a secret. */
export class Receiver {
  url = "";
  secret?: string;
  status = 200;
  responseBody = "ok";
  responseHeaders: Record<string, string> = {};
  requests: Received[] = [];
  private gate?: Promise<void>;
  private server: Server = createServer(async (request, response) => {
    const body = await buffer(request);
    const path = request.url ?? "";
    const status = path.startsWith("/missing") ? 404 : this.verifies(body, request.headers) ? this.status : 400;
    this.requests.push({ path, headers: request.headers, body: body.toString(), status });
    await this.gate;
    response.writeHead(status, this.responseHeaders).end(this.responseBody);
  });

  /** After a `stop`, it comes back on the same port. */
  async start(): Promise<void> {
    const port = this.url ? Number(new URL(this.url).port) : await freePort();
    await once(this.server.listen(port, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${port}`;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** Keeps its answers back until the function that this gives is called. */
  hold(): () => void {
    let release = () => {};
    this.gate = new Promise((resolve) => (release = resolve));
    return release;
  }

  get accepted(): Received[] {
    return this.requests.filter((request) => request.status === 200);
  }

  private verifies(body: Buffer, headers: IncomingHttpHeaders): boolean {
    return !this.secret || stockLibrariesAccept(this.secret, body, headers);
  }
}

export function stockLibrariesAccept(secret: string, body: Buffer, headers: IncomingHttpHeaders): boolean {
  try {
    Stripe.webhooks.constructEvent(body, headers["hookpost-signature"] ?? "", secret);
    new Webhook(secret).verify(body, headers as Record<string, string>);
    return true;
  } catch {
    return false;
  }
}
