import numpy as np
import pytest

from edge.features.boxes import constraint_boxes
from edge.features.occlusion import find_cover
from edge.recognition.channel import make_feature
from edge.recognition.settings import ChannelSettings
from edge.vision.align import align
from edge.vision.face import AlignedFace, Landmarks
from tests.scenes import portrait
from tools.degradations import paint

CHANNELS = [
    ({"feature": "downsample", "dim": 30}, 30),
    ({"feature": "downsample", "dim": 127}, 127),
    ({"feature": "random", "dim": 60}, 60),
    ({"feature": "constraint", "sampling": "downsample", "dim": 123}, 123),
    ({"feature": "constraint", "sampling": "random", "lighting": "quotient"}, 240),
    ({"feature": "constraint"}, 2048),
    ({"feature": "constraint", "lighting": "quotient"}, 2048),
    ({"feature": "geometry"}, 210),
    ({"feature": "learned"}, 128),
]


@pytest.fixture(scope="module")
def faces(engine, orl):
    images = [[portrait(photo) for photo in photos[:4]] for photos in orl[:5]]
    return [[align(image, *engine.landmarker.find(image)) for image in person] for person in images]


@pytest.mark.parametrize(("settings", "length"), CHANNELS, ids=str)
def test_each_feature_puts_one_persons_faces_closer_than_two_peoples(faces, settings, length):
    feature = make_feature(ChannelSettings(**settings))
    vectors = np.array([feature(face) for person in faces for face in person])
    assert (vectors.shape, vectors.dtype) == ((20, length), np.float32)
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    same = np.arange(20)[:, None] // 4 == np.arange(20) // 4
    assert distances[same & ~np.eye(20, dtype=bool)].mean() < 0.95 * distances[~same].mean()


@pytest.mark.parametrize(("settings", "length"), CHANNELS, ids=str)
def test_a_black_image_gives_finite_numbers(faces, settings, length):
    black = AlignedFace(np.zeros_like(faces[0][0].image), faces[0][0].landmarks)
    assert np.isfinite(make_feature(ChannelSettings(**settings))(black)).sum() == length


@pytest.mark.parametrize("lighting", ["log", "quotient"])
def test_normalising_the_light_lessens_the_effect_of_a_side_lamp(faces, lighting):
    face = faces[0][0]
    lit = AlignedFace((face.image * np.linspace(0.05, 1.1, 192)[:, None] ** 2).astype(np.uint8), face.landmarks)

    def change(method):
        feature = make_feature(ChannelSettings(feature="constraint", sampling="downsample", lighting=method))
        return np.linalg.norm(feature(face) - feature(lit))

    assert change(lighting) < change("none")


def test_the_boxes_are_the_thesiss():
    points = np.zeros((468, 3), np.float32)
    points[[33, 133, 362, 263], :2] = [(-10, 0), (10, 0), (90, 0), (110, 0)]
    points[[129, 358, 61, 291], :2] = [(30, 60), (70, 60), (20, 100), (80, 100)]
    expected = [(-30, -40, 60, 60), (70, -40, 60, 60), (30, 40, 40, 30), (14, 82, 72, 36)]
    np.testing.assert_allclose(constraint_boxes(Landmarks(points)), expected)


@pytest.mark.parametrize("part", ["mask", "eyes"])
def test_a_cover_is_found_and_a_bare_face_has_none(faces, part):
    for seed, face in enumerate(person[0] for person in faces):
        covered = AlignedFace(face.image.copy(), face.landmarks)
        paint(covered.image, face.landmarks, part, np.random.default_rng(seed))
        cover = find_cover(covered)
        assert cover.is_possible and not cover.hides_everything and not find_cover(face).is_possible
        assert cover.hides_mouth == (part == "mask")
