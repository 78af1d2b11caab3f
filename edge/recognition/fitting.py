"""Fits whichever of some channels need it, in one pass over the faces."""

from collections.abc import Iterable, Sequence

import numpy as np

from edge.errors import UsageError
from edge.features.pixels import small_face
from edge.features.subspace import Arrays
from edge.recognition.settings import SUBSPACES, ChannelSettings
from edge.vision.face import AlignedFace

MAX_FACES = 20_000


def fit_channels(
    channels: Sequence[ChannelSettings], examples: Iterable[tuple[str, AlignedFace]], seed: int = 0
) -> dict[str, Arrays]:
    """By each channel's `fit_key`. `examples` are faces with their people, and are not read if nothing needs them."""
    wanted = {channel.fit_key: channel for channel in channels if channel.fit_key}
    if not wanted:
        return {}
    try:
        from edge.features.quotient_fitting import fit_lights
        from edge.features.subspace_fitting import fit_subspace
    except ImportError as error:
        raise UsageError("fitting needs scikit-learn and SciPy; install the extra `[lab]`") from error
    people: list[str] = []
    rows = []
    for person, face in examples:
        if len(people) == MAX_FACES:
            raise UsageError(f"at most {MAX_FACES:,} faces can be fitted on; give a folder with fewer")
        people.append(person)
        rows.append([small_face(face, channel.lighting or "none") for channel in wanted.values()])
    if not rows:
        raise UsageError("there are no faces to fit on")
    labels, fits = np.unique(people, return_inverse=True)[1], {}
    for column, (key, channel) in enumerate(wanted.items()):
        pixels = np.array([row[column] for row in rows])
        if channel.feature in SUBSPACES:
            fits[key] = fit_subspace(channel.feature, pixels, labels, channel.dim, seed)
        else:
            fits[key] = fit_lights(channel.feature, pixels, channel.dim, seed)
    return fits
