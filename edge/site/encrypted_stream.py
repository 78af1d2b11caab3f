"""A file of any size under a passphrase: a line that names the format, a salt for scrypt, then Cobblestone-256."""

import hashlib
import io
import secrets
from typing import IO, TYPE_CHECKING

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag

from edge.errors import LassogateError
from edge.files.passphrases import as_typed

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

_FORMAT = b"lassogate-backup-1\n"
_SALT_BYTES, _PIECE_BYTES = 16, 2**16


def _key(passphrase: str, salt: bytes) -> bytes:
    return hashlib.scrypt(as_typed(passphrase).encode(), salt=salt, n=2**17, r=8, p=1, maxmem=2**28, dklen=32)


class Encrypting(io.RawIOBase):
    """A file that encrypts what is written to it."""

    def __init__(self, file: IO[bytes], passphrase: str) -> None:
        salt = secrets.token_bytes(_SALT_BYTES)
        self._file, self._cipher = file, Cobblestone256Encryptor(_key(passphrase, salt), _FORMAT)
        file.write(_FORMAT + salt)

    def write(self, plain: "ReadableBuffer") -> int:
        self._file.write(self._cipher.update(piece := bytes(plain)))
        return len(piece)

    def finish(self) -> None:
        """Without this, the file reads as cut short."""
        self._file.write(self._cipher.finalize())


class Decrypting(io.RawIOBase):
    """Only reading to the end shows that nothing is missing."""

    def __init__(self, file: IO[bytes], passphrase: str) -> None:
        if file.read(len(_FORMAT)) != _FORMAT:
            raise LassogateError("this is not a Lassogate backup, or it is from a later release")
        self._file, self._cipher = file, Cobblestone256Decryptor(_key(passphrase, file.read(_SALT_BYTES)), _FORMAT)
        self._plain, self._has_begun, self._has_ended = io.BytesIO(), False, False

    def readinto(self, buffer: "WriteableBuffer") -> int:
        while not (count := self._plain.readinto(buffer)) and not self._has_ended:
            piece = self._file.read(_PIECE_BYTES if self._has_begun else 100)  # the key is checked in the first bytes
            try:
                self._plain = io.BytesIO(self._cipher.update(piece) if piece else self._cipher.finalize())
            except InvalidTag as error:
                cause = "is damaged or cut short" if self._has_begun else "has another passphrase, or is damaged"
                raise LassogateError(f"the backup {cause}; nothing was changed") from error
            self._has_begun, self._has_ended = True, not piece
        return count
