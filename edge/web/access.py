"""What opens the console: its password, the kiosk's token, and where it is to be found."""

import hashlib
import hmac
import secrets
import socket

import psutil

from edge.config.settings import ConsoleConfig
from edge.files.passphrases import as_typed, check_strength
from edge.site.admin import Admin
from edge.site.state import State

_PASSWORD, _KIOSK = "console/password", "console/kiosk"
_SALT_BYTES = 16


def password_hash(state: State) -> bytes | None:
    """None while the console is off."""
    stored: bytes | None = state.database.setting(_PASSWORD)
    return stored


def set_password(state: State, password: str | None) -> None:
    if password is not None:
        check_strength(password, "password")
    hashed = password and _hashed(password, secrets.token_bytes(_SALT_BYTES))
    with state.database.transaction():
        state.database.set(_PASSWORD, hashed)
        state.admin().record("console password set" if password else "console turned off")


def matches(stored: bytes | None, attempt: str) -> bool:
    return bool(stored and hmac.compare_digest(stored, _hashed(attempt, stored[:_SALT_BYTES])))


def _hashed(password: str, salt: bytes) -> bytes:
    """Ten passes over 8 MB, in place of one over more than the daemon can spare."""
    return salt + hashlib.scrypt(as_typed(password).encode(), salt=salt, n=2**13, r=8, p=10, dklen=32)


def new_kiosk_token(state: State, admin: Admin) -> str:
    """The old one stops working."""
    token = secrets.token_urlsafe(24)
    with state.database.transaction():
        state.database.set(_KIOSK, hashlib.sha256(token.encode()).digest())
        admin.record("kiosk link made")
    return token


def is_kiosk_token(state: State, token: str) -> bool:
    return hmac.compare_digest(state.database.setting(_KIOSK) or b"", hashlib.sha256(token.encode()).digest())


def host_names(config: ConsoleConfig) -> list[str]:
    own = socket.gethostname().lower().partition(".")[0]
    return [*map(str.lower, config.names), *([] if config.is_on_loopback else [f"{own}.local", own]), "localhost"]


def own_addresses() -> list[str]:
    found = (address for addresses in psutil.net_if_addrs().values() for address in addresses)
    return [each.address for each in found if each.family == socket.AF_INET and not each.address.startswith("127.")]


def console_urls(config: ConsoleConfig) -> list[str]:
    hosts = [f"[{config.listen}]" if ":" in config.listen else config.listen]
    if config.listen in ("0.0.0.0", "::"):
        hosts = [host_names(config)[0], *own_addresses()]
    return [f"{'https' if config.uses_tls else 'http'}://{host}:{config.port}/" for host in hosts]
