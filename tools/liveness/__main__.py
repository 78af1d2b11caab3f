"""How often the door opens for live people and for attacks, with the pictured person enrolled and allowed.

    python -m tools.liveness DATA [ROW...] [--clips N] [--seed N] [--first-member N]

Only the rows whose names hold one of the ROWs are run. The constants were tuned with `--seed 1000 --first-member 0`,
and one on the screens of `--seed 30000`.
"""

import argparse
import logging
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from edge.config.settings import Config
from edge.gallery.engine import Engine
from tools.liveness.clips import attack_sets, live_sets
from tools.liveness.trial import outcome, with_members

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("rows", nargs="*", metavar="row", default=[""])
parser.add_argument("--clips", type=int, default=200, help="how many of each attack to make up")
parser.add_argument("--seed", type=int, default=50000)
parser.add_argument("--first-member", type=int, default=40)
options = parser.parse_args()
logging.disable(logging.WARNING)
engine = Engine.load(Config())
for clips in (*live_sets(options.data), *attack_sets(options.data, options.clips, options.seed, options.first_member)):
    if any(row in clips.name for row in options.rows):
        with tempfile.TemporaryDirectory() as scratch:
            state = with_members(Path(scratch, "state"), engine, clips.members)
            outcomes = [outcome(state, engine, clip.images(), clip.fps) for clip in clips.clips]
        waits = [each.waited_s for each in outcomes if each.answer == "granted"]
        wait = f"; granted after {median(waits):.2f} s in the median" if waits else ""
        answers = Counter(each.answer for each in outcomes)
        print(f"{clips.name}, {len(outcomes)} clips: {dict(answers.most_common())}{wait}", flush=True)
