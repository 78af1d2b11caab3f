"""Changing the configuration without an editor. Comments stay, and a file that would not load is never written."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from edge.config.settings import config_text, parse_config
from edge.errors import UsageError
from edge.files.private import folder_locked, replacing


def value_of(text: str) -> object:
    """A shell takes the quotes off a string, so whatever is not TOML is one."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text


def edit_config(path: Path, values: Mapping[str, object]) -> None:
    """Sets keys, which are dotted, as in `camera.fps`. None takes one away."""
    with folder_locked(path.resolve().parent):  # or of two edits at once, the later would undo the earlier
        text = _edited(path, values)
        with replacing(path.resolve()) as file:
            file.write(text.encode())


def _edited(path: Path, values: Mapping[str, object]) -> str:
    try:
        document = tomlkit.parse(config_text(path))
    except (TOMLKitError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error
    for dotted, value in values.items():
        *tables, key = dotted.split(".")
        table: Any = document
        for depth, name in enumerate(tables):
            table = table.setdefault(name, tomlkit.inline_table() if depth else tomlkit.table())
            if not isinstance(table, dict):
                raise UsageError(f"`{name}` in `{dotted}` is not a table")
        if value is not None:
            table[key] = value
        elif table.pop(key, None) is None:
            raise UsageError(f"`{dotted}` is not set in {path}")
    text = tomlkit.dumps(document)
    parse_config(text, path)
    return text
