"""From the [mqtt] table to a broker's address and credentials."""

import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from edge.config.settings import MqttConfig
from edge.devices.mqtt import Broker
from edge.errors import UsageError

_PORTS = {"mqtt": 1883, "mqtts": 8883}


def broker_from(config: MqttConfig, url: str) -> Broker:
    # The URL is never repeated in a message, in case it holds a password.
    malformed = UsageError("the broker's URL must look like mqtt://host:1883 or mqtts://host:8883")
    try:
        parts = urlsplit(url.strip())
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError as error:
        raise malformed from error
    if parts.scheme not in _PORTS or not parts.hostname or parts.path.strip("/") or port == 0:
        raise malformed
    if parts.password is not None:
        raise UsageError("the broker's URL must not hold a password; put it in the file that mqtt.password_file names")
    username = unquote(parts.username) if parts.username else config.username
    if config.password_file and not username:
        raise UsageError("mqtt.password_file needs mqtt.username")
    if parts.scheme == "mqtt" and (config.ca_file or config.cert_file or config.key_file):
        raise UsageError("[mqtt] names TLS files, but the broker's URL is unencrypted; use mqtts://")
    password = _password(Path(config.password_file)) if config.password_file else None
    tls = _tls(config) if parts.scheme == "mqtts" else None
    return Broker(parts.hostname, port or _PORTS[parts.scheme], username, password, tls)


def _password(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig").rstrip("\n")
    except OSError as error:
        raise UsageError(f"cannot read mqtt.password_file {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"mqtt.password_file {path} is not UTF-8 text") from error


def _tls(config: MqttConfig) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            context.load_cert_chain(config.cert_file, config.key_file, password="")  # never prompt
    except OSError as error:
        files = ", ".join(filter(None, (config.ca_file, config.cert_file, config.key_file)))
        raise UsageError(f"cannot load the TLS files of [mqtt] ({files}): {error.strerror}") from error
    return context
