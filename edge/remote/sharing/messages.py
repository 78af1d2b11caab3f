"""What a shared roster looks like on the broker.

The head has a version that only rises, and the hash of each shelf. A shelf lists the people whose ids begin alike,
each with a stamp, and a person's record repeats its stamp. So the latest head fixes the whole roster: a record
that it does not lead to counts for nothing, however well it is signed.
"""

import hashlib
import os
from typing import Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct

from edge.access.people import Person
from edge.access.schedule import Group, Holiday
from edge.devices.mqtt import topic_of
from edge.remote.sharing.keys import SharingKeys

SHELVES = tuple(f"{number:02x}" for number in range(256))
_NONCE_BYTES, _SIGNATURE_BYTES = 12, 64

Shelf = list[tuple[str, bytes]]  # ids and stamps, in order
Condition = Literal["in_step", "catching_up", "stalled", "full", "wrong_key", "offline"]
_Content = TypeVar("_Content")


# What a later release adds may restrict somebody's access, so it must not be passed over.
class _Message(Struct, frozen=True, forbid_unknown_fields=True):
    """Anything that is sent between terminals."""


class Rules(_Message, frozen=True):
    """The groups, holidays and watch lists."""

    groups: list[Group]
    holidays: list[Holiday]
    severities: dict[str, str]


class Head(_Message, frozen=True):
    """The roster's latest version, with the hashes that lead to everybody in it."""

    version: int
    shelves: dict[str, bytes]  # those that are not empty
    rules: Rules


class Record(_Message, frozen=True):
    """All that a door needs of one person."""

    stamp: bytes
    person: Person
    cards: list[bytes]  # keyed hashes
    faces: list[tuple[bytes, dict[str, bytes]]]  # each packed, with its vectors by producer


class Report(_Message, frozen=True):
    """From a follower."""

    version: int
    condition: Condition


def hash_of(shelf: Shelf) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(shelf)).digest()[:16]


def roster_topic(device: str, name: str) -> str:
    return topic_of(device, f"roster/{name}")


class Envelope:
    """Every door can encrypt, but only the owner can sign, so a stolen door cannot enrol anybody at the others."""

    def __init__(self, keys: SharingKeys) -> None:
        self._cipher, self._verifier = ChaCha20Poly1305(keys.secret), Ed25519PublicKey.from_public_bytes(keys.public)
        self._signer = Ed25519PrivateKey.from_private_bytes(keys.private) if keys.private else None

    def encrypted(self, topic: str, content: object) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, msgspec.msgpack.encode(content), topic.encode())

    def decrypted(self, topic: str, message: bytes, kind: type[_Content]) -> _Content | None:
        try:
            plain = self._cipher.decrypt(message[:_NONCE_BYTES], message[_NONCE_BYTES:], topic.encode())
            return msgspec.msgpack.decode(plain, type=kind)
        except (InvalidTag, ValueError, msgspec.DecodeError):
            return None

    def signed(self, topic: str, content: object) -> bytes:
        assert self._signer
        body = self.encrypted(topic, content)
        return self._signer.sign(topic.encode() + b"\n" + body) + body

    def verified(self, topic: str, message: bytes, kind: type[_Content]) -> _Content | None:
        signature, body = message[:_SIGNATURE_BYTES], message[_SIGNATURE_BYTES:]
        try:
            self._verifier.verify(signature, topic.encode() + b"\n" + body)
        except InvalidSignature:
            return None
        return self.decrypted(topic, body, kind)
