import bz2
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from edge.vision import fetch, models


@pytest.fixture
def authors_site(tmp_path, own_models, monkeypatch):
    """The file that a loopback server offers for download. The learned model is missing locally."""
    site = tmp_path / "site"
    site.mkdir()
    (own_models / models.DLIB_WEIGHTS).rename(site / "weights")
    (own_models / models.LEARNED).unlink()
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(fetch, "DLIB_URL", f"http://127.0.0.1:{server.server_port}/weights.bz2")
        yield site / "weights.bz2"
        server.shutdown()


def test_the_learned_model_is_downloaded_and_converted(authors_site, lassogate):
    authors_site.write_bytes(bz2.compress(authors_site.with_suffix("").read_bytes(), 1))
    assert lassogate("models", "fetch").status == 0
    assert models.is_ready(models.LEARNED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "404"),
        (bz2.compress(b"other"), "SHA-256"),
        (bz2.compress(b"cut short")[:-9], "cannot download"),
        (b"<html>", "cannot download"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(authors_site, own_models, content, cause):
    if content:
        authors_site.write_bytes(content)
    with pytest.raises(models.ModelError, match=cause):
        fetch.fetch([models.LEARNED], None, print)
    assert {path.name for path in own_models.iterdir()} == set(models.LANDMARK_MODELS)


def test_fetching_from_a_folder_mends_what_is_corrupt(lassogate, request):
    sound = models.folder()
    own = request.getfixturevalue("own_models")
    (own / models.MESH).write_bytes(b"damaged")
    (own / models.LEARNED).write_bytes((own / models.LEARNED).read_bytes()[:-100])
    assert lassogate("models", "fetch", "--from", sound).status == 0
    assert models.is_ready(models.MESH) and models.is_ready(models.LEARNED)


def test_a_folder_that_lacks_a_model_is_named(lassogate, own_models, tmp_path):
    (own_models / models.MESH).unlink()
    lassogate("models", "fetch", "--from", tmp_path).assert_one_line(1, f"does not hold {models.MESH}")
