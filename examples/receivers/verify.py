import hmac
import time
from email.message import Message


def verify(secret: str, headers: Message, body: bytes) -> bool:
    """`body` is the raw bytes, before any JSON parser."""
    parts = headers.get("hookpost-signature", "").split(",")
    sent = next((part[2:] for part in parts if part.startswith("t=")), "")
    if not sent.isdecimal() or len(sent) > 12 or abs(time.time() - int(sent)) > 300:
        return False

    mac = hmac.digest(secret.encode(), f"{sent}.".encode() + body, "sha256")
    expected = f"v1={mac.hex()}".encode()
    # During a rotation there are two signatures. Either will do.
    return any(hmac.compare_digest(part.encode(), expected) for part in parts)
