"""Upgrades a million deliveries from an earlier release, kills that halfway, and holds the result against what was there.

Run it with `scripts/with-postgres python3 drills/upgrade.py EARLIER-BINARY BINARY`.
"""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

EARLIER, BINARY = sys.argv[1:]
KEY = "hpk_" + "drill" * 8
ENDPOINTS, BATCHES, BATCH = 20, 100, 500
SERVER_URL = os.environ["TEST_POSTGRES_URL"]
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

with socket.create_server(("127.0.0.1", 0)) as free:
    ADDRESS = f"127.0.0.1:{free.getsockname()[1]}"


def start(binary: str, store: str, *arguments: str) -> subprocess.Popen[bytes]:
    settings = {"DATABASE_URL": store, "MASTER_KEY": base64.b64encode(b"drill 32" * 4).decode(), "ADMIN_KEY": KEY, "LISTEN": ADDRESS, "LOG": "error"}
    return subprocess.Popen([binary, *arguments], env={f"HOOKPOST_{name}": value for name, value in settings.items()}, stdout=subprocess.DEVNULL)


def call(method: str, path: str, body: object = None) -> Any:
    request = urllib.request.Request(f"http://{ADDRESS}/v1/api{path}", json.dumps(body).encode() if body else None, {"authorization": f"Bearer {KEY}"}, method=method)
    with direct.open(request, timeout=120) as answer:
        return json.load(answer)["data"]


@contextmanager
def looking(binary: str, store: str) -> Iterator[None]:
    """Serves, and sends nothing."""
    process = start(binary, store, "serve", "--no-deliver")
    try:
        while process.poll() is None:
            try:
                call("GET", "/policy")
                break
            except OSError:
                time.sleep(0.1)
        yield
    finally:
        process.send_signal(2)
        process.wait()


def summary() -> object:
    counts = call("GET", "/stats")["deliveries"]
    assert sum(counts.values()) == ENDPOINTS * BATCHES * BATCH, counts
    newest = call("GET", "/deliveries?limit=250")
    return counts, [(row["id"], row["status"]) for row in newest], call("GET", f"/events/{newest[0]['event_id']}")["body"]


def fill() -> None:
    for number in range(ENDPOINTS):
        call("POST", "/webhooks", {"url": f"https://receiver.invalid/{number}", "active": number % 2 == 0})
    for batch in range(BATCHES):
        call("POST", "/events/batch", {"events": [{"type": "order.paid", "data": {"batch": batch, "n": n}} for n in range(BATCH)]})


def copy_of(store: str) -> str:
    if store.startswith("sqlite:"):
        shutil.copytree(os.path.dirname(store.removeprefix("sqlite:")), f"{folder}/copy")
        return f"sqlite:{folder}/copy/hookpost.db"
    subprocess.run(["psql", "--quiet", f"{SERVER_URL.rpartition('/')[0]}/template1", "--command", "CREATE DATABASE copy TEMPLATE postgres"], check=True)
    return f"{SERVER_URL.rpartition('/')[0]}/copy"


def drill(store: str) -> None:
    with looking(EARLIER, store):
        fill()
        before = summary()
    rehearsal = copy_of(store)
    began = time.monotonic()
    assert start(BINARY, rehearsal, "migrate").wait() == 0
    seconds = time.monotonic() - began

    cut_off = start(BINARY, store, "migrate")
    time.sleep(seconds / 2)
    assert cut_off.poll() is None, "it had ended before the kill"
    cut_off.kill()
    cut_off.wait()
    with looking(BINARY, store):
        assert summary() == before
        used = sum(row["events"] for row in call("GET", "/usage"))
        assert used == BATCHES * BATCH, used
    print(f"{store.partition(':')[0]}: {ENDPOINTS * BATCHES * BATCH} deliveries are whole. Unbroken, the upgrade takes {seconds:.1f} s.")


with tempfile.TemporaryDirectory() as folder:
    os.mkdir(f"{folder}/store")
    drill(f"sqlite:{folder}/store/hookpost.db")
    drill(SERVER_URL)
