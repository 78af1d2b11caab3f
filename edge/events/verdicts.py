"""From the verdict on a visit to its events."""

from edge.access.events import EventType
from edge.events.recorder import Recorder
from edge.recognition.visit import Verdict
from edge.store.store import Store


def report_verdict(recorder: Recorder, store: Store, verdict: Verdict) -> None:
    if verdict.person_id is None:
        recorder.report(EventType(verdict.outcome), track=verdict.track, score=verdict.score, reason=verdict.reason)
        return
    person = store.people.by_id(verdict.person_id)
    if person is None:  # removed a moment ago
        recorder.report(EventType.UNKNOWN, track=verdict.track, reason="no_match")
        return
    who = {"track": verdict.track, "name": person.name, "person_id": person.id, "score": verdict.score}
    recorder.report(EventType.IDENTIFIED, **who)
    if person.watch_lists:
        severity = store.watch_lists.gravest(person.watch_lists)
        recorder.report(EventType.WATCHLIST, lists=person.watch_lists, severity=severity, **who)
