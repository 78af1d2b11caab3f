"""From the verdicts on visits to their events, and to the alarms for people on a watch list."""

from collections.abc import Iterable

from edge.access.allowance import Allowance
from edge.access.events import EventType
from edge.access.people import Person
from edge.events.recorder import Recorder
from edge.recognition.visit import Verdict
from edge.store.store import Store

_LIST_CHECK_INTERVAL_S = 0.5


class VerdictReporter:
    """Logs every verdict, and raises a listed person's alarm at most once in a cool-down. Times are the frames'."""

    def __init__(self, store: Store, recorder: Recorder, cool_down_s: float) -> None:
        self._store, self._recorder, self._cool_down_s = store, recorder, cool_down_s
        self._list_checks = Allowance(1, _LIST_CHECK_INTERVAL_S)
        self._alarmed_at: dict[tuple[str, str], float] = {}  # by person and list
        self._lists_in_view: dict[str, set[str]] = {}  # by person, as they were when last looked up

    def report(self, verdict: Verdict, now: float) -> None:
        if verdict.person_id is None:
            outcome = EventType(verdict.outcome)
            self._recorder.report(outcome, track=verdict.track, score=verdict.score, reason=verdict.reason)
        elif person := self._store.people.by_id(verdict.person_id):
            self._recorder.report(EventType.IDENTIFIED, **_who(person, verdict))
            self._lists_in_view[person.id] = set(person.watch_lists)
            self._raise_alarm_if_due(person, verdict, now)
        else:  # removed a moment ago
            self._recorder.report(EventType.UNKNOWN, track=verdict.track, reason="no_match")

    def check_lists(self, in_view: Iterable[Verdict], now: float) -> None:
        """Call for each frame, since somebody can be put on a list after they were recognised."""
        if not self._list_checks.take(now):
            return
        for verdict in in_view:
            if verdict.person_id and (person := self._store.people.by_id(verdict.person_id)):
                if set(person.watch_lists) - self._lists_in_view.get(person.id, set()):
                    self._raise_alarm_if_due(person, verdict, now)
                self._lists_in_view[person.id] = set(person.watch_lists)

    def _raise_alarm_if_due(self, person: Person, verdict: Verdict, now: float) -> None:
        self._alarmed_at = {key: at for key, at in self._alarmed_at.items() if now - at < self._cool_down_s}
        keys = [(person.id, name) for name in person.watch_lists]
        if any(key not in self._alarmed_at for key in keys):
            self._alarmed_at |= dict.fromkeys(keys, now)
            severity = self._store.watch_lists.gravest(person.watch_lists)
            self._recorder.report(
                EventType.WATCHLIST, lists=person.watch_lists, severity=severity, **_who(person, verdict)
            )


def _who(person: Person, verdict: Verdict) -> dict[str, object]:
    return {"track": verdict.track, "name": person.name, "person_id": person.id, "score": verdict.score}
