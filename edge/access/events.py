"""What the appliance reports."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum

SCHEMA = 1
FRESH_S = 5.0  # an older event is history, and stays off the live topic


class EventType(StrEnum):
    IDENTIFIED = "identified"
    UNKNOWN = "unknown"
    UNASSESSED = "unassessed"
    WATCHLIST = "watchlist"
    CAMERA_LOST = "camera_lost"
    CAMERA_RESTORED = "camera_restored"
    MEMORY_LIMIT = "memory_limit"


ALARMS = frozenset({EventType.WATCHLIST, EventType.CAMERA_LOST, EventType.MEMORY_LIMIT})


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    schema: int = SCHEMA
    id: str
    seq: int = 0  # given by the log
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
    replay: bool = False

    def to_json(self, **extra: object) -> str:
        return json.dumps(asdict(self) | extra, ensure_ascii=False)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
