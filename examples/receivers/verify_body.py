import hmac
from email.message import Message


# For `signature: "body"`. During a rotation, accept what passes with either secret.
def verify(secret: str, headers: Message, body: bytes) -> bool:
    """`body` is the raw bytes, before any JSON parser."""
    given = headers.get("hookpost-signature", "")
    expected = hmac.digest(secret.encode(), body, "sha256").hex()
    return hmac.compare_digest(given.encode(), expected.encode())
