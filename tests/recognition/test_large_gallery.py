import numpy as np
import pytest

from edge.features.feature import unit
from edge.gallery.loader import GalleryLoader
from edge.recognition.gallery import Gallery
from edge.recognition.large_gallery import LargeGallery
from tests.scenes import portrait
from tools.rig import configured, play

PEOPLE = 130


@pytest.fixture
def crowd(engine):
    """Three vectors each of made-up people, and a fourth to try."""
    rng = np.random.default_rng(0)

    def draw(channel):
        centres = rng.normal(0, 0.9 * channel.dim**-0.5, (PEOPLE, 1, channel.dim))
        return unit(rng.normal(centres, 0.4 * channel.dim**-0.5, (PEOPLE, 4, channel.dim)))

    return {channel: draw(channel) for channel in engine.profile.channels}


def both_galleries(engine, crowd):
    owners, rows = (
        [str(row // 3) for row in range(3 * PEOPLE)],
        {c: v[:, :3].reshape(-1, c.dim) for c, v in crowd.items()},
    )
    large = LargeGallery(engine.profile, lambda channel, face_ids, _: rows[channel][face_ids])
    for part in (np.s_[:100], np.s_[100:]):
        large.add(range(3 * PEOPLE)[part], owners[part], rows[engine.profile.main_channel][part])
    return Gallery(engine.profile, owners, rows), large


def test_the_shortlist_finds_the_same_person_at_nearly_the_same_strength(engine, crowd):
    exact, large = both_galleries(engine, crowd)
    for person in range(0, PEOPLE, 9):
        face = {channel: vectors[person, 3] for channel, vectors in crowd.items()}
        expected, found = exact.weigh(face), large.weigh(face)
        assert found.people[found.candidate] == expected.people[expected.candidate] == str(person)
        assert found.strength.max() == pytest.approx(expected.strength.max(), abs=0.005)
        assert str(person) not in large.weigh(face, without=str(person)).people


def test_a_twin_with_no_weight_in_the_code_is_on_the_shortlist_and_the_removed_are_not(engine, crowd):
    for vectors in crowd.values():
        vectors[7] = vectors[5]
    _, large = both_galleries(engine, crowd)
    face = {channel: vectors[5, 3] for channel, vectors in crowd.items()}
    assert {"5", "7"} <= set(large.weigh(face).people)
    large.keep_only(np.delete(np.arange(3 * PEOPLE), [15, 16, 17, 21]))
    evidence = large.weigh(face)
    assert "5" not in {*evidence.people, *large.people} and evidence.people[evidence.candidate] == "7"


def test_a_large_roster_follows_the_store_in_place(engine, crowd, state, lassogate, orl):
    loader = GalleryLoader(state, state.config, engine.profile)
    with state.people.changing():
        for person in range(PEOPLE):
            person_id = state.people.add(str(person))
            for sample in range(3):
                description = {channel: vectors[person, sample] for channel, vectors in crowd.items()}
                loader.vectors.store(state.faces.add(person_id, b""), description)
    gallery = loader.gallery()
    assert lassogate("enroll", "A", *orl[0][:5]).status == 0
    assert "enrolled as 'A'" in lassogate("enroll", "B", orl[0][5], orl[0][7]).err
    assert loader.gallery() is gallery and len(gallery.people) == PEOPLE + 1
    assert lassogate("identify", orl[0][6], "--json").json["faces"][0]["name"] == "A"
    assert lassogate("verify", "7", orl[0][6]).status == 1 and lassogate("calibrate").status == 0
    assert [event.name for event in play(configured(state.folder, ""), engine, [portrait(orl[0][6])] * 3, 5)] == ["A"]
    lassogate("people", "remove", "A")
    assert loader.gallery() is gallery and len(gallery.people) == PEOPLE
    for person in range(40):
        state.people.remove(state.people.require(str(person)).id)
    assert isinstance(loader.gallery(), Gallery)
