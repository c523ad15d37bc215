import { startGroup } from "../end2end/support/daemon.ts";
import { freePort } from "../end2end/support/ports.ts";
import { Aws } from "../end2end/support/services/aws.ts";
import { Target } from "../end2end/support/services/destinations.ts";
import { expect, test } from "../end2end/support/test.ts";

test("MinIO stores an event under a prefix of any characters, and refuses with its own codes", async ({ hookpost }) => {
  const minio = new Aws(await freePort());
  minio.keys = { access_key_id: "drill", secret_access_key: "a drill's secret" };
  const settings = { MINIO_ROOT_USER: "drill", MINIO_ROOT_PASSWORD: minio.keys.secret_access_key, MINIO_BROWSER: "off", MINIO_UPDATE: "off", HOME: test.info().outputPath() };
  const stop = await startGroup("minio", ["server", "--address", `127.0.0.1:${minio.port}`, test.info().outputPath("data")], minio.port, settings);
  await expect.poll(async () => (await fetch(`${minio.url}/minio/health/cluster`)).status).toBe(200);
  const destination = { type: "s3", bucket: "orders", prefix: "für uns+ (a=b)/", region: "eu-west-1", endpoint_url: minio.url, ...minio.keys };

  await (await Target.add(hookpost, { ...destination, secret_access_key: "wrong" })).expectRefusal(/SignatureDoesNotMatch/);
  const target = await Target.add(hookpost, destination);
  const delivery = await target.expectRefusal(/NoSuchBucket/);
  await minio.call("s3", "create_bucket", { Bucket: "orders" });
  await target.replay(delivery);
  const [{ Key }] = (await minio.call("s3", "list_objects_v2", { Bucket: "orders", Prefix: destination.prefix })).Contents;
  expect(JSON.parse((await minio.call("s3", "get_object", { Bucket: "orders", Key })).Body).id).toBe(delivery.event_id);
  await stop();
});
