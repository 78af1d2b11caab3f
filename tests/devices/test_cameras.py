import itertools
import sys
import threading
import time
import types

import cv2
import numpy as np
import pytest

from edge.devices.camera import CameraError
from edge.devices.live_feed import LiveFeed
from edge.devices.opencv_capture import OpenCvCamera, VideoFile
from edge.devices.picamera import PiCamera
from tests.brokers import eventually
from tests.parts import running
from tests.scenes import NetworkCamera

RED = np.full((48, 64, 3), (255, 0, 0), np.uint8)


class FakePicamera2:
    """With the real one's traps: format names read backwards, and a quiet sensor blocks capture and close."""

    present, quiet, closed = True, False, 0

    def __init__(self):
        if not self.present:
            raise RuntimeError("No camera number 0 found")
        self.job_queued = self.started = False

    def create_video_configuration(self, main, buffer_count=6, queue=True):
        return {"main": {"format": "XBGR8888"} | main}

    def configure(self, configuration):
        self.main = configuration["main"]

    def start(self):
        self.started = True

    def capture_array(self, name="main", wait=None):
        assert self.started
        if self.quiet:
            assert wait and wait is not True, "this would block for ever"
            self.job_queued = True
            raise TimeoutError
        time.sleep(0.01)
        pixel = {"BGR888": (255, 0, 0), "RGB888": (0, 0, 255), "XBGR8888": (255, 0, 0, 255)}[self.main["format"]]
        return np.full((*self.main["size"][::-1], len(pixel)), pixel, np.uint8)

    def cancel_all_and_flush(self):
        self.job_queued = False

    def close(self):
        assert not self.job_queued, "this would block for ever"
        type(self).closed += 1


@pytest.fixture
def picamera2(monkeypatch):
    fake = type("Picamera2", (FakePicamera2,), {})
    monkeypatch.setitem(sys.modules, "picamera2", types.SimpleNamespace(Picamera2=fake))
    return fake


def test_a_pi_camera_gives_rgb_and_is_reopened_after_being_missing_or_going_quiet(picamera2):
    picamera2.present = False
    feed = LiveFeed(lambda: PiCamera((64, 48), stall_s=1))
    with running(feed.run):
        assert "no Pi camera found" in eventually(lambda: feed.fault)
        picamera2.present = True
        np.testing.assert_array_equal(feed.take(10).image, RED)
        picamera2.quiet = True
        assert "stopped sending" in eventually(lambda: feed.fault)
        assert picamera2.closed >= 1
        picamera2.quiet = False
        eventually(lambda: feed.fault is None)


def test_a_slow_reader_gets_the_newest_frame_and_never_the_same_twice():
    numbers, caught_up, done = itertools.count(), threading.Event(), threading.Event()

    def read():
        if (number := next(numbers)) == 100:
            caught_up.set()
            done.wait()
        return np.array(number)

    feed = LiveFeed(lambda: types.SimpleNamespace(read=read, close=lambda: None))
    with running(feed.run):
        caught_up.wait()
        taken = feed.take(1).image, feed.take(0.05)
        done.set()
    assert taken == (99, None)


def test_a_stream_gives_rgb_and_its_errors_hold_no_secret():
    with NetworkCamera() as server:
        server.image = RED
        url = server.url.replace("//", "//user:secret@") + "?token=secret"
        np.testing.assert_allclose(OpenCvCamera.stream(server.url, 5).read(), RED, atol=3)
    with pytest.raises(CameraError, match=r"camera at 127\.0\.0\.1:\d+; check") as raised:
        OpenCvCamera.stream(url, 5)
    assert "secret" not in str(raised.value)


def test_a_frame_that_a_timeout_flushes_out_is_not_taken_for_new():
    def read():
        time.sleep(0.06)
        return True, RED.copy()

    capture = types.SimpleNamespace(isOpened=lambda: True, get=lambda _: 64, read=read)
    with pytest.raises(CameraError, match="stopped sending"):
        OpenCvCamera(capture, "at the door", stall_s=0.05).read()


def test_a_video_keeps_its_own_clock(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "red.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 8, (64, 48))
    for _ in range(4):
        writer.write(RED[..., ::-1].copy())
    writer.release()
    odd_name = (tmp_path / "red.avi").rename(tmp_path / "r\udce9d.avi")
    frames = list(VideoFile(odd_name))
    assert [frame.time_s for frame in frames] == [0, 0.125, 0.25, 0.375]
    np.testing.assert_allclose(frames[-1].image, RED, atol=4)
