"""One person's time before the camera, and the single verdict that it earns."""

import math
from collections import Counter, deque
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

import numpy as np

from edge.features.feature import Vector
from edge.recognition.recogniser import Match, score_of
from edge.vision.quality import Flaw
from edge.vision.whereabouts import Whereabouts

_PROBES_TO_AGREE, _WINDOW = 2, 3
_EAGER_PROBES = 3  # taken on consecutive frames; after them, frames so close together would add nothing
_PROBE_INTERVAL_S, _RECHECK_INTERVAL_S = 0.2, 0.5
CLEARLY_A_STRANGER = -2.0  # margin
# How long to wait for a better probe: of a clear stranger, of a good view in doubt, and of a poor view.
_STRANGER_WAIT_S, _DOUBT_WAIT_S, _POOR_VIEW_WAIT_S = 2.0, 5.0, 15.0
_GLIMPSE_S = 0.5  # an unusable face seen for less is taken for noise
_FIXTURE_S = 5.0
_REFERENCE_PROBES = 8
_BENEFIT_OF_DOUBT = 0.85  # what is left of it for a clear face that is no longer recognised


class Outcome(StrEnum):
    IDENTIFIED = "identified"
    UNKNOWN = "unknown"
    UNASSESSED = "unassessed"


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    track: int
    person_id: str | None = None
    score: float | None = None
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class MatchedProbe:
    match: Match
    vector: Vector | None  # None if the face is partly covered
    is_good: bool  # good enough that a member would have been recognised


class Visit:
    """The probes of one face, from its coming into view until it has gone."""

    def __init__(self, number: int, now: float, tentative: bool = False) -> None:
        """A `tentative` visit began when a track's face seemed to change, which one bad frame can cause."""
        self.number, self.tries, self.seen_at = number, 0, now
        self.verdict: Verdict | None = None
        self.whereabouts = Whereabouts()
        self.has_ended = False
        self.has_shown_life = False
        self.is_fixture = False  # it has come back, as a portrait or a television does, and was reported before
        self._started_at, self._tentative = now, tentative
        self._probed_at, self._good_since = -math.inf, math.inf
        self._recent: deque[Match] = deque(maxlen=_WINDOW)
        self._vectors: deque[Vector] = deque(maxlen=_REFERENCE_PROBES)
        self._flaws: Counter[str] = Counter()
        self._probes, self._best = 0, Match(None, -math.inf)

    @property
    def person_id(self) -> str | None:
        return self.verdict.person_id if self.verdict else None

    @property
    def has_face(self) -> bool:
        return bool(self._vectors)

    @property
    def may_be_fixture(self) -> bool:
        """Whether it behaves like a face in a portrait or on a television. With a name, it takes more to say so."""
        has_stayed = self.whereabouts.keeps_its_spot and self.whereabouts.seconds_seen >= _FIXTURE_S
        if self.person_id:
            return has_stayed and self.whereabouts.is_motionless and not self.has_shown_life
        return has_stayed or self.whereabouts.is_motionless

    def wants_probe(self, now: float) -> bool:
        if self.verdict is None and self._probes < _EAGER_PROBES:
            return True
        return now - self._probed_at >= (_RECHECK_INTERVAL_S if self.verdict else _PROBE_INTERVAL_S) - 1e-6

    def distance_to(self, probe: MatchedProbe) -> float | None:
        if probe.vector is None or not self._vectors:
            return None
        return float(np.linalg.norm(probe.vector - np.mean(self._vectors, axis=0)))

    def resembles(self, probe: MatchedProbe, limit: float) -> bool | None:
        """None where there is no telling."""
        if self.person_id and probe.is_good and probe.match.person_id != self.person_id:
            limit *= _BENEFIT_OF_DOUBT
        distance = self.distance_to(probe)
        return None if distance is None else distance <= limit

    def add(self, probe: MatchedProbe | Flaw, now: float) -> None:
        if isinstance(probe, Flaw):
            self._flaws[probe] += 1
            return
        self._probed_at, self._probes, self.tries = now, self._probes + 1, self.tries + 1
        self._recent.append(probe.match)
        self._best = max(self._best, probe.match, key=lambda match: match.margin)
        if probe.vector is not None:
            self._vectors.append(probe.vector)
        if probe.is_good:
            self._good_since = min(self._good_since, now)

    def forget_matches(self) -> None:
        """For when the gallery has changed."""
        self._recent.clear()
        self.tries, self._best = 0, Match(None, -math.inf)
        self._probed_at, self._good_since = -math.inf, math.inf

    def identification(self, probes_needed: int = _PROBES_TO_AGREE, extra_margin: float = 0.0) -> Verdict | None:
        """Who the latest probes agree on. Similar frames are not independent, so agreement never lowers the
        threshold; and it rises with the number of tries, so that lingering gains a stranger nothing."""
        latest = list(self._recent)[-probes_needed:]
        if len(latest) < probes_needed or latest[-1].person_id is None:
            return None
        if any(match.person_id not in (None, latest[-1].person_id) for match in self._recent):
            return None
        margin = fmean(match.margin for match in latest)
        needed = extra_margin + math.log10(max(self.tries / _EAGER_PROBES, 1))
        if margin < needed or any(match.candidate != latest[-1].candidate or match.refusal for match in latest):
            return None
        return Verdict(Outcome.IDENTIFIED, self.number, latest[-1].person_id, score_of(margin))

    def verdict_by_waiting(self, now: float) -> Verdict | None:
        wait_s = _STRANGER_WAIT_S if self._best.margin < CLEARLY_A_STRANGER else _DOUBT_WAIT_S
        waited = now - self._good_since >= wait_s or now - self._started_at >= _POOR_VIEW_WAIT_S
        return self._without_a_name() if waited else None

    def verdict_on_leaving(self) -> Verdict | None:
        if self._tentative and self._probes < _EAGER_PROBES:
            return None
        if self._probes == 0 and self.seen_at - self._started_at < _GLIMPSE_S:
            return None
        lone_probe = self.identification(probes_needed=1, extra_margin=1) if self._probes == 1 else None
        return lone_probe or self._without_a_name()

    def _without_a_name(self) -> Verdict:
        if self._probes >= _PROBES_TO_AGREE or (self._probes and not self._flaws and self._best.margin < 0):
            score = self._best.refused("").score
            return Verdict(Outcome.UNKNOWN, self.number, score=score, reason=self._best.refusal or "no_match")
        reason = max(self._flaws, key=self._flaws.__getitem__, default="too_brief")
        return Verdict(Outcome.UNASSESSED, self.number, reason=reason)
