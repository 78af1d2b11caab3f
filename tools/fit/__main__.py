"""Fits the arrays in edge/features/fitted.npz, on the people of lfw-fit and fairface and nobody else.

    python -m tools.fit DATA [--all]

Each array is an aggregate of many people. A channel that is fitted again gives other scores, so every site must
rebuild its vectors and repeat its calibration. Run `python -m tools.accuracy DATA SCRATCH thresholds` afterwards.
"""

import argparse
from pathlib import Path

import numpy as np

from edge.features import fitted
from edge.features.constraint import Conditions
from edge.features.feature import Vector
from tools.fit.classic import RECIPES, fit_conditions, fit_cover, fit_lighting, fit_space
from tools.fit.learned import LearnedFit
from tools.fit.subjects import Subjects

_MOST_NUMBERS_IN_FULL = 4096  # larger arrays are stored at half precision


def save(group: str, arrays: dict[str, Vector]) -> None:
    """Replaces one group's arrays, and keeps the others."""
    with np.load(fitted.PATH) as stored:
        kept = {key: stored[key] for key in stored.files if not key.startswith(f"{group}:")}
    for name, array in arrays.items():
        kept[f"{group}:{name}"] = array.astype(np.float16 if array.size > _MOST_NUMBERS_IN_FULL else np.float32)
    np.savez_compressed(fitted.PATH, **kept)
    fitted.fitted.cache_clear()


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path, help="the folder that holds lfw-fit and fairface")
parser.add_argument("--all", action="store_true", help="not only those of the profile `fused`")
options = parser.parse_args()
lfw = Subjects.below(options.data / "lfw-fit")
if options.all:
    # The features further down read these three.
    save("landmarks", {"mean": np.mean([face.landmarks.points for face in lfw.faces], axis=0)})
    save("cover", fit_cover(lfw.faces))
    save("lighting", fit_lighting(lfw.faces))
    for recipe in RECIPES:
        save(recipe.feature.name, fit_space(recipe, lfw))
save(Conditions.name, fit_conditions(lfw.faces))
learned = LearnedFit(lfw, Subjects.below(options.data / "fairface"))
save(learned.feature.name, learned.arrays())
print(f"Wrote {fitted.PATH}: {fitted.PATH.stat().st_size / 1e6:.1f} MB")
