"""face_recognition on the protocols of `protocol_suite`, by nearest neighbour.

    python -m tools.peer_accuracy DATA SCRATCH PYTHON

PYTHON belongs to an environment that has face_recognition and dlib.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np

from edge.recognition.rates import threshold_at
from edge.sparse.algebra import Floats
from tools.protocol_suite import Row, suite

DEFAULT_TOLERANCE = 0.6


def distances(row: Row, encodings: dict[Path, list[float] | None]) -> tuple[Floats, Floats]:
    """Of members and of strangers to the nearest enrolled face; infinite for no face, or the wrong person."""
    members: list[float] = []
    strangers: list[float] = []
    for draw in row.draws:
        enrolled = [(person, path) for person, paths in draw.enrol.items() for path in paths if encodings[path]]
        known = np.array([encodings[path] for _, path in enrolled])
        for person, path in draw.probes + draw.strangers:
            distance, name = np.inf, None
            if enrolled and encodings[path]:
                to_each = np.linalg.norm(known - encodings[path], axis=1)
                distance, name = to_each.min(), enrolled[to_each.argmin()][0]
            if person in draw.enrol:
                members.append(distance if name == person else np.inf)
            else:
                strangers.append(distance)
    return np.array(members), np.array(strangers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "scratch", "python"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    rows = suite(arguments.data, arguments.scratch)
    draws = [draw for row in rows for draw in row.draws]
    enrolled = {path for draw in draws for paths in draw.enrol.values() for path in paths}
    photos = sorted(enrolled | {path for draw in draws for _, path in draw.probes + draw.strangers})
    command = [arguments.python, "-I", Path(__file__).with_name("peer_encodings.py")]
    reply = subprocess.check_output(command, input=json.dumps(list(map(str, photos))), text=True)
    encodings = dict(zip(photos, json.loads(reply), strict=True))
    measured = [(row, *distances(row, encodings)) for row in rows]
    # The same favour as our own threshold gets: the laxest one that keeps to every target.
    tuned = min(-threshold_at(-strangers, row.fpir_target) for row, _, strangers in measured)
    print(f"| Protocol | Tolerance {DEFAULT_TOLERANCE} | Tolerance {tuned:.3f} |\n| --- | --- | --- |")
    for row, members, strangers in measured:
        cells = (f"{np.mean(members < at):.1%} / {np.mean(strangers < at):.2%}" for at in (DEFAULT_TOLERANCE, tuned))
        print(f"| {row.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
