"""The daemon's thread for sharing. It has a connection of its own, so that no unlock waits behind a roster."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from edge.devices.mqtt import Broker
from edge.devices.mqtt_stepped import SteppedConnection
from edge.errors import LassogateError
from edge.gallery.memory import Budget
from edge.remote.sharing.follower import Follower
from edge.remote.sharing.keys import CONDITION, KEYS, WITHDRAWING, stored_keys
from edge.remote.sharing.messages import Condition
from edge.remote.sharing.owner import Owner, withdraw
from edge.site.admin import Admin
from edge.store.errors import StoreError
from edge.store.store import Store

_PAUSE_S = 1.0
ADVICE: dict[str, str] = {
    "offline": "check the broker, and that its ACL allows the roster's topics",
    "stalled": "check that the owner's daemon runs, and that the broker's ACL lets this door read its roster",
    "wrong_key": "the owner has new keys, or a later release; upgrade, and follow a new invitation",
    "full": "some people's faces do not fit here; raise memory.limit_mb",
}

log = logging.getLogger(__name__)


class Link:
    """Connects, and serves as the roster's owner or as a follower, whichever the store says."""

    def __init__(
        self, store: Store, device: str, admin_named: Callable[[str], Admin], broker: Broker, budget: Budget
    ) -> None:
        self._store, self._device, self._admin_named = store, device, admin_named
        self._broker, self._budget = broker, budget
        self._complaint = ""

    def run(self, finished: threading.Event) -> None:
        """Sharing can begin, change and end while it runs."""
        while True:
            try:
                self._serve(finished)
            except LassogateError as error:  # an outage is no failure of this part
                if str(error) != self._complaint:
                    log.warning("the roster cannot be shared: %s", error)
                self._complaint = str(error)
            finally:
                with suppress(StoreError):
                    self._tell("offline")
            if finished.wait(_PAUSE_S):
                return

    def _serve(self, finished: threading.Event) -> None:
        store = self._store
        sealed = store.database.setting(KEYS)
        keys = stored_keys(store)
        withdrawing = store.database.setting(WITHDRAWING)
        if not (keys or withdrawing):
            return

        def goes_on() -> bool:
            return not finished.is_set() and store.database.setting(KEYS) == sealed

        with closing(SteppedConnection(self._broker, f"lassogate-{self._device}.roster")) as connection:
            if keys is None:
                withdraw(store, withdrawing, connection)
            elif keys.private:
                producers = {channel.producer for channel in self._budget.profile.channels}
                Owner(store, keys, connection, producers).serve(goes_on, self._tell)
            else:
                admin = self._admin_named(f"owner {keys.owner}")
                Follower(store, admin, self._device, keys, connection, self._budget).serve(goes_on, self._tell)

    def _tell(self, condition: Condition) -> None:
        database = self._store.database
        if database.setting(KEYS) and condition != database.setting(CONDITION):
            database.set(CONDITION, condition)
            if condition == "in_step":
                self._complaint = ""
            elif condition in ADVICE and condition != "offline":
                log.warning("the shared roster is %s: %s", condition, ADVICE[condition])
