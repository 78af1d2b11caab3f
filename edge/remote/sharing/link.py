"""The daemon's thread for sharing. It has a connection of its own, so that no unlock waits behind a roster."""

import logging
import threading
from contextlib import closing, suppress

from edge.devices.mqtt import Broker
from edge.devices.mqtt_stepped import SteppedConnection
from edge.errors import LassogateError
from edge.gallery.memory import Budget
from edge.remote.sharing.follower import Follower
from edge.remote.sharing.keys import CONDITION, KEYS, WITHDRAWING, stored_keys
from edge.remote.sharing.messages import Condition
from edge.remote.sharing.owner import Owner, withdraw
from edge.site.state import State
from edge.store.database import StoreError

_PAUSE_S = 1.0
ADVICE: dict[str, str] = {
    "offline": "check the broker, and that its ACL allows the roster's topics",
    "stalled": "check that the owner's daemon runs, and that the broker's ACL lets this door read its roster",
    "wrong_key": "the owner has new keys, or a later release; upgrade, and follow a new invitation",
    "full": "some people's faces do not fit here; raise memory.limit_mb",
}

log = logging.getLogger(__name__)


class Link:
    def __init__(self, state: State, broker: Broker, budget: Budget) -> None:
        self._state, self._broker, self._budget = state, broker, budget
        self._complaint = ""

    def run(self, finished: threading.Event) -> None:
        """Sharing can begin, change and end while it runs."""
        while True:
            try:
                self._serve(finished)
            except Exception as error:  # noqa: BLE001  (whatever a broker sends, the door must go on)
                cause = str(error) if isinstance(error, LassogateError) else type(error).__name__
                if cause != self._complaint:
                    log.warning("the roster cannot be shared: %s", cause)
                self._complaint = cause
            with suppress(StoreError):
                self._tell("offline")
            if finished.wait(_PAUSE_S):
                return

    def _serve(self, finished: threading.Event) -> None:
        state = self._state
        sealed, keys, withdrawing = (
            state.database.setting(KEYS),
            stored_keys(state),
            state.database.setting(WITHDRAWING),
        )
        if not (keys or withdrawing):
            return

        def goes_on() -> bool:
            return not finished.is_set() and state.database.setting(KEYS) == sealed

        with closing(SteppedConnection(self._broker, f"lassogate-{state.config.device}.roster")) as connection:
            if keys is None:
                withdraw(state, withdrawing, connection)
            elif keys.private:
                producers = {channel.producer for channel in self._budget.profile.channels}
                Owner(state, keys, connection, producers).serve(goes_on, self._tell)
            else:
                Follower(state, keys, connection, self._budget).serve(goes_on, self._tell)

    def _tell(self, condition: Condition) -> None:
        database = self._state.database
        if database.setting(KEYS) and condition != database.setting(CONDITION):
            database.set(CONDITION, condition)
            if condition == "in_step":
                self._complaint = ""
            elif condition in ADVICE and condition != "offline":
                log.warning("the shared roster is %s: %s", condition, ADVICE[condition])
