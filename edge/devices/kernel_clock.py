"""Whether the kernel says that its clock follows a time server. Any NTP client keeps this up to date."""

import ctypes

_LIBC = ctypes.CDLL(None)
_TIMEX_BYTES = 256  # more than `struct timex`; all zero, it only asks
_TIME_ERROR = 5


def is_synchronised() -> bool:
    return bool(0 <= _LIBC.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR)
