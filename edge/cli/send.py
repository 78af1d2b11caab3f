"""`send`."""

from pathlib import Path
from typing import Any

import click

from edge.access.people import clean_name
from edge.cli.common import PATH, config_option, json_option, say, say_json, say_table, state_option
from edge.cli.rules import card_number
from edge.errors import LassogateError, UsageError

_WORDS = ("claim", "unlock", "lock-down", "enroll", "remove", "status")
_PATIENCE_S, _ENROLMENT_PATIENCE_S = 5, 60


@click.command()
@click.argument("word", metavar="COMMAND", type=click.Choice(_WORDS))
@click.argument("argument", required=False)
@click.option("--off", is_flag=True, help="With lock-down: lift it.")
@click.option("--allow", is_flag=True, help="With enroll: give access at all hours.")
@click.option("--device", help="The terminal's name, instead of the configuration's.")
@click.option("--broker", metavar="URL", help="Instead of the configuration's.")
@click.option("--key-file", type=PATH, metavar="FILE", help="Instead of the one in [commands].")
@click.option("--print", "only_print", is_flag=True, help="Print the signed message, and send nothing.")
@json_option
@state_option
@config_option
def send(
    word: str,
    argument: str | None,
    off: bool,
    allow: bool,
    device: str | None,
    broker: str | None,
    key_file: Path | None,
    only_print: bool,
    as_json: bool,
    folder: Path,
    config: Path | None,
) -> None:
    """Sign a command, send it to a terminal over MQTT, and wait for the reply. It needs no state folder.

    COMMAND is claim [NUMBER], unlock, lock-down, enroll NAME, remove NAME or status.
    """
    from edge.config.broker import broker_from
    from edge.config.keys import read_key
    from edge.config.settings import CONFIG_FILE, Config, check_device, load_config
    from edge.remote.sending import command_message, send_command

    path = config or folder / CONFIG_FILE
    has_config = bool(config) or path.exists()
    settings = load_config(path) if has_config else Config()
    key_name = "claim_key_file" if word == "claim" else "admin_key_file"
    key_path, url = key_file or getattr(settings.commands, key_name), broker or settings.mqtt.url
    if not key_path:
        raise UsageError(f"give --key-file, or set commands.{key_name}")
    if not (device or has_config):
        raise UsageError("give --device, or a configuration")
    try:
        device = check_device(device or settings.device)
    except ValueError as error:
        raise UsageError(str(error)) from error
    request = read_key(Path(key_path)), device, word.replace("-", "_"), _fields(word, argument, off, allow)
    if only_print:
        say(command_message(*request)[1].decode())
        return
    if not url:
        raise UsageError("give --broker, or set mqtt.url")
    patience_s = _ENROLMENT_PATIENCE_S if word == "enroll" else _PATIENCE_S
    reply = send_command(broker_from(settings.mqtt, url), *request, patience_s)
    if as_json:
        say_json(reply)
    if not reply["ok"]:
        raise LassogateError(f"{device} refused: {reply.get('detail') or reply['reason']}")
    if not as_json:
        say_table(reply.get("status", {"Done": ""}).items())


def _fields(word: str, argument: str | None, off: bool, allow: bool) -> dict[str, Any]:
    takes_name = word in ("enroll", "remove")
    if (
        (off and word != "lock-down")
        or (allow and word != "enroll")
        or (argument and not takes_name and word != "claim")
    ):
        raise UsageError(f"`{word}` does not take that; see `lassogate send --help`")
    fields: dict[str, Any] = {"name": clean_name(argument or "")} if takes_name else {}
    if word == "claim":
        return {"card": card_number(argument)}
    return fields | ({"active": False} if off else {}) | ({"allow": True} if allow else {})
