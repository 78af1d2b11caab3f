"""The learned channel's space: its whitening, its background atoms, and its measure of a poor image."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from tqdm import tqdm

from edge.features.face_networks import sface
from edge.features.feature import Vector, unit
from edge.features.learned import Learned
from edge.vision.face import AlignedFace
from tools.degradations import degraded, masked, murky, tightly_cropped
from tools.fit.statistics import class_means, made_up_people, whitening
from tools.fit.subjects import Subjects

_RIDGE = 0.7
_CLEAR_ATOMS, _POOR_ATOMS = 768, 384

_CONDITIONS: dict[str, Callable[[AlignedFace, np.random.Generator], AlignedFace]] = {
    "clear": lambda face, _: face,
    "degraded": degraded,
    "murky": murky,
    "cropped": tightly_cropped,
    "masked": masked,
    "degraded and cropped": lambda face, chance: tightly_cropped(degraded(face, chance), chance),
}
_POOR = ("murky", "degraded and cropped")


class LearnedFit:
    """Holds everybody's vectors in every condition, so that fits can be made quickly with some people left out.

    `repeated` has several photos of each person. `varied` has one of each, and more kinds of people.
    """

    def __init__(self, repeated: Subjects, varied: Subjects) -> None:
        self.feature = Learned(sface())
        self._labels, self._varied_photos = repeated.labels, varied.photos
        self._repeated, self._varied = self._describe(repeated.faces), self._describe(varied.faces)

    def arrays(self, left_out: Collection[Path] = ()) -> dict[str, Vector]:
        kept = [photo not in left_out for photo in self._varied_photos]
        varied = {condition: vectors[kept] for condition, vectors in self._varied.items()}
        mean = np.vstack([*self._repeated.values(), *varied.values()]).mean(axis=0)
        # Light, grain, cropping and masks then count as variation within a person.
        projection = whitening(
            np.vstack(list(self._repeated.values())), np.tile(self._labels, len(_CONDITIONS)), _RIDGE
        )

        def people(condition: str) -> Vector:
            means = class_means(unit((self._repeated[condition] - mean) @ projection), self._labels)
            return np.vstack([means, unit((varied[condition] - mean) @ projection)])

        def photos(condition: str) -> Vector:
            return unit((np.vstack([self._repeated[condition], varied[condition]]) - mean) @ projection)

        atoms = [made_up_people(people("clear"), _CLEAR_ATOMS), made_up_people(people(_POOR[-1]), _POOR_ATOMS)]
        clear, poor = np.vstack([photos("clear")] * len(_POOR)), np.vstack(list(map(photos, _POOR)))
        line = Ridge().fit(np.vstack([clear, poor]), np.repeat([0, 1], len(clear)))
        return {
            "mean": mean,
            "projection": projection,
            "background": unit(np.vstack(atoms)),
            "lift": np.array(0, np.float32),
            "murk": np.append(line.coef_, line.intercept_).astype(np.float32),
        }

    def _describe(self, faces: list[AlignedFace]) -> dict[str, Vector]:
        chance = np.random.default_rng(0)
        return {
            name: np.array([self.feature(alter(face, chance), True) for face in tqdm(faces, name, disable=None)])
            for name, alter in _CONDITIONS.items()
        }
