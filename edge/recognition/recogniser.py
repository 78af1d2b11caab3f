"""The open-set decision for one image: this person, or nobody."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from edge.features.occlusion import View
from edge.recognition.evidence import AnyGallery, Evidence
from edge.recognition.probe import Probe
from edge.recognition.profile import Calibration, Profile
from edge.recognition.settings import Security
from edge.vision.quality import Flaw

MIN_CONCENTRATION = 0.15
_MIN_LEAD = 1.0  # over the runner-up, in tenfolds
_CLOSE_CALL = 1.0  # tenfolds from the threshold, within which a thorough look is worth its time
_REFUSED = -0.01
# Only to rank faces by until there is a calibration. It names nobody.
_PROVISIONAL = Calibration(dict.fromkeys(View, 0.5), 100, 0.1)


@dataclass(frozen=True, slots=True)
class Match:
    candidate: str | None  # the id of the person most like this face, whether or not like enough
    margin: float  # above the threshold, in tenfolds: with each, a stranger is about ten times less likely
    view: View = View.WHOLE
    refusal: str | None = None  # why the margin was held below 0
    evidence: Evidence | None = None

    @property
    def person_id(self) -> str | None:
        return self.candidate if self.margin >= 0 else None

    @property
    def score(self) -> float:
        return score_of(self.margin)

    def refused(self, reason: str) -> "Match":
        return replace(self, margin=min(self.margin, _REFUSED), refusal=self.refusal or reason)


def score_of(margin: float) -> float:
    """From 0 to 1, and 0.5 at the threshold. The odds double with each tenfold."""
    return round(0.5 + 0.5 * math.tanh(margin * math.log(2) / 2), 6)


class Recogniser:
    def __init__(
        self,
        profile: Profile,
        gallery: AnyGallery | None,
        security: Security = "standard",
        calibration: Calibration | None = None,
        floors: Sequence[Calibration] = (),
    ) -> None:
        """`calibration` stands in where the profile has none. `floors` can only raise the thresholds."""
        self.profile, self.gallery = profile, gallery
        self.is_calibrated = bool(profile.calibration or calibration)
        self.calibration = profile.calibration or calibration or _PROVISIONAL
        people = len(gallery.people) if gallery else 0
        usual = self.calibration.threshold(View.WHOLE, people, security)
        self._for_size = (
            self.calibration.tenfold * self.calibration.tenfolds_for(people) if profile.calibration else 0.0
        )
        rise = max([0, *(floor.threshold(View.WHOLE, people, security) - usual for floor in floors)])
        self.thresholds = {
            view: self.calibration.threshold(view, people, security) + rise
            for view in profile.views
            if view in self.calibration.thresholds
        }

    def match(self, probe: Probe, flaw: Flaw | None = None, without: str | None = None) -> Match:
        """`without` is a person to leave out."""
        match = self._match_visible_part(probe, without)
        if flaw:
            match = match.refused(flaw)
        return match if self.is_calibrated else match.refused("uncalibrated")

    def verify(self, probe: Probe, flaw: Flaw | None, person_id: str) -> Match:
        """One to one. The others still compete, so a member cannot pass as a look-alike member; but they are no
        further chances for an impostor, so the threshold does not rise with their number."""
        alone = copy(self)
        alone.thresholds = {view: threshold - self._for_size for view, threshold in self.thresholds.items()}
        match = alone.match(probe, flaw)
        if match.candidate == person_id or match.evidence is None:
            return match
        if person_id not in match.evidence.people:  # not on the shortlist, or enrolled a moment ago
            return Match(person_id, -math.inf, match.view)
        strength = match.evidence.strength[match.evidence.people.index(person_id)]
        return replace(match, candidate=person_id, margin=min(alone._margin(strength, match.view), _REFUSED))

    def _match_visible_part(self, probe: Probe, without: str | None) -> Match:
        cover = probe.cover
        has_partial_view = cover.rest is not View.WHOLE and cover.rest in self.thresholds
        if has_partial_view and cover.certain:
            match = self._match_view(probe, cover.rest, without)
            return match.refused(Flaw.COVERED) if cover.nothing_left else match
        match = self._match_view(probe, View.WHOLE, without)
        if cover.certain:
            return match.refused(Flaw.COVERED)
        if has_partial_view and match.margin < 0:
            return max(match, self._match_view(probe, cover.rest, without), key=lambda match: match.margin)
        return match

    def _match_view(self, probe: Probe, view: View, without: str | None) -> Match:
        match = self._decide(probe, view, False, without)
        return self._decide(probe, view, True, without) if abs(match.margin) < _CLOSE_CALL else match

    def _decide(self, probe: Probe, view: View, thorough: bool, without: str | None) -> Match:
        if self.gallery is None:
            return Match(None, -math.inf, view)
        evidence = self.gallery.weigh(probe.description(view, thorough), view, without)
        strength, best = evidence.strength, evidence.candidate
        match = Match(evidence.people[best], self._margin(strength[best], view), view, None, evidence)
        return match.refused("ambiguous") if match.margin >= 0 and not self._is_clear(evidence) else match

    def _is_clear(self, evidence: Evidence) -> bool:
        strength, best = evidence.strength, evidence.candidate
        lead = strength[best] - np.delete(strength, best).max(initial=-np.inf)
        # The code may give all the weight to one of two twins, so the other's distance is checked as well.
        has_double = (np.delete(evidence.distances, best) < self.calibration.surely_same).any()
        is_concentrated = evidence.concentration >= MIN_CONCENTRATION
        return bool(lead >= _MIN_LEAD * self.calibration.tenfold and is_concentrated and not has_double)

    def _margin(self, strength: float, view: View) -> float:
        return float((strength - self.thresholds[view]) / self.calibration.tenfold)
