import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from edge.features.face_networks import own_network, sface
from edge.features.learned import Learned
from edge.vision import fetch, models
from edge.vision.align import align
from edge.vision.network import Network
from edge.vision.torch_file import read_weights
from tests.scenes import portrait


@pytest.fixture
def authors_site(tmp_path, own_models, monkeypatch):
    """The file that a loopback server offers for download. The learned model is missing locally."""
    site = tmp_path / "site"
    site.mkdir()
    (own_models / models.ORIGINALS[models.SFACE]).rename(site / "weights")
    (own_models / models.SFACE).unlink()
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(fetch, "SFACE_FOLDER_URL", f"http://127.0.0.1:{server.server_port}")
        yield site / models.ORIGINALS[models.SFACE]
        server.shutdown()


def test_the_learned_model_is_downloaded_and_converted(authors_site, lassogate):
    authors_site.with_name("weights").rename(authors_site)
    assert lassogate("models", "fetch").status == 0
    assert models.is_ready(models.SFACE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "404"), (b"<html>", "SHA-256")],
)
def test_a_bad_download_leaves_nothing_behind(authors_site, own_models, content, cause):
    if content:
        authors_site.write_bytes(content)
    with pytest.raises(models.ModelError, match=cause):
        fetch.fetch([models.SFACE], None, print)
    assert not list(own_models.glob("*sface*")) and all(path.is_file() for path in own_models.iterdir())


def test_fetching_from_a_folder_mends_what_is_corrupt(lassogate, request):
    sound = models.folder()
    own = request.getfixturevalue("own_models")
    (own / models.MESH).write_bytes(b"damaged")
    (own / models.SFACE).write_bytes((own / models.SFACE).read_bytes()[:-100])
    assert lassogate("models", "fetch", "--from", sound).status == 0
    assert models.is_ready(models.MESH) and models.is_ready(models.SFACE)


def test_a_folder_that_lacks_a_model_is_named(lassogate, own_models, tmp_path):
    (own_models / models.MESH).unlink()
    lassogate("models", "fetch", "--from", tmp_path).assert_one_line(1, f"does not hold {models.MESH}")


def test_the_converted_network_gives_the_published_values():
    rows, columns, channels = np.indices((112, 112, 3))
    (vector,) = sface().run(((7 * channels + 3 * rows + 5 * columns) % 256).astype(np.uint8))
    assert vector.ravel()[:4] == pytest.approx([0.5981, 0.5412, 0.0681, 0.0960], abs=0.05)


def test_the_converted_spoof_networks_give_the_published_values(spoof_networks):
    rows, columns, channels = np.indices((80, 80, 3))
    image = ((7 * channels + 3 * rows + 5 * columns) % 256).astype(np.uint8)
    near, wide = (Network(name, mean=0, scale=1)(image)[0].ravel() for name in models.SPOOF_MODELS)
    assert [*near, *wide] == pytest.approx([-3.3784, 2.9312, 0.4450, -6.9100, 5.1488, 1.7591], abs=1e-3)


def test_a_file_of_weights_can_name_no_code():
    with pytest.raises(pickle.UnpicklingError, match="no place"):
        read_weights(pickle.dumps(print))


def test_only_a_door_needs_the_spoof_networks(lassogate, state, own_models, orl):
    for path in own_models.glob("*MiniFASNet*"):
        path.unlink()
    fetched = lassogate("models", "fetch")
    assert fetched.status == 0 and "Only a [door]" in fetched.err
    assert lassogate("run", "--source", orl[0][0]).status == 0
    lassogate("config", "set", "door.factors=face")
    assert lassogate("models", "fetch").status == 1
    lassogate("run", "--source", orl[0][0]).assert_one_line(1, "lassogate models fetch")


def test_it_gives_a_face_nearly_the_vector_that_the_original_does(engine, orl):
    original = Learned(own_network(models.folder() / models.ORIGINALS[models.SFACE], centred=False))
    for image in (portrait(photos[0]) for photos in orl[:5]):
        face = align(image, *engine.landmarker.find(image))
        assert Learned(sface())(face) @ original(face) > 0.998
