"""The configuration file. An unknown key is an error, so that a misspelling cannot pass for a default."""

import difflib
import ipaddress
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from edge.access.schedule import zone_named
from edge.config.door import CommandsConfig, DoorConfig, LivenessConfig, Table, WatchListsConfig
from edge.errors import UsageError
from edge.recognition.settings import PROFILES, ChannelSettings, Fusion, ProfileName, Security

CONFIG_FILE = "config.toml"
MAX_CONFIG_BYTES = 2**20
_SomeTable = TypeVar("_SomeTable", bound=Table)
_Share = Annotated[float, Meta(ge=0, le=1)]
_Side = Annotated[int, Meta(ge=64, le=4096, multiple_of=2)]


class CameraConfig(Table, frozen=True):
    """The table [camera]."""

    source: Annotated[str, Meta(min_length=1)] = "picamera"
    width: _Side = 1280
    height: _Side = 720
    fps: Annotated[float, Meta(gt=0, le=240)] = 15
    rotation: Literal[0, 90, 180, 270] = 0
    stall_s: Annotated[float, Meta(ge=0.5, le=30)] = 3
    zone: tuple[_Share, _Share, _Share, _Share] = (0.0, 0.0, 1.0, 1.0)

    def __post_init__(self) -> None:
        left, top, right, bottom = self.zone
        if left >= right or top >= bottom:
            raise ValueError("`zone` is [left, top, right, bottom], as in [0.25, 0, 0.75, 1] for the middle half")


class LandmarksConfig(Table, frozen=True):
    """The table [landmarks]."""

    backend: Literal["litert", "mediapipe"] = "litert"


class RecognitionConfig(Table, frozen=True):
    """The table [recognition]."""

    profile: ProfileName = "fused"
    security: Security = "standard"
    fusion: Fusion = "residuals"
    channels: Annotated[tuple[ChannelSettings, ...], Meta(max_length=8)] = ()

    @property
    def chosen_channels(self) -> tuple[ChannelSettings, ...]:
        return self.channels or PROFILES[self.profile]


class MqttConfig(Table, frozen=True):
    """The table [mqtt]."""

    url: str | None = None
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


class MemoryConfig(Table, frozen=True):
    """The table [memory]."""

    limit_mb: Annotated[int, Meta(gt=0)] = 512


class LogConfig(Table, frozen=True):
    """The table [log]."""

    max_events: Annotated[int, Meta(ge=1000, le=10**12)] = 1_000_000
    max_mb: Annotated[float, Meta(ge=1)] | None = None
    max_age_days: Annotated[float, Meta(ge=1, le=36500)] | None = None


class ClockConfig(Table, frozen=True):
    """The table [clock]."""

    time_zone: str | None = None
    trust_unsynchronised: bool = False

    def __post_init__(self) -> None:
        try:
            zone_named(self.time_zone)
        except UsageError as error:
            raise ValueError(str(error)) from error


class HomeAssistantConfig(Table, frozen=True):
    """The table [home_assistant]."""

    discovery: bool = True
    prefix: str = "homeassistant"
    snapshots: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{1,64}(/[\w-]{1,64}){0,8}", self.prefix):
            raise ValueError("`prefix` starts topics, so it takes letters, digits, _, - and inner slashes")


class ConsoleConfig(Table, frozen=True):
    """The table [console]."""

    listen: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1024, le=65535)] = 8470
    names: Annotated[tuple[Annotated[str, Meta(pattern=r"^[A-Za-z0-9.-]{1,253}$")], ...], Meta(max_length=20)] = ()
    cert_file: str | None = None
    key_file: str | None = None

    @property
    def is_on_loopback(self) -> bool:
        return ipaddress.ip_address(self.listen).is_loopback

    @property
    def uses_tls(self) -> bool:
        return bool(self.cert_file) or not self.is_on_loopback

    def __post_init__(self) -> None:
        try:
            ipaddress.ip_address(self.listen)
        except ValueError as error:
            raise ValueError('`listen` is an IP address, such as "127.0.0.1", or "0.0.0.0" for all') from error
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")


class PrivacyConfig(Table, frozen=True):
    """The table [privacy]."""

    erase_unseen_days: Annotated[int, Meta(ge=1, le=36500)] | None = None


class Config(Table, frozen=True):
    """The whole file."""

    device: str = "lassogate"
    camera: CameraConfig = field(default_factory=CameraConfig)
    landmarks: LandmarksConfig = field(default_factory=LandmarksConfig)
    recognition: RecognitionConfig = field(default_factory=RecognitionConfig)
    mqtt: MqttConfig = field(default_factory=MqttConfig)
    memory: MemoryConfig = field(default_factory=MemoryConfig)
    log: LogConfig = field(default_factory=LogConfig)
    clock: ClockConfig = field(default_factory=ClockConfig)
    door: DoorConfig | None = None
    liveness: LivenessConfig = field(default_factory=LivenessConfig)
    watch_lists: WatchListsConfig = field(default_factory=WatchListsConfig)
    commands: CommandsConfig = field(default_factory=CommandsConfig)
    home_assistant: HomeAssistantConfig = field(default_factory=HomeAssistantConfig)
    console: ConsoleConfig = field(default_factory=ConsoleConfig)
    privacy: PrivacyConfig = field(default_factory=PrivacyConfig)

    @property
    def checks_liveness(self) -> bool:
        return self.door is not None and self.liveness.mode != "off"

    def files(self) -> list[Path]:
        """All that it names."""
        tables = filter(None, (self.mqtt, self.commands, self.door, self.console))
        names = [getattr(table, key) for table in tables for key in _file_keys(table)]
        return [Path(name) for name in (*names, *(channel.network for channel in self.recognition.channels)) if name]

    def __post_init__(self) -> None:
        check_device(self.device)


def check_device(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("`device` is part of each topic, so it takes 1 to 64 of A-Z, a-z, 0-9, _ and -")
    return name


def load_config(path: Path) -> Config:
    return parse_config(config_text(path), path)


def config_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is larger than 1 MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read the configuration {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def parse_config(text: str, path: Path) -> Config:
    """Files that it names are taken from the folder of its `path`."""
    try:
        config = msgspec.convert(tomllib.loads(text), Config)
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {_in_plain_words(str(error))}") from error

    def located(name: str | None) -> str | None:
        return name and str(path.parent / Path(name).expanduser())

    def with_files_located(table: _SomeTable) -> _SomeTable:
        return replace(table, **{key: located(getattr(table, key)) for key in _file_keys(table)})

    channels = tuple(replace(channel, network=located(channel.network)) for channel in config.recognition.channels)
    return replace(
        config,
        mqtt=with_files_located(config.mqtt),
        commands=with_files_located(config.commands),
        console=with_files_located(config.console),
        door=config.door and with_files_located(config.door),
        recognition=replace(config.recognition, channels=channels),
    )


def _file_keys(table: Table) -> list[str]:
    return [key for key in table.__struct_fields__ if key.endswith("_file")]


def _in_plain_words(message: str) -> str:
    message = message.replace("Object contains unknown field", "unknown key").replace(" - at `$.", " in `")
    if "missing required field `factors`" in message:
        return '[door] needs factors = "face" or factors = "face+card"; see docs/door.md'
    message = message.replace("Object missing required field", "missing key")
    if unknown := re.match(r"unknown key `(.*?)`", message):
        tables: list[type[Struct]] = [*Table.__subclasses__(), ChannelSettings]
        keys = [key for table in tables for key in table.__struct_fields__]
        if unknown[1] in keys:
            return f"{message}; it belongs in another table (see docs/configuration.md)"
        for similar in difflib.get_close_matches(unknown[1].lower(), keys, n=1):
            return f"{message}; did you mean `{similar}`?"
    return message
