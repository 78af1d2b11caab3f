import gc
import io
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import psutil
import pytest

from edge.cli.main import configure_libraries, main

configure_libraries()

# ruff: noqa: E402
from edge.config.settings import Config
from edge.gallery.engine import Engine
from edge.lab.sample_faces import sample_faces
from edge.site.state import State, create_state
from edge.vision import models
from edge.vision.fetch import fetch
from tests.brokers import MOSQUITTO, EmbeddedBroker, Mosquitto, require_tool
from tools.research_models import fetch_sface, fetch_spoof_networks, with_spoof_stand_ins

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("LASSOGATE_DATA", ROOT.parent / "shared" / "data"))


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=8, help="how many processes the fault suite kills")


def pytest_sessionstart(session):
    """Before any worker starts, so that each download happens once."""
    os.environ["LASSOGATE_MODELS"] = str(platformdirs.user_cache_path("lassogate") / "test-models")
    if not hasattr(session.config, "workerinput"):
        fetch(models.LANDMARK_MODELS, None, print)
        fetch_sface()
        fetch_spoof_networks(DATA.parent / "models")
        sample_faces()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With the research data at hand, a test that needs it may not be skipped, whatever the reason."""
    report = yield
    if report.skipped and "data" in item.fixturenames and os.environ.get("LASSOGATE_REQUIRE_DATA"):
        report.outcome, report.longrepr = "failed", f"skipped although the data is there: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the research data sets; see docs/development.md")
    return DATA


@pytest.fixture(autouse=True)
def no_second_download(monkeypatch, tmp_path):
    monkeypatch.setattr("edge.vision.fetch.SPOOF_FOLDER_URL", (tmp_path / "absent").as_uri())


@pytest.fixture(autouse=True)
def few_open_files(monkeypatch):
    """A daemon that runs in this process leaves its threads' connections to the collector. Past 1,024 open files,
    paho cannot watch a socket."""
    monkeypatch.setattr(gc, "freeze", lambda: None)
    if psutil.Process().num_fds() > 200:
        gc.collect()


@pytest.fixture
def spoof_networks():
    if not all(map(models.is_ready, models.SPOOF_MODELS)):
        pytest.skip("needs the MiniFASNets, which could not be fetched; see docs/development.md")


@pytest.fixture
def spoof_stand_ins(tmp_path, monkeypatch):
    monkeypatch.setenv("LASSOGATE_MODELS", str(with_spoof_stand_ins(tmp_path / "with-stand-ins")))


@pytest.fixture(scope="session")
def orl():
    """The photos of each ORL subject who has at least eight."""
    return [photos for photos in sample_faces().values() if len(photos) >= 8]


@pytest.fixture(scope="session")
def engine():
    return Engine.load(Config())


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def assert_one_line(self, status, cause):
        assert (self.status, self.out, self.err.count("\n")) == (status, "", 1), self
        assert cause in self.err


@pytest.fixture
def lassogate(monkeypatch, capfd):
    def run(*arguments, typed=""):
        capfd.readouterr()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        monkeypatch.setattr(sys, "argv", ["lassogate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return CommandResult(ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def state(tmp_path, monkeypatch):
    """A new state folder, which commands use by default."""
    folder = tmp_path / "state"
    create_state(folder, "fused")
    (folder / "config.toml").write_text('device = "door"\n')
    monkeypatch.setattr("edge.daemon.frame_loop.resident_mb", lambda: 0)  # in this process, it would be pytest's
    monkeypatch.setenv("LASSOGATE_STATE", str(folder))
    return State(folder)


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    """A copy of the models, to damage."""
    folder = shutil.copytree(models.folder(), tmp_path / "models", ignore=shutil.ignore_patterns("sample-faces"))
    monkeypatch.setenv("LASSOGATE_MODELS", str(folder))
    return folder


@pytest.fixture
def mosquitto(tmp_path):
    """Not yet started."""
    require_tool(MOSQUITTO, "Mosquitto")
    broker = Mosquitto(tmp_path / "mosquitto")
    yield broker
    broker.stop()


@pytest.fixture
def broker(request):
    """Mosquitto, or the embedded broker where that is absent. Not yet started."""
    if MOSQUITTO or os.environ.get("LASSOGATE_REQUIRE_TOOLS"):
        yield request.getfixturevalue("mosquitto")
    else:
        embedded = EmbeddedBroker()
        yield embedded
        embedded.stop()
