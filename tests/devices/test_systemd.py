import shutil
import subprocess
import sys
from pathlib import Path

from tests.brokers import require_tool

UNIT = Path(__file__).parents[2] / "systemd" / "lassogate.service"


def analyse(*arguments):
    require_tool(shutil.which("systemd-analyze"), "systemd")
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def test_the_unit_verifies(tmp_path):
    # `verify` wants the program to exist, so the copy points at this environment's.
    (tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/lassogate", sys.prefix))
    done = analyse("verify", tmp_path / UNIT.name)
    assert done.returncode == 0 and UNIT.name not in done.stderr, done.stderr


def test_the_unit_is_hardened():
    done = analyse("security", "--offline=true", "--threshold=20", UNIT)
    assert done.returncode == 0, done.stdout
