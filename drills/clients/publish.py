"""Publishes three events through a generated client, and prints them page by page."""

import os

from hookpost_client import AuthenticatedClient
from hookpost_client.api.events import list_events, publish_event
from hookpost_client.models import NewEvent, Problem, RawJson
from hookpost_client.types import UNSET, Unset

hookpost = AuthenticatedClient(base_url=os.environ["HOOKPOST_URL"], token=os.environ["HOOKPOST_API_KEY"])

for subject in ("py-1", "py-2", "py-3"):
    data = RawJson.from_dict({"total": 49.9, "lines": [{"sku": "A", "gift": None}]})
    answer = publish_event.sync(client=hookpost, body=NewEvent(type_="from.python", subject=subject, data=data))
    if answer is None or isinstance(answer, Problem):
        raise SystemExit(f"not published: {answer}")

cursor: str | Unset = UNSET
while True:
    page = list_events.sync(client=hookpost, type_="from.python", limit=2, cursor=cursor)
    if page is None or isinstance(page, Problem):
        raise SystemExit(f"not listed: {page}")
    print(*(event.subject for event in page.data))
    if not isinstance(page.next_cursor, str):
        break
    cursor = page.next_cursor
