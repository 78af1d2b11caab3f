"""Keeps a USB card reader open, and says when it is lost."""

import logging
import threading
from contextlib import closing

from edge.access.events import EventType
from edge.devices.card_reader import CardReader
from edge.door.driver import DoorDriver
from edge.events.recorder import Recorder

_READ_WAIT_S, _REOPEN_PAUSE_S = 0.25, 1.0

log = logging.getLogger(__name__)


def watch_reader(path: str, door: DoorDriver, recorder: Recorder, finished: threading.Event) -> None:
    is_lost = False
    while not finished.is_set():
        try:
            with closing(CardReader(path)) as reader:
                if is_lost:
                    is_lost = False
                    recorder.report(EventType.READER_RESTORED)
                while not finished.is_set():
                    for number in reader.read(_READ_WAIT_S):
                        door.present_card(number, "usb")
        except OSError as error:
            if not is_lost:
                is_lost = True
                log.warning("cannot read the card reader %s: %s", path, error.strerror)
                recorder.report(EventType.READER_LOST, reason="no_device")
            finished.wait(_REOPEN_PAUSE_S)
