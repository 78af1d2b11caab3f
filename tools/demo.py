"""Runs `lassogate demo` from a fresh checkout: python3 tools/demo.py [--json]"""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from tools.environment import run_in_environment  # noqa: E402

if __name__ == "__main__":
    run_in_environment("", "-m", "edge", "demo", *sys.argv[1:])
