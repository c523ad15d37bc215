import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

import { startGroup } from "../daemon.ts";
import { freePort } from "../ports.ts";
import { PYTHON, PYTHON_TOOLS } from "../python.ts";

export const EVERYTHING = JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "*", Resource: "*" }] });

/** A look-alike of AWS, and an administrator's keys. */
export class Aws {
  keys = { access_key_id: "none", secret_access_key: "none" };
  stop = async () => {};
  url: string;

  constructor(public port: number) {
    this.url = `http://127.0.0.1:${port}`;
  }

  /** After the three calls that make the administrator, it checks signatures and policies. */
  static async startMoto(): Promise<Aws> {
    const aws = new Aws(await freePort());
    const settings = { INITIAL_NO_AUTH_ACTION_COUNT: "3", AWS_EC2_METADATA_DISABLED: "true" };
    aws.stop = await startGroup(join(PYTHON_TOOLS, "bin/moto_server"), ["--host", "127.0.0.1", "--port", aws.port], aws.port, settings);
    aws.keys = await aws.addUser("admin", EVERYTHING);
    return aws;
  }

  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Each method of boto3 has an answer of its own.
  async call(service: string, method: string, parameters: object): Promise<any> {
    const args = [this.url, this.keys.access_key_id, this.keys.secret_access_key, service, method, JSON.stringify(parameters)];
    return JSON.parse((await promisify(execFile)(PYTHON, [join(import.meta.dirname, "aws.py"), ...args], { env: {} })).stdout);
  }

  async addUser(UserName: string, PolicyDocument: string): Promise<typeof this.keys> {
    await this.call("iam", "create_user", { UserName });
    await this.call("iam", "put_user_policy", { UserName, PolicyName: "all", PolicyDocument });
    const { AccessKey } = await this.call("iam", "create_access_key", { UserName });
    return { access_key_id: AccessKey.AccessKeyId, secret_access_key: AccessKey.SecretAccessKey };
  }

  async addQueue(QueueName: string): Promise<string> {
    return (await this.call("sqs", "create_queue", { QueueName, Attributes: QueueName.endsWith(".fifo") ? { FifoQueue: "true" } : {} })).QueueUrl;
  }

  async messages(QueueUrl: string): Promise<{ Body: string; MessageAttributes: Record<string, { StringValue: string }> }[]> {
    return (await this.call("sqs", "receive_message", { QueueUrl, MaxNumberOfMessages: 10, MessageAttributeNames: ["All"] })).Messages ?? [];
  }
}

/** For the answers that moto never gives. It gives its URL. */
export async function standIn(answer: (body: string) => Promise<[number, string]> | [number, string], headers = {}): Promise<string> {
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(await text(request));
    response.writeHead(status, headers).end(body);
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
