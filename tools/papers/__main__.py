"""Reproduces the papers' tables into docs/papers.md.

python -m tools.papers DATA [PART...]

Each part rewrites what stands between its own pair of marks in the page; the text around them is kept.
"""

import argparse
from pathlib import Path

from tools.papers import lighting, survey, thesis

PAGE = Path(__file__).parents[2] / "docs" / "papers.md"
PARTS = {
    "table-5.1": thesis.table_5_1,
    "claims": thesis.claims,
    "occlusion": thesis.occlusion,
    "refinement": thesis.refinement,
    "table-1": survey.table_1,
    "table-2": survey.table_2,
    "quotient": lighting.quotient,
    "times": survey.times,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
options = parser.parse_args()
for part in options.parts or PARTS:
    print(text := "\n\n".join(PARTS[part](options.data, PAGE.parent)), flush=True)
    start, end = f"<!-- {part} -->\n", f"\n<!-- /{part} -->"
    page = PAGE.read_text("utf-8")
    PAGE.write_text(page[: page.index(start) + len(start)] + text + page[page.index(end) :], "utf-8")
