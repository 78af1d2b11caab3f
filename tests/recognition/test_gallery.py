import numpy as np
import pytest

from edge.features.feature import unit
from edge.features.fitted import average_face
from edge.recognition.gallery import Gallery
from edge.vision.align import align
from tests.scenes import portrait
from tools.degradations import murky


def test_shared_grain_brings_strangers_no_nearer(engine, orl):
    profile, chance = engine.profile, np.random.default_rng(0)
    images = [[portrait(photo) for photo in photos[:4]] for photos in orl[:10]]
    clean = [[align(image, *engine.landmarker.find(image)) for image in person] for person in images]

    def nearest(people):
        rows = [profile.describe(face, thorough=True) for person in people[:5] for face in person]
        vectors = {channel: np.array([row[channel] for row in rows]) for channel in profile.channels}
        gallery = Gallery(profile, np.repeat(list("ABCDE"), 4).tolist(), vectors, cache_mb=0)
        strangers = (profile.describe(face) for person in people[5:] for face in person)
        return np.mean([gallery.weigh(stranger).distances.min() for stranger in strangers])

    assert nearest([[murky(face, chance) for face in person] for person in clean]) >= nearest(clean)


def test_a_person_left_out_is_as_if_not_enrolled(engine):
    profile, rng = engine.profile, np.random.default_rng(0)
    rows = {
        channel: rng.normal(0, channel.dim**-0.5, (9, channel.dim)).astype(np.float32) for channel in profile.channels
    }
    face = {channel: vectors[0] + vectors[8] for channel, vectors in rows.items()}
    left_out = Gallery(profile, list("AAABBBCCC"), rows, 16).weigh(face, without="C")
    absent = Gallery(profile, list("AAABBB"), {channel: rows[channel][:6] for channel in rows}, 16).weigh(face)
    assert left_out.strength == pytest.approx([*absent.strength, -np.inf], abs=1e-4)


def test_a_stranger_is_no_nearer_to_many_photos_than_to_one_in_their_direction(engine):
    profile, rng = engine.profile, np.random.default_rng(0)
    many = {channel: unit(rng.normal(0.1, 0.1, (12, channel.dim))) for channel in profile.channels}
    one = {channel: unit(vectors.mean(axis=0, keepdims=True)) for channel, vectors in many.items()}
    stranger = profile.describe(average_face())
    distances = [Gallery(profile, ["A"] * 12, many).weigh(stranger), Gallery(profile, ["A"], one).weigh(stranger)]
    assert distances[0].distances == pytest.approx(distances[1].distances, abs=0.02)


def test_only_shared_conditions_are_discounted_and_opposite_ones_earn_nothing(engine):
    profile, rng = engine.profile, np.random.default_rng(0)
    enrolled = {channel: unit(rng.normal(size=(1, channel.dim))) for channel in profile.channels}
    gallery, conditions = Gallery(profile, ["A"], enrolled), enrolled[profile.conditions][0]
    same, unrelated, opposite = (
        gallery.weigh({profile.main_channel: enrolled[profile.main_channel][0], profile.conditions: each}).strength[0]
        for each in (conditions, 0 * conditions, -conditions)
    )
    assert same < unrelated - 0.5 * profile.calibration.tenfold and opposite == unrelated
