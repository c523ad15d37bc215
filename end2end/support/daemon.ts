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
  await listening(port);
  return daemon;
}

export async function listening(port: number): Promise<void> {
  const isListening = (): Promise<boolean> => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(() => true, () => false).finally(() => socket.destroy());
  };
  await expect.poll(isListening, { timeout: 120_000, intervals: [200] }).toBe(true);
}

/** Starts a program with its children, and gives a function that kills them all. */
export async function startGroup(program: string, args: (string | number)[], port: number, variables = {}): Promise<() => Promise<void>> {
  const leader = spawn(program, args.map(String), { env: { PATH: process.env.PATH, ...variables }, stdio: "ignore", detached: true });
  const ended = once(leader, "exit");
  const kill = () => leader.exitCode === null && leader.signalCode === null && process.kill(-Number(leader.pid), "SIGKILL");
  process.once("exit", kill);
  await listening(port);
  return async () => {
    process.off("exit", kill);
    kill();
    await ended;
  };
}
