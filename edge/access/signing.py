"""Signed messages: 64 hexadecimal digits, a space, and the body.

The digits are the HMAC-SHA256 of the topic, a line feed and the body's exact bytes.
"""

import hmac

SIGNATURE_DIGITS = 64


def signed(key: bytes, topic: str, body: bytes) -> bytes:
    return hmac.digest(key, topic.encode() + b"\n" + body, "sha256").hex().encode() + b" " + body


def verified(key: bytes, topic: str, message: bytes) -> bytes | None:
    """The body, if this key signed it for this topic."""
    head, body = message[: SIGNATURE_DIGITS + 1], message[SIGNATURE_DIGITS + 1 :]
    return body if hmac.compare_digest(head.lower() + body, signed(key, topic, body)) else None
