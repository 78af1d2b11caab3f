"""Runs the tests from a fresh checkout: python3 tools/test.py [pytest's arguments]"""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from tools.environment import run_in_environment  # noqa: E402

if __name__ == "__main__":
    run_in_environment("[test]", "-m", "pytest", "--numprocesses=2", *sys.argv[1:])
