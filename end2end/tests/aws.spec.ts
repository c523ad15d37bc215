import { writeFileSync } from "node:fs";

import Stripe from "stripe";

import { issued } from "../support/certificates.ts";
import { Hookpost } from "../support/hookpost.ts";
import { Aws, EVERYTHING, standIn } from "../support/services/aws.ts";
import { type Destination, documented, Target } from "../support/services/destinations.ts";
import { Link } from "../support/services/link.ts";
import { button, enterPortal, expect, expectAccessible, field, link, saveSecret, test } from "../support/test.ts";

const ACCOUNT = "123456789012";
const identity = issued();
let aws: Aws;

test.describe.configure({ mode: "default" });
test.beforeAll(async () => {
  aws = await Aws.startMoto();
  await aws.addQueue("orders");
  await aws.call("sns", "create_topic", { Name: "orders" });
  await aws.call("events", "create_event_bus", { Name: "orders" });
  await aws.call("s3", "create_bucket", { Bucket: "orders", CreateBucketConfiguration: { LocationConstraint: "eu-west-1" } });
});
test.afterAll(() => aws.stop());

/** The example of the docs, at the look-alike. */
function destination(type: string, name = "orders"): Destination {
  const example = JSON.parse(JSON.stringify(documented(type)).replaceAll("orders", name).replace("https://sqs.eu-west-1.amazonaws.com", aws.url));
  return { ...example, role_arn: undefined, endpoint_url: aws.url, ...aws.keys };
}

test("a queue gets a signed message", async ({ hookpost }) => {
  const url = await aws.addQueue("signed");
  const target = await Target.add(hookpost, destination("sqs", "signed"));
  const { event_id } = await target.send({ data: { name: "Zoë & <Co>" } });
  const [{ Body, MessageAttributes } = { Body: "", MessageAttributes: {} }] = await aws.messages(url);
  expect(Stripe.webhooks.constructEvent(Body, MessageAttributes["hookpost-signature"]?.StringValue ?? "", target.secret).id).toBe(event_id);
  expect(JSON.stringify(await target.read()) + hookpost.log).not.toContain(aws.keys.secret_access_key);
});

test("a FIFO queue keeps a subject's order, and does not drop a replay", async ({ hookpost }) => {
  const url = await aws.addQueue("lines.fifo");
  const target = await Target.add(hookpost, destination("sqs", "lines.fifo"), { ordered: true });
  const subject = "Bestellung für Zoë";
  const ids = (await target.publish(Array(5).fill({ subject }))).map(({ id }) => id);
  const last = await target.send({ subject });
  await target.replay(last);
  expect((await aws.messages(url)).map(({ Body }) => JSON.parse(Body).id)).toEqual([...ids, last.event_id, last.event_id]);
});

test("a topic and a bus pass an event on", async ({ hookpost }) => {
  const [url, Arn] = [await aws.addQueue("behind"), `arn:aws:sqs:eu-west-1:${ACCOUNT}:behind`];
  await aws.call("sns", "subscribe", { TopicArn: documented("sns").topic_arn, Protocol: "sqs", Endpoint: Arn });
  await aws.call("events", "put_rule", { EventBusName: "orders", Name: "all", EventPattern: '{"source": ["com.example.shop"], "detail-type": ["order.paid"]}' });
  await aws.call("events", "put_targets", { EventBusName: "orders", Rule: "all", Targets: [{ Id: "queue", Arn }] });
  const ids = [];
  for (const type of ["sns", "eventbridge"]) ids.push((await (await Target.add(hookpost, destination(type))).send({ data: { name: "a+b ë" } })).event_id);
  const [ofTopic, ofBus] = (await aws.messages(url)).map(({ Body }) => JSON.parse(Body));
  expect([JSON.parse(ofTopic.Message), ofBus.detail]).toMatchObject(ids.map((id) => ({ id, data: { name: "a+b ë" } })));
  expect(ofTopic.MessageAttributes["hookpost-event"].Value).toBe("order.paid");
});

test("a bucket gets one object for an event, under its day", async ({ hookpost }) => {
  const target = await Target.add(hookpost, destination("s3"));
  const delivery = await target.send();
  await target.replay(delivery);
  const { Contents } = await aws.call("s3", "list_objects_v2", { Bucket: "orders" });
  expect(Contents).toMatchObject([{ Key: expect.stringMatching(`^webhooks/\\d{4}-\\d\\d-\\d\\d/${delivery.event_id}\\.json$`) }]);
  const { Body, Metadata } = await aws.call("s3", "get_object", { Bucket: "orders", Key: Contents[0].Key });
  expect(Stripe.webhooks.constructEvent(Body, Metadata["hookpost-signature"], target.secret).id).toBe(delivery.event_id);
});

for (const type of ["sqs", "sns", "eventbridge", "s3"]) {
  test(`${type}: each refusal has its code and its consequence`, async ({ hookpost }) => {
    const at = (fields: Destination, name?: string) => Target.add(hookpost, { ...destination(type, name), ...fields });
    await (await at({ secret_access_key: "wrong" })).expectRefusal(/SignatureDoesNotMatch.*Check the access key/);
    await (await at({}, "missing")).expectRefusal(/(NonExistent|NotExist|NotFound|NoSuch).*Create it/);
    await (await at({ endpoint_url: await standIn(() => [400, "<Error><Code>Throttling</Code></Error>"]) })).expectHold(/Throttling/);
    await (await at({ endpoint_url: await standIn(() => [200, "ok"]) })).expectRefusal(/no id for the message/);
    if (type !== "s3") await (await at({})).expectAbandoned((1 << 20) - 80);
  });

  test(`${type}: TLS needs its private authority, and a silent link times out`, async ({ hookpost }) => {
    const relay = await Link.to(aws.port, identity);
    const target = await Target.add(hookpost, { ...destination(type), endpoint_url: `https://127.0.0.1:${relay.port}` });
    expect((await target.send()).error).toBe("tls");
    await target.change({ trusted_certificate: identity.authority });
    expect((await target.send()).status).toBe("delivered");
    await hookpost.api("PATCH", "/policy", { timeout_seconds: 2 });
    relay.silence();
    expect(await target.send()).toMatchObject({ status: "pending", error: "timeout" });
  });
}

test("a bus's success with a failed entry is no delivery", async ({ hookpost }) => {
  const endpoint_url = await standIn(() => [200, '{"FailedEntryCount": 1, "Entries": [{"ErrorCode": "InternalFailure"}]}']);
  await (await Target.add(hookpost, { ...destination("eventbridge"), endpoint_url })).expectRefusal(/InternalFailure/);
});

test("a throttled destination waits as long as it is asked to", async ({ hookpost }) => {
  const endpoint_url = await standIn(() => [429, "{}"], { "retry-after": "600" });
  const target = await Target.add(hookpost, { ...destination("sqs"), endpoint_url });
  const before = Date.now();
  await target.expectHold(/429/);
  const { held_until } = await hookpost.api<{ held_until: string }>("GET", `/webhooks/${target.id}`);
  expect(Date.parse(held_until)).toBeGreaterThanOrEqual(before + 600_000);
});

test("an attempt shows attributes only where the service takes them", async ({ hookpost }) => {
  const shown = async (type: string) => {
    const endpoint_url = await standIn(() => [500, ""]);
    const { id } = await (await Target.add(hookpost, { ...destination(type), endpoint_url })).send();
    const [attempt] = await hookpost.api<{ request_headers: object }[]>("GET", `/deliveries/${id}/attempts`);
    return Object.keys(attempt?.request_headers ?? {});
  };
  expect(await shown("sqs")).toContain("hookpost-signature");
  expect(await shown("eventbridge")).toEqual([]);
});

test("a role is used only if it demands the application's external id", async () => {
  const [url, role_arn] = [await aws.addQueue("by-role"), `arn:aws:iam::${ACCOUNT}:role/webhooks`];
  await aws.call("iam", "create_role", { RoleName: "webhooks", AssumeRolePolicyDocument: EVERYTHING });
  await aws.call("iam", "put_role_policy", { RoleName: "webhooks", PolicyName: "all", PolicyDocument: EVERYTHING });
  const { Credentials } = await aws.call("sts", "assume_role", { RoleArn: role_arn, RoleSessionName: "test" });
  const granted = `<A>${Object.entries(Credentials).map(([name, value]) => `<${name}>${value}</${name}>`).join("")}</A>`;
  // moto grants a role whatever its trust policy says.
  let demanded: string | undefined;
  const strict = await standIn((body) => {
    const asked = new URLSearchParams(body);
    if (asked.get("WebIdentityToken") === "a token") return [200, granted.replace(Credentials.SessionToken, "the operator's")];
    return asked.get("ExternalId") === demanded ? [200, granted] : [403, "<E><Code>AccessDenied</Code></E>"];
  });
  const tokenFile = test.info().outputPath("token");
  writeFileSync(tokenFile, "a token\n");

  const withRole = async (settings: Record<string, string>, work: (target: Target) => Promise<unknown>) => {
    const hookpost = new Hookpost();
    await hookpost.start({ HOOKPOST_AWS_PRINCIPAL_ARN: `arn:aws:iam::${ACCOUNT}:user/admin`, ...settings });
    await work(await Target.add(hookpost, { ...documented("sqs"), queue_url: url })).finally(() => hookpost.kill());
  };
  const byKeys = { HOOKPOST_AWS_ACCESS_KEY_ID: aws.keys.access_key_id, HOOKPOST_AWS_SECRET_ACCESS_KEY: aws.keys.secret_access_key };
  await withRole({ ...byKeys, HOOKPOST_AWS_STS_URL: aws.url }, (target) => target.expectRefusal(/without its external id/));
  expect(await aws.messages(url)).toEqual([]);
  await withRole({ HOOKPOST_AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile, HOOKPOST_AWS_STS_URL: strict }, async (target) => {
    await target.expectRefusal(/AccessDenied.*trust policy/);
    demanded = (await target.read()).destination.external_id;
    // Any change makes it ask anew at once.
    await target.change({ description: "Mended" });
    expect(await target.send()).toMatchObject({ status: "delivered", detail: "" });
  });
});

test.describe("with two kinds on offer", () => {
  test.use({ settings: { HOOKPOST_DESTINATIONS: " SQS, s3" } });

  test("a customer copies a policy that suffices, and sends a test", async ({ hookpost, page }) => {
    const url = await aws.addQueue("portal");
    await expect(hookpost.addEndpoint({ destination: destination("sns") })).rejects.toThrow(/not on offer/);
    await enterPortal(page, hookpost);
    await link(page, "Add endpoint").click();
    await expect(field(page, "Send to").getByRole("option")).toHaveText(["A URL", "Amazon SQS", "Amazon S3"]);
    await field(page, "Send to").selectOption("Amazon SQS");
    await expect(field(page, "Role ARN")).toHaveCount(0);
    await field(page, "Queue URL").fill(url);
    await field(page, "Region").fill("eu-west-1");
    const rights = page.getByRole("group", { name: "rights" });
    await expect(rights).toContainText(`arn:aws:sqs:eu-west-1:${ACCOUNT}:portal`);
    await expectAccessible(page);
    const keys = await aws.addUser("customer", await rights.innerText());
    await field(page, "Access key id").fill(keys.access_key_id);
    await field(page, "Secret access key").fill(keys.secret_access_key);
    await button(page, "Add endpoint").click();
    await saveSecret(page);
    await button(page, "Send test").first().click();
    await expect(page.getByText("The service has it.")).toBeVisible();
    expect(await aws.messages(url)).toHaveLength(1);
    expect(await page.content()).not.toContain(keys.secret_access_key);
  });
});
