"""Sorts tracked faces into visits. A track goes by position, a visit by the face itself, so that people who
cross, or take each other's place, do not swap identities."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace
from itertools import count

from edge.features.feature import Vector
from edge.recognition.visit import Look, Verdict, Visit
from edge.vision.tracking import REMEMBERED_S

_TRIES_REMEMBERED_S = 120.0
_MOST_REMEMBERED = 32


class Visits:
    def __init__(self, within_visit: float) -> None:
        self._within_visit = within_visit
        self._numbers = count(1)
        self._open: list[Visit] = []
        self._by_track: dict[int, Visit] = {}
        self._turned_away: deque[Visit] = deque(maxlen=_MOST_REMEMBERED)

    def wants_look(self, track: int, now: float) -> bool:
        return track not in self._by_track or self._by_track[track].wants_look(now)

    def add_flaw(self, track: int, flaw: str, now: float) -> None:
        (self._by_track.get(track) or self._begin(track, Visit(next(self._numbers), now))).add_flaw(flaw)

    def add_look(self, track: int, look: Look, now: float, visible: Collection[int]) -> None:
        visit = self._by_track.get(track)
        if visit is None or (look.vector is not None and self._is_alike(visit, look.vector) is not True):
            visit = self._reassign(track, look.vector, now, visible)
        visit.add_look(look, now)

    def conclude(self, visible: Collection[int], now: float) -> list[Verdict]:
        """Call after each frame's looks, and with no tracks while there are no frames."""
        verdicts = []
        for track in self._by_track.keys() & set(visible):
            self._by_track[track].seen_at = now
        for visit in list(self._open):
            if now - visit.seen_at > REMEMBERED_S:
                verdict = self._end(visit)
            elif visit.seen_at == now:
                verdict = self._judge(visit, now)
            else:
                continue
            if verdict:
                verdicts.append(verdict)
        return verdicts

    def end_all(self) -> list[Verdict]:
        return [verdict for visit in list(self._open) if (verdict := self._end(visit))]

    def gallery_changed(self) -> None:
        self._turned_away.clear()
        for visit in self._open:
            visit.forget_matches()

    def _judge(self, visit: Visit, now: float) -> Verdict | None:
        if visit.verdict is None:
            visit.verdict = visit.identification() or visit.verdict_by_waiting(now)
            return visit.verdict
        named = visit.identification(extra_margin=1)
        if named is None or named.person_id == visit.verdict.person_id:
            return None
        # Somebody alike has stepped in, or this person has just been enrolled. Either is a new visit.
        visit.number = next(self._numbers)
        visit.verdict = replace(named, track=visit.number)
        return visit.verdict

    def _reassign(self, track: int, vector: Vector | None, now: float, visible: Collection[int]) -> Visit:
        """The visit for a track that is new, has shown no usable face yet, or now shows another."""
        current = self._by_track.get(track)
        if vector is None:
            return self._begin(track, Visit(next(self._numbers), now))
        is_blank = current is not None and self._is_alike(current, vector) is None
        elsewhere = [self._by_track.get(other) for other in visible if other != track]
        # A track that has changed face may have swapped with another, so it may claim that one's visit.
        free = [visit for visit in self._open if (current and not is_blank) or visit not in elsewhere]
        alike = [visit for visit in free if self._is_alike(visit, vector)]
        if alike:
            if current and is_blank:
                self._close(current)
            earlier = min(alike, key=lambda visit: visit.distance_to(vector) or 0)
            for other, visit in list(self._by_track.items()):
                if visit is earlier:
                    del self._by_track[other]
            self._by_track[track] = earlier
            return earlier
        visit = current if current and is_blank else Visit(next(self._numbers), now, tentative=bool(current))
        recent = (gone for gone in self._turned_away if now - gone.seen_at < _TRIES_REMEMBERED_S)
        visit.tries += max((gone.tries for gone in recent if self._is_alike(gone, vector)), default=0)
        return visit if visit is current else self._begin(track, visit)

    def _is_alike(self, visit: Visit, vector: Vector) -> bool | None:
        distance = visit.distance_to(vector)
        return None if distance is None else distance <= self._within_visit

    def _begin(self, track: int, visit: Visit) -> Visit:
        self._open.append(visit)
        self._by_track[track] = visit
        return visit

    def _end(self, visit: Visit) -> Verdict | None:
        self._close(visit)
        if not visit.is_identified:
            self._turned_away.append(visit)
        return None if visit.verdict else visit.verdict_on_leaving()

    def _close(self, visit: Visit) -> None:
        self._open.remove(visit)
        self._by_track = {track: other for track, other in self._by_track.items() if other is not visit}
