import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { createInterface } from "node:readline";

/** A mail server that takes whatever it is sent. */
export class Mailbox {
  url = "";
  subjects: string[] = [];
  private server = createServer((socket) => {
    let isInMail = false;
    socket.write("220 ready\r\n");
    const lines = createInterface(socket);
    // Hookpost is killed at the end of a test, which may reset the connection.
    lines.on("error", () => socket.destroy());
    lines.on("line", (line) => {
      if (isInMail && line !== ".") {
        if (line.startsWith("Subject: ")) this.subjects.push(line);
        return;
      }
      isInMail = line === "DATA";
      socket.write(isInMail ? "354 go on\r\n" : "250 ok\r\n");
    });
  });

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `smtp://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.close();
  }
}
