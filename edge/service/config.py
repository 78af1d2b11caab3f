"""The configuration file. An unknown key is an error, so that a misspelling cannot pass for a default."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from edge.errors import UsageError
from edge.recognition.settings import PROFILES, ChannelSettings, ProfileName, Security

MAX_CONFIG_BYTES = 2**20
_Side = Annotated[int, Meta(ge=64, le=4096, multiple_of=2)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class CameraConfig(_Table, frozen=True):
    source: Annotated[str, Meta(min_length=1)] = "picamera"
    width: _Side = 1280
    height: _Side = 720
    fps: Annotated[float, Meta(gt=0, le=240)] = 15
    rotation: Literal[0, 90, 180, 270] = 0
    stall_s: Annotated[float, Meta(ge=0.5, le=30)] = 3


class LandmarksConfig(_Table, frozen=True):
    backend: Literal["litert", "mediapipe"] = "litert"


class RecognitionConfig(_Table, frozen=True):
    profile: ProfileName = "fused"
    security: Security = "standard"
    channels: Annotated[tuple[ChannelSettings, ...], Meta(max_length=8)] = ()

    @property
    def chosen_channels(self) -> tuple[ChannelSettings, ...]:
        return self.channels or PROFILES[self.profile]


class MqttConfig(_Table, frozen=True):
    url: str | None = None
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


class MemoryConfig(_Table, frozen=True):
    limit_mb: Annotated[int, Meta(gt=0)] = 512


class LogConfig(_Table, frozen=True):
    max_events: Annotated[int, Meta(ge=1000, le=10**12)] = 1_000_000


class Config(_Table, frozen=True):
    device: str = "lassogate"
    camera: CameraConfig = field(default_factory=CameraConfig)
    landmarks: LandmarksConfig = field(default_factory=LandmarksConfig)
    recognition: RecognitionConfig = field(default_factory=RecognitionConfig)
    mqtt: MqttConfig = field(default_factory=MqttConfig)
    memory: MemoryConfig = field(default_factory=MemoryConfig)
    log: LogConfig = field(default_factory=LogConfig)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.device):
            raise ValueError("`device` is part of each topic, so it takes 1 to 64 of A-Z, a-z, 0-9, _ and -")


def load_config(path: Path) -> Config:
    """Files that it names are taken from its own folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is larger than 1 MB")
        config = msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), Config)
    except OSError as error:
        raise UsageError(f"cannot read the configuration {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {_in_plain_words(str(error))}") from error

    def located(name: str | None) -> str | None:
        return name and str(path.parent / Path(name).expanduser())

    files = {key: located(getattr(config.mqtt, key)) for key in MqttConfig.__struct_fields__ if key.endswith("_file")}
    channels = tuple(replace(channel, network=located(channel.network)) for channel in config.recognition.channels)
    return replace(
        config, mqtt=replace(config.mqtt, **files), recognition=replace(config.recognition, channels=channels)
    )


def _in_plain_words(message: str) -> str:
    message = message.replace("Object contains unknown field", "unknown key").replace(" - at `$.", " in `")
    if unknown := re.match(r"unknown key `(.*?)`", message):
        tables: list[type[Struct]] = [*_Table.__subclasses__(), ChannelSettings]
        keys = [key for table in tables for key in table.__struct_fields__]
        if unknown[1] in keys:
            return f"{message}; it belongs in another table (see docs/configuration.md)"
        for similar in difflib.get_close_matches(unknown[1].lower(), keys, n=1):
            return f"{message}; did you mean `{similar}`?"
    return message
