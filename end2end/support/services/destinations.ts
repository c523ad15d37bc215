import { readFileSync } from "node:fs";
import { join } from "node:path";

import type { Hookpost } from "../hookpost.ts";
import { expect } from "../test.ts";

export type Destination = Record<string, string | undefined>;

export interface Delivery {
  id: string;
  event_id: string;
  status: string;
  attempts: number;
  error: string | null;
}

/** What the docs show for this type. */
export function documented(type: string): Destination {
  const page = readFileSync(join(import.meta.dirname, "../../../docs/destinations.md"), "utf8");
  const examples = [...page.matchAll(/```json\n(.*?)```/gs)].map(([, json]) => JSON.parse(json ?? "").destination);
  return examples.find((example) => example.type === type);
}

/** An endpoint with a destination. It gets only what is published through it. */
export class Target {
  private constructor(private hookpost: Hookpost, public id: string, public secret: string) {}

  static async add(hookpost: Hookpost, destination: Destination, fields = {}): Promise<Target> {
    const { webhook, secret } = await hookpost.addEndpoint({ destination, ...fields });
    const target = new Target(hookpost, webhook.id, secret);
    await target.change({ channels: [webhook.id] });
    return target;
  }

  async change(fields: object): Promise<void> {
    await this.hookpost.api("PATCH", `/webhooks/${this.id}`, fields);
  }

  read(): Promise<{ consecutive_failures: number; destination: Destination }> {
    return this.hookpost.api("GET", `/webhooks/${this.id}`);
  }

  publish(events: object[]): Promise<{ id: string; subject: string; created_at: string }[]> {
    const whole = events.map((event) => ({ type: "order.paid", data: {}, channels: [this.id], ...event }));
    return this.hookpost.api("POST", "/events/batch", { events: whole });
  }

  /** Publishes an event, and gives its delivery after the first attempt, with that attempt's detail. */
  async send(event = {}): Promise<Delivery & { detail: string }> {
    const [published] = await this.publish([event]);
    const read = async () => (await this.hookpost.api<Delivery[]>("GET", `/deliveries?q=${published?.id}`))[0] as Delivery;
    await expect.poll(async () => (await read()).attempts).toBeGreaterThan(0);
    const delivery = await read();
    const attempts = await this.hookpost.api<{ error_detail: string }[]>("GET", `/deliveries/${delivery.id}/attempts`);
    return { ...delivery, detail: attempts.at(-1)?.error_detail ?? "" };
  }

  async expectRefusal(words: RegExp): Promise<Delivery> {
    const delivery = await this.send();
    expect(delivery).toMatchObject({ status: "pending", error: "rejected", detail: expect.stringMatching(words) });
    return delivery;
  }

  async expectAbandoned(bytes: number): Promise<void> {
    const delivery = await this.send({ data: { filler: "x".repeat(bytes) } });
    expect(delivery).toMatchObject({ status: "abandoned", error: "rejected", detail: expect.stringMatching(/can never take/) });
    expect(await this.read()).toMatchObject({ consecutive_failures: 0 });
  }

  async expectHold(words: RegExp): Promise<void> {
    const held = () => this.hookpost.stored("SELECT count(*) FROM lanes WHERE holds > 0");
    const before = held();
    await this.expectRefusal(words);
    expect(held()).toBe(before + 1);
  }

  async replay({ id }: Delivery): Promise<void> {
    const read = () => this.hookpost.api<Delivery>("GET", `/deliveries/${id}`);
    const { attempts } = await read();
    await this.hookpost.api("POST", `/deliveries/${id}/replay`, { force: true });
    await expect.poll(read).toMatchObject({ status: "delivered", attempts: attempts + 1 });
  }

  async isOwedNothing(): Promise<boolean> {
    return (await this.hookpost.api<Delivery[]>("GET", `/deliveries?webhook_id=${this.id}&status=pending,abandoned,missed&limit=1`)).length === 0;
  }
}
