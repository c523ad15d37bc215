"""Kills three processes on one PostgreSQL database at random, and holds what a receiver got against the API.

Run it with `scripts/with-postgres python3 drills/kills.py BINARY [KILLS]`.
"""

import base64
import http.client
import itertools
import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

BINARY = sys.argv[1]
KILLS = int(sys.argv[2]) if len(sys.argv) > 2 else 200
PATIENCE_SECONDS = 120
ADMIN_KEY = "hpk_" + "drill" * 8
SERVER_URL = os.environ["TEST_POSTGRES_URL"]
STORE_URL, SHOP_URL = (f"{SERVER_URL.rpartition('/')[0]}/{name}" for name in ("store", "shop"))

chance = random.Random(2026)
stopping = threading.Event()
# Each request, in the order of arrival: the endpoint's name, the event's id, and the answer.
requests: list[tuple[str, str, int]] = []


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        status = 500 if chance.random() < 0.005 else 200
        requests.append((self.path[1:], self.headers["webhook-id"], status))
        self.send_response_only(status)
        self.send_header("content-length", "0")
        self.end_headers()


class ReceiverServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


PORTS = [free_port() for _ in range(3)]


def psql(url: str, statements: str) -> str:
    command = ["psql", "--quiet", "--tuples-only", "--set", "ON_ERROR_STOP=1", url]
    return subprocess.run(command, input=statements, text=True, stdout=subprocess.PIPE, check=True).stdout.strip()


def serve(port: int) -> subprocess.Popen[bytes]:
    settings = {
        "DATABASE_URL": STORE_URL,
        "OUTBOX_URL": SHOP_URL,
        "MASTER_KEY": base64.b64encode(b"drill 32" * 4).decode(),
        "ADMIN_KEY": ADMIN_KEY,
        "LISTEN": f"127.0.0.1:{port}",
        "ALLOW_HTTP": "true",
        "ALLOW_NETWORKS": "127.0.0.1/32",
        "LOG": "error",
    }
    environment = {f"HOOKPOST_{name}": value for name, value in settings.items()}
    return subprocess.Popen([BINARY, "serve"], env=environment, stdout=subprocess.DEVNULL)


def call(method: str, path: str, body: object = None) -> Any:
    """Asks one process after another until one answers."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        connection = http.client.HTTPConnection("127.0.0.1", chance.choice(PORTS), timeout=30)
        try:
            headers = {"authorization": f"Bearer {ADMIN_KEY}"}
            connection.request(method, f"/v1/api{path}", None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read()
            if response.status != 503:
                assert response.status < 300, (method, path, text)
                return json.loads(text)
        except (OSError, http.client.HTTPException):
            pass
        finally:
            connection.close()
        time.sleep(0.05)
    raise TimeoutError(f"no process answered {method} {path}")


def rows(path: str) -> Iterator[Any]:
    cursor = ""
    while cursor is not None:
        page = call("GET", f"{path}?limit=250&cursor={cursor}")
        yield from page["data"]
        cursor = page["next_cursor"]


def repeat(pause_seconds: float, step: Callable[[int], None]) -> None:
    for turn in itertools.count():
        if stopping.wait(pause_seconds):
            return
        step(turn)


class Traffic:
    def __init__(self, endpoints: dict[str, str]) -> None:
        self.endpoints = endpoints
        self.acknowledged: set[str] = set()
        self.outbox_rows = 0
        self.fed: list[str] = []
        self.cursor = ""

    def publish(self, turn: int) -> None:
        event = {"type": "order.paid", "data": {}}
        events = [{**event, "subject": f"order-{chance.randrange(200)}", "idempotency_key": f"{turn} {n}"} for n in range(50)]
        self.acknowledged.update(stored["id"] for stored in call("POST", "/events/batch", {"events": events})["data"])

    def insert(self, turn: int) -> None:
        select = f"SELECT 'row.inserted', 'row-{turn}-' || n, '{{}}' FROM generate_series(1, 10) n"
        psql(SHOP_URL, f"INSERT INTO hookpost_outbox (type, subject, data) {select}")
        self.outbox_rows += 10

    def erase(self, turn: int) -> None:
        call("POST", "/events", {"type": "user.left", "subject": f"user-{turn}", "data": {}})
        call("DELETE", f"/events?subject=user-{turn}")

    def pause_and_catch_up(self, _: int) -> None:
        call("PATCH", f"/webhooks/{self.endpoints['paused']}", {"active": False})
        time.sleep(0.3)
        call("POST", f"/webhooks/{self.endpoints['paused']}/catch-up")

    def read_feed(self, _: int = 0) -> None:
        while (page := call("GET", f"/feed?limit=250&cursor={self.cursor}"))["data"]:
            self.fed += [event["id"] for event in page["data"] if event["type"] != "user.left"]
            self.cursor = page["next_cursor"]

    def has_settled(self) -> bool:
        counts = call("GET", "/stats")["data"]["deliveries"]
        return counts["pending"] + counts["missed"] == 0 and psql(SHOP_URL, "SELECT count(*) FROM hookpost_outbox") == "0"


def check(traffic: Traffic) -> None:
    events = {event["id"]: event for event in rows("/events")}
    from_outbox = [event["subject"] for event in events.values() if event["type"] == "row.inserted"]
    assert len(from_outbox) == len(set(from_outbox)) == traffic.outbox_rows, "an outbox row is not exactly one event"
    others = {id for id, event in events.items() if event["type"] != "row.inserted"}
    assert others == traffic.acknowledged, "an event is lost, doubled, or outlived its erasure"
    assert traffic.fed == sorted(events), "the feed skipped, repeated or reordered"

    sent = Counter((name, event) for name, event, _ in requests if event in events)
    arrived = {(name, event) for name, event, status in requests if status == 200 and event in events}
    assert arrived == set(itertools.product(traffic.endpoints, events)), "an event never arrived"
    names = {id: name for name, id in traffic.endpoints.items()}
    deliveries = list(rows("/deliveries"))
    assert len(deliveries) == len(arrived)
    for delivery in deliveries:
        made = sent[names[delivery["webhook_id"]], delivery["event_id"]]
        assert delivery["status"] == "delivered" and 1 <= made <= delivery["attempts"], (delivery, made)

    lines = defaultdict(list)
    for name, event, _ in requests:
        if name == "ordered" and event in events:
            lines[events[event]["subject"]].append(event)
    assert all(line == sorted(line) for line in lines.values()), "a line lost its order"
    repeats = sum(status == 200 for _, event, status in requests if event in events) - len(arrived)
    print(f"{KILLS} kills: {len(events)} events and {len(deliveries)} deliveries, none lost, {repeats} repeated.")


def main() -> None:
    psql(SERVER_URL, "CREATE DATABASE store; CREATE DATABASE shop")
    psql(SHOP_URL, subprocess.check_output([BINARY, "outbox", "schema"], text=True))
    receiver = ReceiverServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    processes = {port: serve(port) for port in PORTS}
    try:
        call("PATCH", "/policy", {"timeout_seconds": 2, "retry_waits": [0.2] * 20})
        endpoints = {}
        for name in ("plain", "ordered", "paused"):
            fields = {"url": f"http://127.0.0.1:{receiver.server_port}/{name}", "ordered": name == "ordered", "max_in_flight": 4}
            endpoints[name] = call("POST", "/webhooks", fields)["data"]["webhook"]["id"]
        traffic = Traffic(endpoints)
        steps = [(0.4, traffic.publish), (1, traffic.insert), (1, traffic.erase), (3, traffic.pause_and_catch_up), (0.2, traffic.read_feed)]
        with ThreadPoolExecutor(len(steps)) as pool:
            running = [pool.submit(repeat, *step) for step in steps]
            for _ in range(KILLS):
                time.sleep(chance.uniform(0.1, 0.7))
                port = chance.choice(PORTS)
                processes[port].kill()
                processes[port].wait()
                processes[port] = serve(port)
            stopping.set()
            for task in running:
                task.result()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not traffic.has_settled():
            assert time.monotonic() < deadline, "something is still owed"
            time.sleep(1)
        traffic.read_feed()
        check(traffic)
    finally:
        stopping.set()
        for process in processes.values():
            process.kill()


if __name__ == "__main__":
    main()
