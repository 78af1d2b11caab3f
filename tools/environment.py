"""Makes .venv beside the project, with Lassogate installed in it. It needs nothing but Python."""

import hashlib
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def run_in_environment(extras: str, *arguments: str) -> NoReturn:
    """Runs the environment's Python, and exits with its status."""
    if sys.version_info < (3, 11):  # noqa: UP036  (this runs before anything has checked)
        sys.exit("Lassogate needs Python 3.11 or later")
    python = VENV / "bin" / "python"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()).hexdigest()
    stamp = VENV / f"installed-{wanted[:16]}"
    if not stamp.exists():
        print(f"Installing into {VENV}; the first time, this takes a minute or two", file=sys.stderr)
        if not (VENV / "bin" / "pip").exists() and subprocess.call([sys.executable, "-m", "venv", VENV]):
            sys.exit("Could not make the environment. On Debian and Pi OS: sudo apt install python3-venv")
        if subprocess.call([python, "-m", "pip", "install", "--quiet", "-e", f"{ROOT}{extras}"], stdout=sys.stderr):
            sys.exit("pip could not install Lassogate; its messages are above")
        stamp.touch()
    sys.exit(subprocess.call([python, *arguments], cwd=ROOT))
