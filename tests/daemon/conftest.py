import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from tests.doors import Site
from tests.scenes import NetworkCamera


@pytest.fixture
def pins(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    return Device.pin_factory.pin


@pytest.fixture
def site(lassogate, state, orl, mosquitto, spoof_stand_ins):
    """A door with keys and a member, A; its camera; and Mosquitto, not yet started."""
    assert lassogate("enroll", "A", *orl[4][:5], "--allow").status == 0
    with NetworkCamera(fps=15) as camera:
        yield Site(state.folder, camera, mosquitto, orl)
