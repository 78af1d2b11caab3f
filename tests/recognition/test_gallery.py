import numpy as np
import pytest

from edge.features.occlusion import View
from edge.recognition.gallery import Gallery
from edge.vision.align import align
from tests.scenes import portrait
from tools.fit import murky


def test_shared_grain_brings_strangers_no_nearer(engine, orl):
    profile, chance = engine.profile, np.random.default_rng(0)
    images = [[portrait(photo) for photo in photos[:4]] for photos in orl[:10]]
    clean = [[align(image, *engine.landmarker.find(image)) for image in person] for person in images]

    def nearest(people):
        rows = [profile.describe_for_gallery(face) for person in people[:5] for face in person]
        vectors = {channel: np.array([row[channel] for row in rows]) for channel in profile.channels}
        gallery = Gallery(profile, np.repeat(list("ABCDE"), 4).tolist(), vectors, cache_mb=0)
        strangers = (profile.describe(face, View.WHOLE) for person in people[5:] for face in person)
        return np.mean([gallery.weigh(stranger, View.WHOLE).distances.min() for stranger in strangers])

    assert nearest([[murky(face, chance) for face in person] for person in clean]) >= nearest(clean)


def test_a_person_left_out_is_as_if_not_enrolled(engine):
    profile, rng = engine.profile, np.random.default_rng(0)
    rows = {
        channel: rng.normal(0, channel.dim**-0.5, (9, channel.dim)).astype(np.float32) for channel in profile.channels
    }
    face = {channel: vectors[0] + vectors[8] for channel, vectors in rows.items()}
    left_out = Gallery(profile, list("AAABBBCCC"), rows, 16).weigh(face, View.WHOLE, without="C")
    absent = Gallery(profile, list("AAABBB"), {channel: rows[channel][:6] for channel in rows}, 16).weigh(
        face, View.WHOLE
    )
    assert left_out.strength == pytest.approx([*absent.strength, -np.inf], abs=1e-4)
