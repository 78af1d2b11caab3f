"""Accuracy on the research data, as Markdown tables.

    python -m tools.accuracy DATA SCRATCH [PART...]

SCRATCH keeps altered copies of photos. The part `thresholds` also rewrites edge/recognition/thresholds.json: run it
after any change to vision, features or the fit.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from tools.accuracy import tables
from tools.accuracy.peer import Peer
from tools.accuracy.photos import Photos
from tools.accuracy.suite import Row, suite
from tools.accuracy.thresholds import set_thresholds


def main() -> None:
    parts: dict[str, Callable[[Photos, list[Row]], Iterator[str]]] = {
        "thresholds": set_thresholds,
        "peer": lambda photos, rows: tables.beside_the_peer(photos, Peer(options.data, options.scratch), rows),
        "levels": tables.security_levels,
        "ablations": tables.ablations,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", default=["peer"], help=", ".join(parts))
    options: argparse.Namespace = parser.parse_args()
    photos, rows = Photos(options.data), suite(options.data, options.scratch)
    for part in options.parts:
        for line in parts[part](photos, rows):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
