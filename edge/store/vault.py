"""Encryption of faces, vectors and secrets, with a key that is kept outside the database."""

import hashlib
import hmac
import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from edge.store.errors import Cause, StoreError

KEY_BYTES = 32
_NONCE_BYTES = 12


class Vault:
    """Seals and opens with the keys that are derived from the store's key."""

    def __init__(self, key_file: Path) -> None:
        self._key_file = key_file
        try:
            key = key_file.read_bytes()
        except OSError as error:
            raise StoreError(f"cannot read the key {key_file}: {error.strerror}") from error
        if len(key) != KEY_BYTES:
            raise StoreError(f"the key {key_file} is damaged: it has {len(key)} bytes, not {KEY_BYTES}")
        self._cipher = ChaCha20Poly1305(hmac.digest(key, b"cipher", "sha256"))  # a Pi 4 has no AES instructions
        self._fingerprint_key = hmac.digest(key, b"fingerprint", "sha256")
        self.card_key = hmac.digest(key, b"card", "sha256")

    def seal(self, content: bytes, context: str) -> bytes:
        """It opens only in the same context, so a face cannot be moved to another person's row."""
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, content, context.encode())

    def open(self, sealed: bytes, context: str) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], context.encode())
        except (InvalidTag, ValueError) as error:
            raise StoreError(
                f"the store does not open with {self._key_file}: wrong key, or damage", Cause.DAMAGED
            ) from error

    def open_if_sound(self, sealed: object, context: str) -> bytes | None:
        """None if it is damaged."""
        try:
            return self.open(sealed, context) if isinstance(sealed, bytes) else None
        except StoreError:
            return None

    def fingerprint(self, path: Path) -> bytes:
        """Keyed, so that the database alone does not confirm that a known photo was enrolled."""
        with path.open("rb") as file:
            return hmac.digest(self._fingerprint_key, hashlib.file_digest(file, "sha256").digest(), "sha256")
