"""How a command on the same machine reaches the running daemon. It works with a disk that is full or locked."""

import os
import socket
import struct
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path

from edge.site.admin import Admin
from edge.store.errors import StoreError

_PATIENCE_S = 5.0
_TICK_S = 0.1
_LARGEST_MESSAGE = 2**16
_CREDENTIALS = struct.Struct("3i")  # process, user and group


class Request(bytes, Enum):
    """What can be asked of the daemon."""

    VITALS = b"vitals"
    LOCK_DOWN = b"lock-down"


def ask_daemon(folder: Path, request: Request) -> bytes | None:
    """None if no daemon on this state folder answers."""
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        channel.settimeout(_PATIENCE_S)
        channel.connect(_address_of(folder))
        if _is_trusted(channel, folder):
            channel.send(request.value)
            return channel.recv(_LARGEST_MESSAGE) or None
    return None


def answer_requests(folder: Path, answers: Mapping[bytes, Callable[[], bytes]], finished: threading.Event) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(_address_of(folder))
        listener.listen()
        listener.settimeout(_TICK_S)
        while not finished.is_set():
            with suppress(TimeoutError, ConnectionError), listener.accept()[0] as channel:
                channel.settimeout(_PATIENCE_S)
                if _is_trusted(channel, folder) and (answer := answers.get(channel.recv(_LARGEST_MESSAGE))):
                    channel.send(answer())


def lock_down(admin: Admin, folder: Path) -> str | None:
    """Locks the door down through the store, or else through the daemon. Returns why it is not saved, if so."""
    try:
        admin.lock_down(True)
    except StoreError as error:
        if not ask_daemon(folder, Request.LOCK_DOWN):
            raise
        return f"It is not saved yet, so a restart would lift it: {error}"
    return None


def _address_of(folder: Path) -> str:
    """An abstract address, which is no file and so needs no disk."""
    identity = folder.stat()
    return f"\0lassogate-{identity.st_dev}-{identity.st_ino}"


def _is_trusted(channel: socket.socket, folder: Path) -> bool:
    """Anybody can reach an abstract address, so the other end must be a user who could open the folder too."""
    _, user, _ = _CREDENTIALS.unpack(channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
    return user in (0, os.geteuid(), folder.stat().st_uid)
