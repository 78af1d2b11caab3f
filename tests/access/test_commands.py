import csv
import json
import random
import re
from pathlib import Path

import pytest

from edge.access.commands import Role, read_command
from edge.access.signing import signed
from edge.access.spreadsheet import csv_line

KEYS, TOPIC, NOW = {Role.ADMIN: b"a" * 32, Role.CLAIM: b"c" * 32}, "lassogate/door/command", 1_800_000_000


def body(**changes):
    return json.dumps({"command": "unlock", "id": "x", "deadline": NOW + 5} | changes).encode()


def read(content, role=Role.ADMIN, topic=TOPIC, retained=False):
    return read_command(KEYS, TOPIC, signed(KEYS[role], topic, content), retained, NOW)


@pytest.mark.parametrize(
    ("reading", "rejection"),
    [
        (read(body()), None),
        (read(body(command="claim", card="0012"), Role.CLAIM), None),
        (read(body(), Role.CLAIM), "wrong_key"),
        (read(body(command="claim", card="0012")), "wrong_key"),
        (read(body(), topic="lassogate/other/command"), "bad_signature"),
        (read(body(), retained=True), "retained"),
        (read(body(deadline=NOW)), "late"),
        (read(body(deadline=NOW + 61)), "deadline_too_far"),
        (read(body() + b" " * 4096), "oversized"),
        (read(body(deadline=float("nan"))), "malformed"),
        (read(body(id="x\n")), "malformed"),
        (read(body(command="lock_down", activ=False)), "malformed"),
        (read(body(command="claim", card=12), Role.CLAIM), "malformed"),
        (read(b"[" * 4000), "malformed"),
    ],
)
def test_each_check(reading, rejection):
    assert reading.rejection == rejection


def test_no_mutation_passes_the_signature_and_no_signed_one_upsets_the_parser():
    rng = random.Random(0)
    seeds = [body(), body(command="enroll", name="李明", allow=True), body(command="lock_down", active=False)]
    scraps = [b"", b"\xff", b"\0", b"\\ud800", b"1e999", b"-", b"9" * 400, b"null", b'{"a":', b"[" * 999, b'"', b","]

    def mutated(content):
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content = content[:at] + rng.choice([*scraps, rng.randbytes(1)]) + content[at + rng.choice([0, 1, 9]) :]
        return content

    accepted = 0
    for _ in range(20_000):
        message = signed(KEYS[Role.ADMIN], TOPIC, rng.choice(seeds))
        if (forged := mutated(message)).lower() != message.lower():
            assert read_command(KEYS, TOPIC, forged, False, NOW).role is None
        reading = read(content := mutated(rng.choice(seeds)))
        if reading.rejection is None:
            accepted += 1
            assert NOW < reading.command.deadline <= NOW + 60 and reading.command.id == json.loads(content)["id"]
    assert accepted


def test_the_documented_vectors():
    page = (Path(__file__).parents[2] / "docs" / "remote.md").read_text()
    vectors = re.findall(r"key +(.*)\ntopic +(.*)\nmessage +(.*)", page)
    assert len(vectors) == 2
    for key, topic, message in vectors:
        assert signed(key.encode(), topic, message[65:].encode()) == message.encode()


@pytest.mark.parametrize("text", ["=1+1", "+", "-2", "@SUM(A1)", "\t=1", "  =1", "a;=1", 'a;"=1', "\uff1d1"])
@pytest.mark.parametrize("separator", ",;")
def test_no_cell_of_an_export_is_a_formula(text, separator):
    (cells,) = csv.reader([csv_line([1, text, None])], delimiter=separator)
    assert not any(cell.lstrip(' \t"').startswith(tuple("=+-@\uff1d")) for cell in cells)
