"""The keys that sign commands and unlock orders."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from edge.access.commands import Role
from edge.config.settings import Config
from edge.errors import UsageError

_MOST_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Keys:
    """The secrets that sign commands and unlock orders."""

    commands: dict[Role, bytes] = field(repr=False)
    unlock: bytes | None = field(repr=False)

    @classmethod
    def load(cls, config: Config) -> "Keys":
        files = {Role.ADMIN: config.commands.admin_key_file, Role.CLAIM: config.commands.claim_key_file}
        commands = {role: read_key(Path(file)) for role, file in files.items() if file}
        unlock = read_key(Path(config.door.unlock_key_file)) if config.door and config.door.unlock_key_file else None
        if len({*commands.values(), unlock}) <= len(commands):
            raise UsageError("the admin, claim and unlock keys must all differ, or one holder could act as another")
        return cls(commands, unlock)


def read_key(path: Path) -> bytes:
    """The key is the file's text itself, so that any tool takes it as it stands."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MOST_BYTES).strip()
    except OSError as error:
        raise UsageError(f"cannot read the key {path}: {error.strerror}") from error
    if not re.fullmatch(r"[!-~]{32,256}", text):
        raise UsageError(
            f"the key {path} must be 32 to 256 ASCII characters with no space; make one with `openssl rand -hex 32`"
        )
    return text.encode()
