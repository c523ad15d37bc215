"""Svix's Python library, of either major version. svix.spec.ts starts the server and runs this."""

import json
import os
import queue
import secrets
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import svix
from svix import api, models
from svix.exceptions import HttpError, HTTPValidationError
from svix.webhooks import Webhook

URL, KEY = os.environ["HOOKPOST_URL"], os.environ["HOOKPOST_API_KEY"]
IS_OLD = svix.__version__.startswith("1.")
TYPES = "filter_types" if IS_OLD else "event_types"


def client_with(token):
    return api.Svix(token, api.SvixOptions(server_url=URL))


def put(resource):
    return resource.update if IS_OLD else resource.upsert


def once_there_is(read):
    for _ in range(600):
        if found := read():
            return found
        time.sleep(0.05)
    raise AssertionError("it never came")


client = client_with(KEY)


@pytest.fixture
def app():
    made = client.application.get_or_create(models.ApplicationIn(name="Acme", uid=secrets.token_hex(6)))
    change = {"trusted": True, "policy": {"retry_waits": []}}
    httpx.patch(f"{URL}/v1/api/applications/{made.id}", json=change, headers={"authorization": f"Bearer {KEY}"}).raise_for_status()
    return made.uid


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.send_response(server.status)
            self.end_headers()
            server.requests.put((body, {name: value for name, value in self.headers.items() if not name.startswith("webhook-")}))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.requests, server.url = 200, queue.Queue(), f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_version_is_the_one_that_was_asked_for():
    assert svix.__version__.split(".")[0] == os.environ["SVIX_MAJOR"]


def test_applications():
    made = client.application.create(models.ApplicationIn(name="Acme", metadata={"plan": "pro"}))
    assert client.application.get(made.id) == made
    assert client.application.patch(made.id, models.ApplicationPatch(uid="named")).metadata == {"plan": "pro"}
    assert client.application.get_or_create(models.ApplicationIn(name="Other", uid="named")).id == made.id
    replaced = put(client.application)("named", models.ApplicationIn(name="Renamed"))
    assert (replaced.name, replaced.uid, replaced.metadata) == ("Renamed", None, {})
    assert made.id in [listed.id for listed in client.application.list().data]
    client.application.delete(made.id)
    with pytest.raises(HttpError) as refused:
        client.application.get(made.id)
    assert (refused.value.status_code, refused.value.code) == (404, "not_found")


def test_event_types():
    types, schemas = client.event_type, {"1": {"type": "object"}}
    whole = api.EventTypeListOptions(include_archived=True, with_content=True)
    update = models.EventTypeUpdate if IS_OLD else models.EventTypeUpsertIn
    assert types.create(models.EventTypeIn(name="user.made", description="Made", schemas=schemas)) == types.get("user.made")
    assert types.patch("user.made", models.EventTypePatch(deprecated=True)).schemas == schemas
    assert put(types)("user.gone", update(description="Gone")).description == "Gone"
    types.delete("user.made")
    assert "user.made" not in [listed.name for listed in types.list().data]
    (archived,) = [listed for listed in types.list(whole).data if listed.name == "user.made"]
    assert (archived.archived, archived.deprecated, archived.schemas) == (True, True, schemas)
    assert not types.create(models.EventTypeIn(name="user.made", description="Back")).archived
    types.delete("user.made", api.EventTypeDeleteOptions(expunge=True))
    assert "user.made" not in [listed.name for listed in types.list(whole).data]


def test_endpoints(app, receiver):
    endpoints = client.endpoint
    client.event_type.create(models.EventTypeIn(name="order.paid", description="", schemas={"1": {"examples": [{"n": 7}]}}))
    made = endpoints.create(app, models.EndpointIn(url=receiver.url, uid="one", channels=["eu"], **{TYPES: ["order.paid"]}))
    assert getattr(endpoints.get(app, "one"), TYPES) == ["order.paid"]
    assert endpoints.patch(app, "one", models.EndpointPatch(description="Billing")).channels == ["eu"]

    set_headers = endpoints.update_headers if IS_OLD else endpoints.set_headers
    set_headers(app, "one", models.EndpointHeadersIn(headers={"x-a": "1", "authorization": "hush"}))
    endpoints.patch_headers(app, "one", models.EndpointHeadersPatchIn(headers={"x-b": "2"}, delete_headers=["x-a"]))
    assert endpoints.get_headers(app, "one") == models.EndpointHeadersOut(headers={"x-b": "2"}, sensitive=["authorization"])

    old = endpoints.get_secret(app, "one").key
    endpoints.rotate_secret(app, "one", models.EndpointSecretRotateIn())
    assert endpoints.send_example(app, "one", models.EventExampleIn(event_type="order.paid")).payload == {"n": 7}
    body, headers = receiver.requests.get(timeout=30)
    for secret in {old, endpoints.get_secret(app, "one").key}:
        Webhook(secret).verify(body, headers)
    assert (json.loads(body), headers["authorization"]) == ({"n": 7}, "hush")

    update = models.EndpointUpdate if IS_OLD else models.EndpointUpsertIn
    assert put(endpoints)(app, "one", update(url=receiver.url, disabled=True)).disabled
    endpoints.delete(app, made.id)
    assert endpoints.list(app).data == []
    with pytest.raises(HTTPValidationError) as refused:
        endpoints.create(app, models.EndpointIn(url="no url"))
    assert refused.value.detail[0].loc == ["body", "url"]


def test_a_failed_message_is_found_sent_again_and_recovered(app, receiver):
    attempts = client.message_attempt
    endpoint = client.endpoint.create(app, models.EndpointIn(url=receiver.url, channels=["eu"]))
    receiver.status = 500
    for name in ["a", "b"]:
        client.message.create(app, models.MessageIn(event_type="t", payload={"n": 1}, event_id=name, channels=["eu"]))
    once_there_is(lambda: client.endpoint.get_stats(app, endpoint.id).fail == 2)
    assert client.message.get(app, "a", api.MessageGetOptions(with_content=True)).payload == {"n": 1}
    (failed,) = attempts.list_by_msg(app, "a").data
    assert attempts.get(app, "a", failed.id).response_status_code == 500
    (destination,) = attempts.list_attempted_destinations(app, "a").data
    assert (destination.id, destination.status) == (endpoint.id, models.MessageStatus.FAIL)

    receiver.status = 200
    attempts.resend(app, "a", endpoint.id)
    once_there_is(lambda: client.endpoint.get_stats(app, endpoint.id).success == 1)
    client.endpoint.recover(app, endpoint.id, models.RecoverIn(since=datetime.now(UTC) - timedelta(days=14)))
    once_there_is(lambda: client.endpoint.get_stats(app, endpoint.id).success == 2)
    assert [message.event_id for message in attempts.list_attempted_messages(app, endpoint.id).data] == ["b", "a"]
    succeeded = api.MessageAttemptListByEndpointOptions(status=models.MessageStatus.SUCCESS)
    triggers = [attempt.trigger_type for attempt in attempts.list_by_endpoint(app, endpoint.id, succeeded).data]
    assert triggers == [models.MessageAttemptTriggerType.MANUAL] * 2

    attempts.expunge_content(app, "a", failed.id)
    client.message.expunge_content(app, "a")
    assert client.message.get(app, "a", api.MessageGetOptions(with_content=True)).payload == {"expired": True}


def test_keys_and_both_directions_of_paging(app):
    def create(key):
        options = api.MessageCreateOptions(idempotency_key=key)
        return client.message.create(app, models.MessageIn(event_type="t", payload={}), options).id

    def page(iterator=None):
        return client.message.list(app, api.MessageListOptions(limit=2, iterator=iterator))

    ids = [create(key) for key in "abca"]
    first = page()
    last = page(first.iterator)
    assert ([message.id for message in first.data + last.data], ids[3]) == (ids[2::-1], ids[0])
    assert (first.done, last.done, page(last.prev_iterator).data) == (False, True, first.data)


def test_portal_access(app):
    access = client.authentication.app_portal_access(app, models.AppPortalAccessIn())
    visitor = client_with(access.token)
    assert access.url.startswith(f"{URL}/portal/") and visitor.endpoint.list(app).done
    with pytest.raises(HttpError) as refused:
        visitor.message.create(app, models.MessageIn(event_type="t", payload={}))
    assert refused.value.status_code == 403
    visitor.authentication.logout()
    with pytest.raises(HttpError) as refused:
        visitor.endpoint.list(app)
    assert refused.value.status_code == 401
