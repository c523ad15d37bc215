import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { jetstreamManager } from "@nats-io/jetstream";
import { connect as connectNats, type NatsConnection } from "@nats-io/transport-node";
import { type Channel, connect as connectAmqp } from "amqplib";

import { startGroup } from "../daemon.ts";
import { freePort } from "../ports.ts";
import type { Destination } from "./destinations.ts";

const SCRIPT = join(import.meta.dirname, "../../../scripts/broker");
export const LARGEST_MESSAGE = 300_000;

export interface Kept {
  body: string;
  headers: Record<string, string>;
}

/** A real broker. A box is a durable queue behind an exchange, or a stream. */
export abstract class Broker {
  abstract type: string;
  abstract schemes: { plain: string; secure: string };
  abstract settings: string;
  kill = async () => {};
  port = 0;
  protected folder = mkdtempSync(join(tmpdir(), "hookpost-"));
  protected ports: number[] = [];

  /** After a kill, it comes back with what it had. */
  async start(): Promise<this> {
    while (this.ports.length < 3) this.ports.push(await freePort());
    this.port = Number(this.ports[0]);
    writeFileSync(join(this.folder, "settings"), this.settings);
    this.kill = await startGroup(SCRIPT, [this.type, this.folder, ...this.ports], this.port);
    return this;
  }

  async remove(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  url(port = this.port): string {
    return `${this.schemes.plain}://127.0.0.1:${port}`;
  }

  abstract destination(box: string): Destination;
  /** Past `most` messages, it refuses more. */
  abstract addBox(box: string, most?: number): Promise<void>;
  abstract kept(box: string): Promise<Kept[]>;
}

export class RabbitMq extends Broker {
  type = "rabbitmq";
  schemes = { plain: "amqp", secure: "amqps" };
  settings = `max_message_size = ${LARGEST_MESSAGE}\n`;

  destination(exchange: string): Destination {
    return { type: this.type, url: this.url(), username: "guest", password: "guest", exchange };
  }

  /** Runs a line of the shell in which `rabbitmqctl` means this broker. */
  control(line: string): void {
    execFileSync("bash", ["-c", `rabbitmqctl() { "$0" rabbitmqctl ${this.folder} ${this.ports.join(" ")} "$@"; }; ${line}`, SCRIPT], { stdio: "pipe" });
  }

  addBox(box: string, most?: number): Promise<void> {
    return this.using(async (channel) => {
      await channel.assertExchange(box, "topic");
      await channel.assertQueue(box, { arguments: most ? { "x-max-length": most, "x-overflow": "reject-publish" } : {} });
      await channel.bindQueue(box, box, "order.*");
      await channel.bindQueue(box, box, "webhook.test");
    });
  }

  kept(box: string): Promise<Kept[]> {
    return this.using(async (channel) => {
      const kept: Kept[] = [];
      for (let message; (message = await channel.get(box)); ) kept.push({ body: message.content.toString(), headers: message.properties.headers ?? {} });
      return kept;
    });
  }

  private async using<T>(work: (channel: Channel) => Promise<T>): Promise<T> {
    const connection = await connectAmqp(this.url(), { noDelay: true });
    return work(await connection.createChannel()).finally(() => connection.close());
  }
}

export class Nats extends Broker {
  type = "nats";
  schemes = { plain: "nats", secure: "tls" };
  settings = `max_payload: ${LARGEST_MESSAGE}\nauthorization { user: guest, password: guest }\n`;

  destination(subject: string): Destination {
    return { type: this.type, url: this.url(), username: "guest", password: "guest", subject };
  }

  async addBox(box: string, most = -1): Promise<void> {
    await this.using(async (connection) => (await jetstreamManager(connection)).streams.add({ name: box, subjects: [box], max_msgs: most, discard: "new" }));
  }

  kept(box: string): Promise<Kept[]> {
    return this.using(async (connection) => {
      const { streams } = await jetstreamManager(connection);
      const numbers = Array.from({ length: (await streams.info(box)).state.messages }, (_, index) => index + 1);
      const messages = await Promise.all(numbers.map((seq) => streams.getMessage(box, { seq })));
      return messages.filter((message) => message !== null).map((message) => ({
        body: message.string(),
        headers: Object.fromEntries(message.header.keys().map((name) => [name, message.header.get(name)])),
      }));
    });
  }

  /** Where the server demands TLS, `authority` must have issued its certificate. */
  authority?: string;

  private async using<T>(work: (connection: NatsConnection) => Promise<T>): Promise<T> {
    const connection = await connectNats({ servers: this.url(), user: "guest", pass: "guest", ignoreClusterUpdates: true, tls: this.authority ? { ca: this.authority } : undefined });
    return work(connection).finally(() => connection.close());
  }
}
