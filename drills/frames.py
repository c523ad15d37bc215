"""The embedded portal in Firefox and in WebKit: the customer gets in, in the frame or by the tab that it offers."""

import contextlib
import http.server
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

ADMIN_KEY = "hpk_" + "frames" * 8
CUSTOMERS_ENDPOINT = "acme-endpoint"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(attempt: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.25)
    raise SystemExit(f"Gave up at line {attempt.__code__.co_firstlineno}.")


def call(method: str, url: str, body: object = None, headers: dict[str, str] | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with DIRECT.open(urllib.request.Request(url, data, headers or {}, method=method), timeout=120) as answer:
        return json.load(answer)


@contextlib.contextmanager
def running(*command: str, **options: Any) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


class Browser(Protocol):
    def __call__(self, command: str, **parameters: object) -> Any: ...


@contextlib.contextmanager
def firefox(preferences: dict[str, object]) -> Iterator[Browser]:
    """By Marionette, since Debian has no geckodriver. Its own traffic goes to a proxy that is not there."""
    port = free_port()
    nowhere = {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1", "network.proxy.socks_port": free_port()}
    with tempfile.TemporaryDirectory() as profile:
        settings = {"marionette.port": port, **nowhere, **preferences}
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
        Path(profile, "user.js").write_text("".join(lines))
        with running("firefox-esr", "--headless", "--marionette", "--profile", profile):
            wire = eventually(lambda: socket.create_connection(("127.0.0.1", port), 120)).makefile("rwb")

            def read() -> Any:
                return json.loads(wire.read(int(b"".join(iter(lambda: wire.read(1), b":")))))

            def send(command: str, **parameters: object) -> Any:
                message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
                wire.write(b"%d:%s" % (len(message), message))
                wire.flush()
                _, _, error, result = read()
                if error:
                    raise OSError(error)
                return result.get("value") if isinstance(result, dict) else result

            read()
            send("NewSession")
            yield send


@contextlib.contextmanager
def webkit() -> Iterator[Browser]:
    routes = {"Navigate": "url", "SwitchToFrame": "frame", "ExecuteScript": "execute/sync"}
    port = free_port()
    with running("WebKitWebDriver", f"--port={port}"):
        made = eventually(lambda: call("POST", f"http://127.0.0.1:{port}/session", {"capabilities": {}}))
        session = f"http://127.0.0.1:{port}/session/{made['value']['sessionId']}"
        try:
            yield lambda command, **parameters: call("POST", f"{session}/{routes[command]}", parameters)["value"]
        finally:
            call("DELETE", session)


def gets_in(browser: Browser, page: str) -> str:
    def script(source: str) -> Any:
        return browser("ExecuteScript", script=f"return {source}", args=[])

    def shows(words: str) -> bool:
        return bool(script(f"!!document.querySelector('[data-hydrated]') && document.body.innerText.includes('{words}')"))

    browser("Navigate", url=page)
    browser("SwitchToFrame", id=0)
    eventually(lambda: shows(CUSTOMERS_ENDPOINT) or shows("Open in a new tab"))
    if shows(CUSTOMERS_ENDPOINT):
        script("document.querySelector('a[href$=\"/log\"]').click()")
        eventually(lambda: shows("webhook.test"))
        return "in the frame"
    browser("Navigate", url=script("document.querySelector('a[target=_blank]').href"))
    eventually(lambda: shows("Continue"))
    script("document.querySelector('form button').click()")
    eventually(lambda: shows(CUSTOMERS_ENDPOINT))
    return "by a new tab"


class Product(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f'<iframe src="{self.path.partition("?")[2]}" width="900" height="600"></iframe>'.encode())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    product = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Product)
    threading.Thread(target=product.serve_forever, daemon=True).start()
    # Two sites, as the product and Hookpost are.
    origin, address = f"http://localhost:{product.server_port}", f"127.0.0.1:{free_port()}"
    settings = {"ADMIN_KEY": ADMIN_KEY, "LISTEN": address, "PUBLIC_URL": f"http://{address}", "PORTAL_ORIGINS": origin}
    environment = {f"HOOKPOST_{name}": value for name, value in settings.items()}

    def api(route: str, body: object) -> Any:
        method, path = route.split()
        headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Hookpost-Application": "acme"}
        return call(method, f"http://{address}/v1/api{path}", body, headers)["data"]

    with tempfile.TemporaryDirectory() as folder, running(os.path.abspath(sys.argv[1]), "serve", "--dev", cwd=folder, env=environment):
        eventually(lambda: api("PUT /applications/acme", {"name": "Acme", "trusted": True}))
        endpoint = api("POST /webhooks", {"url": f"{origin}/{CUSTOMERS_ENDPOINT}"})["webhook"]
        api(f"POST /webhooks/{endpoint['id']}/test", {})
        for name, start, ways in [
            ("Firefox", firefox({}), ["in the frame"]),
            ("Firefox without any third-party cookie", firefox({"network.cookie.cookieBehavior": 1, "network.cookie.cookieBehavior.optInPartitioning": False}), ["in the frame", "by a new tab"]),
            ("WebKit", webkit(), ["in the frame", "by a new tab"]),
        ]:
            with start as browser:
                way = gets_in(browser, f"{origin}/?{api('POST /applications/acme/portal-links', {'embed': True})['url']}")
            print(f"{name}: {way}")
            if way not in ways:
                raise SystemExit(f"It should have been {ways[0]}.")


if __name__ == "__main__":
    main()
