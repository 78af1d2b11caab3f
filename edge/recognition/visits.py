"""Sorts tracked faces into visits. A track goes by position, a visit by the face itself, so that people who
cross, or take each other's place, do not swap identities."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

from edge.recognition.visit import MatchedProbe, Verdict, Visit
from edge.vision.face import Landmarks
from edge.vision.quality import Flaw
from edge.vision.tracking import REMEMBERED_S

_TRIES_REMEMBERED_S = 120.0
_FIXTURE_REMEMBERED_S = 600.0
_MOST_REMEMBERED = 32


class Visits:
    """The open visits, and the strangers who were here a moment ago."""

    def __init__(self, within_visit: float) -> None:
        self._within_visit = within_visit
        self._numbers = count(1)
        self._open: list[Visit] = []
        self._by_track: dict[int, Visit] = {}
        self._changed_face: set[int] = set()
        self._turned_away: deque[Visit] = deque(maxlen=_MOST_REMEMBERED)
        self._fixtures: deque[Visit] = deque(maxlen=_MOST_REMEMBERED)

    def due(self, visible: Collection[int], now: float) -> list[int]:
        """The tracks to take a probe of. To place a new face, it takes one of all the others too."""
        if any(track not in self._by_track for track in visible):
            return list(visible)
        return [track for track in visible if self._by_track[track].wants_probe(now)]

    def update(
        self, visible: Mapping[int, Landmarks], probes: Mapping[int, MatchedProbe | Flaw], now: float
    ) -> list[Verdict]:
        """Call for each frame, and with no tracks while there are no frames."""
        has_changed = set()
        for track, probe in probes.items():
            visit = self._by_track.get(track)
            if visit and isinstance(probe, MatchedProbe) and visit.resembles(probe, self._within_visit) is False:
                del self._by_track[track]
                has_changed.add(track)
        self._changed_face = (self._changed_face | has_changed) & visible.keys()
        for track, probe in probes.items():
            if track not in has_changed or len(probes) == len(visible):  # else the face it swapped with is yet to tell
                self._visit_for(track, probe, visible, now).add(probe, now)
        present = []
        for track, landmarks in visible.items():
            if visit := self._by_track.get(track):
                visit.seen_at = now
                visit.whereabouts.add(landmarks, now)
                present.append(visit)
        ended = [self._end(visit) for visit in list(self._open) if now - visit.seen_at > REMEMBERED_S]
        return [verdict for verdict in (*ended, *(self._judge(visit, now) for visit in present)) if verdict]

    def of(self, track: int) -> Visit | None:
        return self._by_track.get(track)

    def end_all(self) -> list[Verdict]:
        return [verdict for visit in list(self._open) if (verdict := self._end(visit))]

    def gallery_changed(self, within_visit: float) -> None:
        self._within_visit = within_visit
        self._turned_away.clear()
        for visit in (*self._open, *self._fixtures):
            visit.forget_matches()

    def _visit_for(self, track: int, probe: MatchedProbe | Flaw, visible: Mapping[int, Landmarks], now: float) -> Visit:
        visit = self._by_track.get(track)
        if visit is None:
            visit = Visit(next(self._numbers), now, tentative=track in self._changed_face)
            self._open.append(visit)
        if isinstance(probe, MatchedProbe) and probe.vector is not None and not visit.has_face:
            # Its first clear probe: this may be somebody who was here a moment ago.
            taken = [self._by_track.get(other) for other in visible]
            alike = [other for other in self._open if other not in taken and other.resembles(probe, self._within_visit)]
            if alike and visit.verdict is None:
                self._close(visit)
                visit = min(alike, key=lambda other: other.distance_to(probe) or 0)
                self._by_track = {other: held for other, held in self._by_track.items() if held is not visit}
            elif visit.verdict is None and (fixture := self._fixture_at(visible[track], probe, now)):
                self._close(visit)
                visit = self._reopen(fixture)
            else:
                recent = (gone for gone in self._turned_away if now - gone.seen_at < _TRIES_REMEMBERED_S)
                visit.tries += max(
                    (gone.tries for gone in recent if gone.resembles(probe, self._within_visit)), default=0
                )
        self._by_track[track] = visit
        return visit

    def _fixture_at(self, landmarks: Landmarks, probe: MatchedProbe, now: float) -> Visit | None:
        """The same face, come to light on the very spot where it was hidden."""
        for fixture in self._fixtures:
            is_there = now - fixture.seen_at < _FIXTURE_REMEMBERED_S and fixture.whereabouts.is_usual_spot_of(landmarks)
            if is_there and fixture.resembles(probe, self._within_visit):
                return fixture
        return None

    def _reopen(self, fixture: Visit) -> Visit:
        self._fixtures.remove(fixture)
        self._open.append(fixture)
        fixture.has_ended = False
        fixture.is_fixture = True
        return fixture

    def _judge(self, visit: Visit, now: float) -> Verdict | None:
        if visit.verdict is None:
            visit.verdict = visit.identification() or visit.verdict_by_waiting(now)
        elif (named := visit.identification(extra_margin=bool(visit.person_id))) and named.person_id != visit.person_id:
            # Somebody alike has stepped in, or this person has just been enrolled. Either is a new visit.
            visit.number = next(self._numbers)
            visit.verdict = replace(named, track=visit.number)
        else:
            return None
        # A member whose appearance has changed, by a mask or a turn, is still on the visit that was reported.
        is_repeat = visit.person_id and any(
            other is not visit and other.person_id == visit.person_id and not other.may_be_fixture
            for other in self._open
        )
        return None if is_repeat else visit.verdict

    def _close(self, visit: Visit) -> None:
        self._open.remove(visit)
        visit.has_ended = True

    def _end(self, visit: Visit) -> Verdict | None:
        self._close(visit)
        self._by_track = {track: other for track, other in self._by_track.items() if other is not visit}
        if visit.person_id is None:
            self._turned_away.append(visit)
        last_word = None if visit.verdict else visit.verdict_on_leaving()
        visit.verdict = visit.verdict or last_word
        if visit.verdict and visit.may_be_fixture:
            self._fixtures.append(visit)
        return last_word
