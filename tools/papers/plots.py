"""Line charts for the page of results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure


def plot(pages: Path, name: str, across: str, ticks: Sequence[object], lines: Mapping[str, Sequence[Any]]) -> str:
    """Each point is a paper's figure, or ours for each seed. Returns the Markdown that shows it."""
    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, points in lines.items():
        values = np.array(points, float).reshape(len(ticks), -1)
        style = "-o" if values.shape[1] > 1 else "--"
        axes.errorbar(
            list(map(str, ticks)), values.mean(axis=1), values.std(axis=1), fmt=style, label=label.replace("`", "")
        )
    axes.set(xlabel=across, ylabel="Rank-1, %")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    (pages / "plots").mkdir(exist_ok=True)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):  # small, and the same on every run
        figure.savefig(pages / "plots" / f"{name}.svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    return f"![Rank-1 by {across.lower()}](plots/{name}.svg)"
