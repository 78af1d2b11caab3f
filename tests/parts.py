"""Single parts of the daemon, running as they do inside it."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

from edge.daemon.supervisor import Supervisor
from edge.events.announcements import Announcements
from edge.events.recorder import Recorder


@dataclass
class Recording:
    recorder: Recorder
    announcements: Announcements
    wake: threading.Event
    supervisor: Supervisor


@contextmanager
def recording(state, stop=None):
    wake = threading.Event()
    announcements = Announcements(state.events.last_seq, wake)
    recorder = Recorder(state.events, state.clock, announcements, "door", replay=False)
    supervisor = Supervisor(recorder, stop or threading.Event())
    with supervisor.running({"log": recorder.run}, essential=True):
        yield Recording(recorder, announcements, wake, supervisor)


@contextmanager
def running(part):
    finished = threading.Event()
    thread = threading.Thread(target=part, args=[finished])
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
