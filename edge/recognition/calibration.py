"""Thresholds from a site's own faces: each member as a stranger to the rest, and any known non-members."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from edge.recognition.evidence import AnyGallery
from edge.recognition.profile import Profile
from edge.recognition.settings import LEVELS
from edge.recognition.thresholds import Calibration

_MOST_TRIALS = 300
_MOST_AUTOMATIC_RISE = 1.5  # tenfolds; without a bound, a household with twins would lock everybody out
_RATE = LEVELS["standard"].false_accept_rate
_FITTED_QUANTILE = 0.9  # only the upper half of the distribution matters


@dataclass(frozen=True, slots=True)
class StrangerModel:
    """The strength that strangers reach, as a normal distribution. A few outliers do not move it."""

    strengths: Sequence[float]

    @property
    def distribution(self) -> NormalDist:
        centre, high = np.quantile(self.strengths, [0.5, _FITTED_QUANTILE]).tolist()
        return NormalDist(centre, max((high - centre) / NormalDist().inv_cdf(_FITTED_QUANTILE), 1e-3))

    def rate_at(self, threshold: float) -> float:
        """The share of strangers that pass: as seen or as modelled, whichever is higher."""
        seen = float(np.mean(np.greater_equal(self.strengths, threshold)))
        return max(seen, 1 - self.distribution.cdf(threshold))

    def threshold_for(self, rate: float) -> float:
        return self.distribution.inv_cdf(1 - rate)


def safe_threshold(strengths: Sequence[float], widest_spread: float) -> float:
    """The strength that one in a thousand of such strangers reaches.

    Among a handful of people, one pair of look-alikes widens the fitted distribution greatly. So it is taken to reach
    no more than `widest_spread` above the median.
    """
    return min(StrangerModel(strengths).threshold_for(_RATE), float(np.median(strengths)) + widest_spread)


def members_as_strangers(gallery: AnyGallery) -> list[float]:
    """For faces spread evenly over the gallery: the best strength among the other people."""
    faces = gallery.spread_of_faces(_MOST_TRIALS) if len(gallery.people) > 1 else ()
    return [float(gallery.weigh(face, without=person).strength.max()) for person, face in faces]


def site_calibration(strengths: Sequence[float], people: int) -> Calibration:
    """A threshold that can stand alone. Real tails are longer than normal ones, so it also clears nearly every
    strength that was seen, and by more the fewer there were."""
    model = StrangerModel(strengths)
    tenfold = model.threshold_for(_RATE) - model.threshold_for(10 * _RATE)
    unseen_tenfolds = max(math.log10(1 / (_RATE * len(strengths))), 0)
    highest = float(np.quantile(strengths, 1 - _RATE))
    threshold = max(model.threshold_for(_RATE), highest + tenfold * unseen_tenfolds)
    return Calibration(threshold, people, tenfold)


def gallery_calibration(profile: Profile, gallery: AnyGallery | None) -> Calibration | None:
    """The floor that a gallery sets under the shipped threshold, by how alike its own people are."""
    shipped = profile.calibration
    if shipped is None or gallery is None or len(gallery.people) < 2:
        return None
    wanted = safe_threshold(members_as_strangers(gallery), shipped.widest_spread)
    usual = shipped.threshold_for(len(gallery.people), "standard")
    threshold = min(wanted, usual + _MOST_AUTOMATIC_RISE * shipped.tenfold)
    return replace(shipped, threshold=threshold, people=max(len(gallery.people), shipped.people))
