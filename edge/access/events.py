"""What the appliance reports."""

import json
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from enum import StrEnum

SCHEMA = 1
FRESH_S = 5.0  # an older event is history, and stays off the live topic


class EventType(StrEnum):
    IDENTIFIED = "identified"
    UNKNOWN = "unknown"
    UNASSESSED = "unassessed"
    WATCHLIST = "watchlist"
    GRANTED = "granted"
    DENIED = "denied"
    REPEATED_REFUSALS = "repeated_refusals"
    SPOOF = "spoof"
    EXIT_REQUESTED = "exit_requested"
    DOOR_OPENED = "door_opened"
    DOOR_CLOSED = "door_closed"
    FORCED_OPEN = "forced_open"
    HELD_OPEN = "held_open"
    TAMPER = "tamper"
    TAMPER_CLEARED = "tamper_cleared"
    FIRE = "fire"
    FIRE_CLEARED = "fire_cleared"
    LOCKED_DOWN = "locked_down"
    LOCK_DOWN_LIFTED = "lock_down_lifted"
    COMMAND_REFUSED = "command_refused"
    ENROLLED = "enrolled"
    REMOVED = "removed"
    CAMERA_LOST = "camera_lost"
    CAMERA_COVERED = "camera_covered"
    CAMERA_RESTORED = "camera_restored"
    READER_LOST = "reader_lost"
    READER_RESTORED = "reader_restored"
    LOG_FAILED = "log_failed"
    LOG_RESTORED = "log_restored"
    EVENTS_DROPPED = "events_dropped"
    DATA_DAMAGED = "data_damaged"
    PART_FAILED = "part_failed"
    MEMORY_LIMIT = "memory_limit"


VERDICTS = frozenset({EventType.IDENTIFIED, EventType.UNKNOWN, EventType.UNASSESSED})
DECISIONS = frozenset({EventType.GRANTED, EventType.DENIED})
ALARMS = frozenset(
    {
        EventType.WATCHLIST,
        EventType.REPEATED_REFUSALS,
        EventType.SPOOF,
        EventType.FORCED_OPEN,
        EventType.HELD_OPEN,
        EventType.TAMPER,
        EventType.FIRE,
        EventType.CAMERA_LOST,
        EventType.CAMERA_COVERED,
        EventType.READER_LOST,
        EventType.LOG_FAILED,
        EventType.EVENTS_DROPPED,
        EventType.DATA_DAMAGED,
        EventType.PART_FAILED,
        EventType.MEMORY_LIMIT,
    }
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    schema: int = SCHEMA
    id: str
    seq: int | None = None  # given by the log
    time: str
    device: str
    event_type: EventType
    track: int | None = None
    name: str | None = None
    person_id: str | None = None
    score: float | None = None
    live: bool | None = None
    reason: str | None = None
    lists: tuple[str, ...] | None = None
    severity: str | None = None
    cue: str | None = None
    card_holder: str | None = None
    command_id: str | None = None
    clock_ok: bool | None = None
    replay: bool = False
    detail: str | None = None  # the cause of a fault or a doubt, in words

    def as_dict(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in EVENT_KEYS}  # `asdict` copies deeply, at ten times the cost

    @property
    def notes(self) -> str:
        notes = (self.reason, self.cue, *(self.lists or ()), self.detail, "replay" if self.replay else None)
        return ", ".join(filter(None, notes))

    def cells(self) -> list[object]:
        return [", ".join(value) if isinstance(value, tuple) else value for value in self.as_dict().values()]

    def to_json(self, **extra: object) -> str:
        return json.dumps(self.as_dict() | extra, ensure_ascii=False)


EVENT_KEYS = tuple(field.name for field in fields(Event))


def rfc3339(moment: datetime) -> str:
    """In UTC and of one length, so that the texts sort as the times do."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
