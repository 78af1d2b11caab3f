"""A site that release 0.3.0 made, whose vectors and calibration belong to another network."""

import json
import threading

import numpy as np
import pytest

from edge.enrolment.sampling import take_samples
from edge.gallery.loader import GalleryLoader
from edge.gallery.updater import GalleryUpdater
from edge.gallery.vector_cache import VectorCache
from edge.recognition.probe import Probe
from edge.recognition.profile import Profile
from edge.recognition.settings import ChannelSettings
from edge.site.state import State, create_state
from edge.store.faces import unpack
from tests.brokers import eventually
from tests.old_stores import as_released
from tests.parts import running

OLD_PRODUCER = "learned/whole@f6133f04"
OLD_SIGNATURE = f"0.9 {OLD_PRODUCER} + 0.1 constraint/gradients/log@cf52067c"
UNCHANGED_SIGNATURE = "1 constraint/gradients/log@cf52067c"
LAST_SEEN = {"A": "2026-01-01T00:00:00.000Z", "B": None, "C": "2026-06-01T00:00:00.000Z"}


@pytest.fixture
def upgraded(tmp_path, monkeypatch, engine, orl):
    folder = tmp_path / "state"
    with as_released(3):
        create_state(folder, "fused").write_text('camera.source = "absent.mp4"')
        old = State(folder)
    for (name, last_seen), photos in zip(LAST_SEEN.items(), orl, strict=False):
        old.people.add(name, person_id=name)
        old.database.run("UPDATE people SET last_seen = ? WHERE id = ?", last_seen, name)
        for photo in photos[:2]:
            old.faces.cache(old.faces.add(name, take_samples(photo, engine)[0].packed), OLD_PRODUCER, np.ones(128))
    calibration = {"thresholds": {"whole": 0.9}, "people": 3, "tenfold": 0.05, "surely_same": 0, "within_visit": 1.25}
    for signature in (OLD_SIGNATURE, UNCHANGED_SIGNATURE):
        old.database.set(f"calibration/{signature}", json.dumps(calibration).encode())
    old.close()
    monkeypatch.setenv("LASSOGATE_STATE", str(folder))
    return State(folder)


def findings(lassogate):
    return {finding["subject"]: finding for finding in lassogate("doctor", "--json").lines}


def test_everybody_is_kept_and_the_old_calibration_is_reported_and_not_applied(upgraded, lassogate, orl):
    before = findings(lassogate)
    assert "6 faces" in before["vectors"]["text"] and "lassogate calibrate" in before["calibration"]["remedy"]
    named = lassogate("identify", *(photos[3] for photos in orl[:4]), "--json").lines
    assert [line["faces"][0]["name"] for line in named] == ["A", "B", "C", None]
    assert lassogate("calibrate", orl[5][0].parent).status == 0
    assert not {"vectors", "calibration"} & set(findings(lassogate))


def test_the_calibration_of_channels_that_have_not_changed_is_kept(upgraded):
    loader = GalleryLoader(upgraded, upgraded.config, Profile([ChannelSettings(feature="constraint")]))
    recogniser = loader.recogniser()
    assert (recogniser.threshold, recogniser.calibration.within_visit) == (0.9, 1.25)
    assert recogniser.is_calibrated and not loader.has_outdated_calibration


@pytest.mark.parametrize("most_people_weighed", [100, 1], ids=["small gallery", "large gallery"])
def test_the_daemon_recognises_the_most_recently_seen_first_and_resumes_where_it_stopped(
    upgraded, engine, orl, monkeypatch, most_people_weighed
):
    monkeypatch.setattr("edge.gallery.memory._MOST_PEOPLE_WEIGHED", most_people_weighed)
    monkeypatch.setattr("edge.gallery.updater._FIRST_ROUND_S", 0)
    rebuild, permits, rebuilt = VectorCache.rebuild, threading.Semaphore(0), []

    def when_permitted(cache, face_ids):
        if permits.acquire(timeout=0.2):
            rebuilt.append(upgraded.faces.owners_of(face_ids)[0])
            rebuild(cache, face_ids)

    def names(updater):
        faces = (unpack(take_samples(photos[3], engine)[0].packed) for photos in orl[:3])
        return [updater.recogniser.match(Probe(engine.profile, face)).person_id for face in faces]

    monkeypatch.setattr(VectorCache, "rebuild", when_permitted)
    updater = GalleryUpdater(GalleryLoader(upgraded, upgraded.config, engine.profile), upgraded.people)
    with running(updater.run):
        assert (updater.faces_to_rebuild, names(updater)) == (6, [None, None, None])
        permits.release()
        eventually(lambda: updater.people == 1)
        assert names(updater) == [None, None, "C"]
    updater = GalleryUpdater(GalleryLoader(upgraded, upgraded.config, engine.profile), upgraded.people)
    with running(updater.run):
        assert (updater.faces_to_rebuild, updater.people) == (4, 1)
        permits.release(2)
        eventually(lambda: updater.people == 3 and not updater.faces_to_rebuild)
        assert (rebuilt, names(updater)) == (["C", "A", "B"], ["A", "B", "C"])
    assert not upgraded.database.value("SELECT count(*) FROM vectors WHERE producer = ?", OLD_PRODUCER)
