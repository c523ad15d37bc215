import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { createServer as createTlsServer } from "node:tls";

import type { Identity } from "../certificates.ts";

/** A relay in front of a loopback server. With an identity, it takes TLS. */
export class Link {
  port = 0;
  connections = 0;
  private isSilent = false;
  private pairs: Socket[][] = [];

  static async to(port: number, identity?: Identity): Promise<Link> {
    const link = new Link();
    const relay = (client: Socket) => {
      const server = connect(port, "127.0.0.1");
      for (const socket of [client, server]) socket.unref().on("error", () => [client, server].forEach((end) => end.destroy()));
      link.connections++;
      link.pairs.push([client, server]);
      if (!link.isSilent) client.pipe(server).pipe(client);
    };
    const listener = identity ? createTlsServer(identity, relay) : createServer(relay);
    await once(listener.unref().listen(0, "127.0.0.1"), "listening");
    link.port = (listener.address() as AddressInfo).port;
    return link;
  }

  /** Connections stay open, and pass nothing on. They stay dead when it is restored. */
  silence(): void {
    this.isSilent = true;
    for (const socket of this.pairs.flat()) socket.unpipe();
  }

  restore(): void {
    this.isSilent = false;
  }
}
