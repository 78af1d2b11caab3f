"""The configuration's tables for the door, liveness and commands."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

_Pin = Annotated[int, Meta(ge=0, le=27)]
DEFAULT_REACH_M = 1.5
SWITCHES = ("exit_button", "contact", "tamper", "fire")


class Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of the configuration, in which an unknown key is an error."""


class RelayConfig(Table, frozen=True):
    """The relay's pin. Polarity has no default here or on a switch, because the wrong one unlocks the door."""

    pin: _Pin
    active_high: bool


class SwitchConfig(Table, frozen=True):
    """A switch between a pin and ground."""

    pin: _Pin
    active_when: Literal["closed", "open"]


class DoorConfig(Table, frozen=True):
    """The table [door]."""

    factors: Literal["face", "face+card"]
    reach_m: Annotated[float, Meta(ge=0.2, le=10)] = DEFAULT_REACH_M
    pulse_s: Annotated[float, Meta(ge=0.1, le=30)] = 3
    held_open_s: Annotated[float, Meta(ge=1, le=86400)] = 30
    covered_s: Annotated[float, Meta(ge=1)] = 10
    card_window_s: Annotated[float, Meta(ge=1, le=30)] = 6
    reader: str | None = None
    unlock_key_file: str | None = None
    relay: RelayConfig | None = None
    exit_button: SwitchConfig | None = None
    contact: SwitchConfig | None = None
    tamper: SwitchConfig | None = None
    fire: SwitchConfig | None = None

    @property
    def switches(self) -> dict[str, SwitchConfig]:
        return {name: switch for name in SWITCHES if (switch := getattr(self, name))}

    @property
    def needs_card(self) -> bool:
        return self.factors == "face+card"

    def __post_init__(self) -> None:
        pins = [part.pin for part in (self.relay, *self.switches.values()) if part]
        if len(set(pins)) < len(pins):
            raise ValueError(f"GPIO {max(pins, key=pins.count)} is used twice")
        if self.reader and not self.needs_card:
            raise ValueError('a `reader` would be ignored, and a face alone let in, unless factors = "face+card"')


class LivenessConfig(Table, frozen=True):
    """The table [liveness]."""

    mode: Literal["passive", "challenge", "off"] = "passive"
    timeout_s: Annotated[float, Meta(ge=1, le=60)] = 10


class WatchListsConfig(Table, frozen=True):
    """The table [watch_lists]."""

    cool_down_s: Annotated[float, Meta(ge=0, le=86400)] = 60


class CommandsConfig(Table, frozen=True):
    """The table [commands]."""

    admin_key_file: str | None = None
    claim_key_file: str | None = None
