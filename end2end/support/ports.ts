import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

// Below the ports that the system hands out, and apart for each worker, so that nobody takes one while it is unused.
const RANGE = 1000;
const FIRST = 20_000 + RANGE * Number(process.env.TEST_PARALLEL_INDEX ?? 0);
let last = randomInt(RANGE);

/** A port for a server that is yet to start, or that stops and comes back. */
export async function freePort(): Promise<number> {
  for (let tried = 0; tried < RANGE; tried++) {
    const port = FIRST + (++last % RANGE);
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => false)) {
      await once(server.close(), "close");
      return port;
    }
  }
  throw new Error(`the ${RANGE} ports from ${FIRST} are all in use`);
}
