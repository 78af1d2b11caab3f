"""Lassogate beside its peers, on one thread, in one run.

python -m tools.benchmark DATA SCRATCH [PART...]

SCRATCH keeps the peers' environments, features and galleries between runs, and needs about 6 GB.
"""

import argparse
import logging
from pathlib import Path

from tools.benchmark import console, daemon, doors, faces, scale, solver
from tools.benchmark.workshop import Workshop

PARTS = {
    "solver": solver.rows,
    "still": faces.still,
    "landmarks": faces.landmarks,
    "video": faces.video,
    "empty": faces.empty_scene,
    "latency": daemon.latency,
    "restart": daemon.restart,
    "import": daemon.importing,
    "classify": scale.classify,
    "adding": scale.adding,
    "memory": daemon.memory,
    "answers": console.answers,
    "console": console.cost,
    "doors": doors.rows,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("scratch", type=Path)
parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
options = parser.parse_args()
logging.disable(logging.WARNING)
workshop = Workshop(options.data.absolute(), options.scratch.absolute())
for part in options.parts or PARTS:
    for row in PARTS[part](workshop):
        print(f"{part}: {row}", flush=True)
