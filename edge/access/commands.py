"""Commands, and the checks that one must pass before anything is done about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from edge.access.signing import verified

MAX_COMMAND_BYTES = 4096
LONGEST_LIFE_S = 60


class Role(StrEnum):
    CLAIM = "claim"
    ADMIN = "admin"


class Rejection(StrEnum):
    OVERSIZED = "oversized"
    BAD_SIGNATURE = "bad_signature"
    MALFORMED = "malformed"
    RETAINED = "retained"
    WRONG_KEY = "wrong_key"
    LATE = "late"
    DEADLINE_TOO_FAR = "deadline_too_far"
    REPLAYED = "replayed"
    BUSY = "busy"


class Command(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, tag_field="command", omit_defaults=True):
    id: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
    deadline: float  # seconds since 1970

    @property
    def word(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def role(self) -> Role:
        return Role.CLAIM if isinstance(self, Claim) else Role.ADMIN


class Claim(Command, frozen=True, kw_only=True, tag="claim"):
    card: str


class Unlock(Command, frozen=True, kw_only=True, tag="unlock"):
    pass


class LockDown(Command, frozen=True, kw_only=True, tag="lock_down"):
    active: bool = True


class Enrol(Command, frozen=True, kw_only=True, tag="enroll"):
    name: str
    allow: bool = False


class Remove(Command, frozen=True, kw_only=True, tag="remove"):
    name: str


class Status(Command, frozen=True, kw_only=True, tag="status"):
    pass


_DECODER = msgspec.json.Decoder(Claim | Unlock | LockDown | Enrol | Remove | Status)


@dataclass(frozen=True, slots=True)
class Reading:
    """What is known of a message. It may be obeyed only if there is no rejection, and its id is new."""

    rejection: Rejection | None
    role: Role | None = None  # whose key signed it
    command: Command | None = None
    detail: str | None = None


def read_command(keys: Mapping[Role, bytes], topic: str, message: bytes, retained: bool, now: float) -> Reading:
    """Nothing is parsed until its signature has been checked. `now` is in seconds since 1970."""
    if len(message) > MAX_COMMAND_BYTES:
        return Reading(Rejection.OVERSIZED)
    for role, key in keys.items():
        if (body := verified(key, topic, message)) is None:
            continue
        try:
            command: Command = _DECODER.decode(body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return Reading(Rejection.MALFORMED, role, detail=str(error))
        return Reading(_rejection(command, role, retained, now), role, command)
    return Reading(Rejection.BAD_SIGNATURE)


def _rejection(command: Command, role: Role, retained: bool, now: float) -> Rejection | None:
    failed = {
        Rejection.RETAINED: retained,
        Rejection.WRONG_KEY: command.role is not role,
        Rejection.LATE: command.deadline <= now,
        Rejection.DEADLINE_TOO_FAR: command.deadline > now + LONGEST_LIFE_S,
    }
    return next((rejection for rejection, applies in failed.items() if applies), None)
