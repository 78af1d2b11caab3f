"""Beginning and ending to share or follow a roster, and the keys that this takes."""

import base64
import secrets
import time
import zlib

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct
from msgspec.structs import replace

from edge.errors import LassogateError, UsageError
from edge.site.state import State
from edge.store.store import FOLLOWING, Store

KEYS, VERSION, CONDITION = "sharing/keys", "sharing/version", "sharing/condition"
WITHDRAWING = "sharing/withdrawing"  # the name under which a roster is yet to be taken off the broker
_PREFIX = "lassogate-invitation-1:"


class SharingKeys(Struct, frozen=True, array_like=True):
    """The keys of one shared roster."""

    owner: str
    secret: bytes
    public: bytes
    private: bytes | None  # only the owner has it

    def __repr__(self) -> str:
        return f"SharingKeys({self.owner})"


def stored_keys(store: Store) -> SharingKeys | None:
    sealed = store.database.setting(KEYS)
    return msgspec.msgpack.decode(store.vault.open(sealed, KEYS), type=SharingKeys) if sealed else None


def version_held(store: Store) -> int:
    return int(store.database.setting(VERSION) or 0)


def next_version(store: Store) -> int:
    """The clock keeps it rising even after the owner has gone back to a backup."""
    with store.database.transaction():
        store.database.set(VERSION, version := max(version_held(store) + 1, time.time_ns() // 10**6))
    return version


def invite(state: State, new_keys: bool = False) -> str:
    """Begins to share, if need be. The invitation is a secret, and admits no head that is older than itself."""
    with state.database.transaction():
        state.check_owned()
        keys = stored_keys(state)
        if is_new := keys is None or new_keys:
            signer = Ed25519PrivateKey.generate()
            pair = signer.public_key().public_bytes_raw(), signer.private_bytes_raw()
            keys = _store(state, SharingKeys(state.config.device, secrets.token_bytes(32), *pair))
            state.shared.doubt_published()
        assert keys
        state.shared.count_edit()  # so that a head follows which is not older
        state.admin().record("invitation made", detail="with new keys" if is_new else None)
        content = msgspec.msgpack.encode((replace(keys, private=None), state.cards.key, next_version(state)))
    return _PREFIX + base64.urlsafe_b64encode(zlib.compress(content)).decode()  # for zlib's checksum


def follow(state: State, invitation: str, replacing: bool) -> str:
    """Returns the owner's name."""
    keys, card_key, version = _read(invitation)
    with state.database.transaction():
        old, people = stored_keys(state), state.people.count()
        if keys.owner == state.config.device:
            raise UsageError(f"the owner is named {keys.owner} too; give this terminal a `device` name of its own")
        if (old and old.private) or state.database.setting(WITHDRAWING):
            raise UsageError("this terminal shares its own roster; run `lassogate sharing stop`, with the daemon on")
        if people and not replacing and state.following != keys.owner:
            raise LassogateError(f"the owner's roster would replace all {people} enrolled here; give --replace if so")
        state.database.set(VERSION, max(version, version_held(state)) if old == keys else version)
        state.database.set(FOLLOWING, keys.owner)
        state.cards.adopt_key(card_key)
        state.admin().record("following", detail=_store(state, keys).owner)
    return keys.owner


def stop_sharing(state: State) -> None:
    """The people stay."""
    with state.database.transaction():
        keys = stored_keys(state)
        if keys is None:
            raise LassogateError("this terminal neither shares nor follows a roster")
        for setting in (KEYS, FOLLOWING, CONDITION):
            state.database.set(setting, None)
        state.database.set(WITHDRAWING, keys.owner if keys.private else None)
        state.admin().record("sharing stopped")


def doors_following(store: Store) -> list[tuple[str, str]]:
    """Each with its condition, as far as it has told the owner."""
    latest = version_held(store)
    return [
        (device, "behind" if condition == "in_step" and version < latest else condition)
        for device, version, condition in store.shared.followers()
    ]


def _store(state: State, keys: SharingKeys) -> SharingKeys:
    state.database.set(KEYS, state.vault.seal(msgspec.msgpack.encode(keys), KEYS))
    state.database.set(WITHDRAWING, None)
    state.shared.forget_followers()
    return keys


def _read(invitation: str) -> tuple[SharingKeys, bytes, int]:
    _, found, text = "".join(invitation.split()).partition(_PREFIX)
    if not found:
        raise UsageError(f"an invitation begins with {_PREFIX} and comes from `lassogate sharing invite` on the owner")
    try:
        content = zlib.decompress(base64.urlsafe_b64decode(text + "=="))
        return msgspec.msgpack.decode(content, type=tuple[SharingKeys, bytes, int])
    except (ValueError, zlib.error, msgspec.DecodeError) as error:
        raise UsageError("the invitation is cut short or mistyped; copy it again") from error
