// Makes the queue or the stream `load`, fills it through the broker's usual library, and prints the messages a second.
// It waits for the same acknowledgements as Hookpost: node plain-client.mjs rabbitmq|nats URL COUNT
import { randomBytes } from "node:crypto";

import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect as connectNats, headers as natsHeaders } from "@nats-io/transport-node";
import { connect as connectAmqp } from "amqplib";

const AT_ONCE = 256;
const [kind, url = "", count] = process.argv.slice(2);
const body = Buffer.from(randomBytes(550).toString("hex"));
const headers = { "hookpost-event-id": "e".repeat(17), "hookpost-event": "load", "hookpost-delivery": "d".repeat(17), "hookpost-signature": "s".repeat(80) };

/** @returns {Promise<(number: number) => Promise<unknown>>} */
async function toRabbitMq() {
  const channel = await (await connectAmqp(url, { noDelay: true })).createConfirmChannel();
  await channel.assertQueue("load");
  const options = { persistent: true, mandatory: true, headers };
  return () => new Promise((resolve, reject) => channel.sendToQueue("load", body, options, (error) => (error ? reject(error) : resolve(null))));
}

/** @returns {Promise<(number: number) => Promise<unknown>>} */
async function toNats() {
  const connection = await connectNats({ servers: url, ignoreClusterUpdates: true });
  await (await jetstreamManager(connection)).streams.add({ name: "load", subjects: ["load"] });
  const stream = jetstream(connection);
  return (number) => {
    const own = natsHeaders();
    for (const [name, value] of Object.entries(headers)) own.set(name, value);
    return stream.publish("load", body, { msgID: String(number), headers: own });
  };
}

const publish = await (kind === "nats" ? toNats() : toRabbitMq());
const started = performance.now();
let next = 0;
await Promise.all(Array.from({ length: AT_ONCE }, async () => {
  while (next < Number(count)) await publish(next++);
}));
console.log(Number(count) / ((performance.now() - started) / 1000));
process.exit();
