"""WEBHOOK_SECRET=whsec_… python3 receiver.py"""

import json
import os
import sqlite3
from http.server import BaseHTTPRequestHandler, HTTPServer

from verify import verify

SECRET = os.environ["WEBHOOK_SECRET"]
inbox = sqlite3.connect("inbox.db", isolation_level=None)
inbox.execute("CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, body BLOB)")


def store(body: bytes) -> None:
    """Keeps each event once, for a worker to take from there."""
    # The id in the body is signed; the one in the header is not.
    event_id = json.loads(body)["id"]
    if inbox.execute("INSERT OR IGNORE INTO events VALUES (?, ?)", (event_id, body)).rowcount:
        print(f"stored {event_id}", flush=True)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        is_genuine = verify(SECRET, self.headers, body)
        if is_genuine:
            store(body)
        self.send_response(200 if is_genuine else 400)
        self.end_headers()


server = HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "4000"))), Receiver)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
