"""A USB card reader or keypad that types a number and Enter, through evdev."""

import select

from edge.errors import LassogateError

_LONGEST_PAUSE_S = 5.0  # after it, what was typed is forgotten
_MOST_KEYS = 65  # one more than a number can have


class CardReader:
    """Raises OSError if the device is missing, and when it is unplugged."""

    def __init__(self, path: str) -> None:
        try:
            from evdev import InputDevice, ecodes
        except ImportError as error:
            raise LassogateError("a card reader needs evdev; install apt's python3-evdev") from error
        self._key_event, self._key_names = ecodes.EV_KEY, ecodes.KEY
        self._typed, self._typed_at = "", 0.0
        self._device = InputDevice(path)
        try:
            self._device.grab()  # or it types at the Pi's login prompt as well
        except OSError:
            self._device.close()
            raise

    def read(self, timeout_s: float) -> list[str]:
        """The numbers that were completed meanwhile."""
        if not select.select([self._device.fd], [], [], timeout_s)[0]:
            return []
        numbers = []
        for event in self._device.read():
            if event.type != self._key_event or event.value != 1:  # not a key going down
                continue
            key = str(self._key_names.get(event.code)).removeprefix("KEY_").removeprefix("KP")
            if abs(event.timestamp() - self._typed_at) > _LONGEST_PAUSE_S or key in ("ESC", "ASTERISK"):
                self._typed = ""
            self._typed_at = event.timestamp()
            if key == "ENTER" and self._typed:
                numbers.append(self._typed)
                self._typed = ""
            elif key == "BACKSPACE":
                self._typed = self._typed[:-1]
            elif len(key) == 1:
                self._typed = (self._typed + key)[:_MOST_KEYS]
        return numbers

    def close(self) -> None:
        self._device.close()
