import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";

import { expect, test } from "@playwright/test";

/** Starts a program on a configuration file, and waits until it listens. */
export async function startDaemon(program: string, args: string[], configuration: string, port: number): Promise<ChildProcess> {
  const file = test.info().outputPath(program);
  writeFileSync(file, configuration);
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const daemon = spawn(program, [...args, "-c", file], { env, stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => daemon.kill());
  const isListening = (): Promise<boolean> => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(() => true, () => false).finally(() => socket.destroy());
  };
  await expect.poll(isListening).toBe(true);
  return daemon;
}
