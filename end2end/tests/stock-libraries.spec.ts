import type { Made } from "../support/hookpost.ts";
import { stockLibrariesAccept } from "../support/receiver.ts";
import { expect, test } from "../support/test.ts";

test("the unmodified libraries verify 1,000 generated secrets", async ({ hookpost, receiver }) => {
  const made: Made[] = [];
  for (let number = 0; number < 1000; number++) made.push(await hookpost.addEndpoint({ url: `${receiver.url}/${number}` }));
  await hookpost.publish("order.paid");
  await expect.poll(() => receiver.requests.length).toBe(1000);

  const refused = receiver.requests.filter(({ path, body, headers }) => !stockLibrariesAccept(made[Number(path.slice(1))]?.secret ?? "", Buffer.from(body), headers));
  expect(refused).toEqual([]);
});

test("they verify a payload that a parser would rewrite, also on a retry and a replay", async ({ hookpost, receiver }) => {
  const data = String.raw`{"z": 1.10, "a":123456789012345678901234567890 ,"e":1E+2, "s":"\u00e9\/é 🧪"}`;
  await hookpost.api("PATCH", "/policy", { retry_waits: [0] });
  const { secret } = await hookpost.addEndpoint({ url: receiver.url });
  receiver.status = 500;
  hookpost.command(["send", "order.paid", data]);
  await expect.poll(() => hookpost.api("GET", "/deliveries?status=abandoned")).toHaveLength(1);
  receiver.status = 200;
  const [delivery] = await hookpost.api<{ id: string }[]>("GET", "/deliveries");
  await hookpost.api("POST", `/deliveries/${delivery?.id}/replay`);
  await expect.poll(() => receiver.requests.length).toBe(3);

  for (const { body, headers } of receiver.requests) {
    expect(body.endsWith(`"data":${data}}`) && stockLibrariesAccept(secret, Buffer.from(body), headers), body).toBe(true);
  }
});
