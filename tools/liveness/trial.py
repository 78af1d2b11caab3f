"""One clip through the daemon's loop, and what came of it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edge.access.events import DECISIONS, EventType
from edge.devices.camera import Frame
from edge.enrolment.enrolment import Enrolment, Terms
from edge.gallery.engine import Engine
from edge.site.state import State
from edge.store.selection import Selection
from edge.vision.face import Image
from tools.liveness.clips import Members
from tools.rig import daemon_of, logged, new_state, timed

_GRANTS = Selection([EventType.GRANTED])


class Outcome(NamedTuple):
    """The door's answer to a clip."""

    answer: str  # "granted", or the most telling reason why not
    waited_s: float  # from the first frame to the grant, or else to the last frame


def with_members(folder: Path, engine: Engine, members: Members) -> State:
    state = new_state(folder)
    enrolment = Enrolment(state, engine)
    for name, files in members.items():
        enrolment.enrol(name, files, Terms(allow=True), lambda: None)
    enrolment.finish()
    return state


def outcome(state: State, engine: Engine, images: Iterable[Image], fps: float) -> Outcome:
    before, played = state.events.last_seq, []

    def until_granted() -> Iterator[Frame]:
        for frame in timed(images, fps):
            if any(state.events.select(_GRANTS, before, state.events.last_seq)):
                return
            played.append(frame.time_s)
            yield frame

    with daemon_of(state, engine) as daemon:
        daemon.loop.replay(until_granted(), paced=False)
    answers = [event.reason or "granted" for event in logged(state, before) if event.event_type in DECISIONS]
    telling = (answer for answer in ("granted", "spoof", "not_live", *answers) if answer in answers)
    return Outcome(next(telling, "no decision"), played[-1])
