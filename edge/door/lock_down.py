"""The lock-down, which begins even while it cannot be saved, and ends only when that can."""

import threading
from collections.abc import Callable
from contextlib import suppress

from edge.access.events import EventType
from edge.events.recorder import Recorder
from edge.store.errors import StoreError
from edge.store.store import Store

_POLL_S = 0.2
_PATIENCE_S = 1.0


class LockDown:
    """Whether the door is locked down: as the store says, or as the daemon has been told and has yet to save."""

    def __init__(self, store: Store, recorder: Recorder, tell_pins: Callable[[bool], None]) -> None:
        self._store, self._recorder, self._tell_pins = store, recorder, tell_pins
        self._changing = threading.RLock()
        self._is_unsaved = False
        self._was_active = store.locked_down
        tell_pins(self._was_active)

    @property
    def is_active(self) -> bool:
        return self._is_unsaved or self._store.locked_down

    def begin(self, command_id: str | None = None) -> None:
        with self._changing:
            self._is_unsaved = True
            self._follow(command_id)
            with suppress(StoreError):
                self._save(True, patience_s=0)

    def lift(self, command_id: str) -> None:
        with self._changing:
            self._save(False, _PATIENCE_S)
            self._follow(command_id)

    def run(self, finished: threading.Event) -> None:
        """Follows the changes of other processes, and saves what could not be saved."""
        while not finished.wait(_POLL_S):
            with self._changing, suppress(StoreError):
                self._follow(None)
                if self._is_unsaved:
                    self._save(True, patience_s=0)

    def _save(self, is_active: bool, patience_s: float) -> None:
        with self._store.database.transaction(patience_s):
            self._store.locked_down = is_active
        self._is_unsaved = False

    def _follow(self, command_id: str | None) -> None:
        is_active = self.is_active
        if is_active != self._was_active:
            self._was_active = is_active
            self._tell_pins(is_active)
            event_type = EventType.LOCKED_DOWN if is_active else EventType.LOCK_DOWN_LIFTED
            self._recorder.report(event_type, command_id=command_id)
