"""An evaluation as one HTML file that loads nothing else."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from edge.recognition.rates import Rate, trade_off
from edge.recognition.trials import Summary, Trials

_WIDTH, _HEIGHT, _LEFT, _TOP = 360, 280, 64, 14
_LOWEST_RATE = 1e-4
Ticks = Sequence[tuple[float, str]]  # (place from 0 to 1, label)


def summary_rows(summary: Summary) -> list[tuple[str, str]]:
    def share(value: float | None) -> str:
        return "not measured" if value is None else f"{value:.2%}"

    def rate(value: Rate | None) -> str:
        if value is None:
            return "not measured"
        return f"{value.rate:.2%} ({value.count} of {value.of}; 95% interval {value.low:.2%} to {value.high:.2%})"

    left_out = " (each probe, with its own person left out)" if summary.strangers_are_members_left_out else ""
    at_threshold = [
        ("Members named rightly", rate(summary.tpir)),
        ("Members named wrongly", rate(summary.misnamed)),
        ("Strangers named", rate(summary.fpir)),
    ]
    return [
        ("Enrolled", f"{summary.people} people, {summary.samples} faces"),
        ("Tried", f"{summary.probes} probes, {summary.strangers} strangers{left_out}"),
        ("Rank-1", share(summary.rank1)),
        *((f"TPIR at FPIR {100 * float(fpir):g}%", share(tpir)) for fpir, tpir in summary.tpir_at_fpir.items()),
        *(at_threshold if summary.calibrated else [("Threshold", "none: these channels are not calibrated")]),
        ("Verification EER", share(summary.eer)),
        ("No face found", rate(summary.no_face)),
        ("Time per face", f"{summary.ms_per_face:.1f} ms" if summary.ms_per_face else "not measured"),
    ]


def html_report(title: str, summary: Summary, trials: Trials) -> str:
    rows = "".join(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>" for name, text in summary_rows(summary))
    charts = (_det(summary, trials) if trials.members and trials.strangers else "") + _cmc(summary.cmc)
    page = Template(Path(__file__).with_name("report.html").read_text("utf-8"))
    return page.substitute(title=escape(title), rows=rows, charts=charts)


def _det(summary: Summary, trials: Trials) -> str:
    def place(rate: float) -> float:
        return 1 - math.log(max(rate, _LOWEST_RATE)) / math.log(_LOWEST_RATE)

    ticks = [(place(10.0**power), f"{100 * 10.0**power:g}%") for power in range(-4, 1)]
    curve = zip(*trade_off(np.array(trials.members), np.array(trials.strangers)), strict=True)
    marks = []
    if summary.calibrated and summary.tpir and summary.fpir:
        marks = [(place(summary.fpir.rate), place(1 - summary.tpir.rate))]
    caption = "DET: errors as the threshold moves. The dot is the configured one; a rate of zero lies on the axis."
    points = [(place(named), place(missed)) for named, missed in curve]
    return _chart(caption, ("Strangers named", ticks), ("Members missed", ticks), points, marks)


def _cmc(cmc: Sequence[float]) -> str:
    if len(cmc) < 2:
        return ""
    floor = min(math.floor(cmc[0] * 20) / 20, 0.95)
    ranks = [((rank - 1) / (len(cmc) - 1), str(rank)) for rank in (1, 2, 5, 10, 15, 20) if rank <= len(cmc)]
    shares = [(step / 5, f"{floor + (1 - floor) * step / 5:.0%}") for step in range(6)]
    points = [(index / (len(cmc) - 1), (share - floor) / (1 - floor)) for index, share in enumerate(cmc)]
    caption = "CMC: how often the right person is among the first candidates."
    return _chart(caption, ("Rank", ranks), ("Probes", shares), points, [])


def _chart(
    caption: str,
    across: tuple[str, Ticks],
    up: tuple[str, Ticks],
    points: Iterable[tuple[float, float]],
    marks: Iterable[tuple[float, float]],
) -> str:
    def x(place: float) -> str:
        return f"{_LEFT + place * _WIDTH:.1f}"

    def y(place: float) -> str:
        return f"{_TOP + (1 - place) * _HEIGHT:.1f}"

    parts = [
        *(
            f'<path d="M{x(at)} {y(0)}V{y(1)}"/><text x="{x(at)}" y="{y(-0.07)}">{text}</text>'
            for at, text in across[1]
        ),
        *(
            f'<path d="M{x(0)} {y(at)}H{x(1)}"/><text x="{x(-0.06)}" y="{y(at - 0.015)}">{text}</text>'
            for at, text in up[1]
        ),
        f'<text x="{x(0.5)}" y="{y(-0.15)}">{across[0]}</text>',
        f'<text transform="translate(12 {y(0.5)}) rotate(-90)">{up[0]}</text>',
        '<polyline points="{}"/>'.format(" ".join(dict.fromkeys(f"{x(a)},{y(b)}" for a, b in points))),
        *(f'<circle cx="{x(a)}" cy="{y(b)}" r="5"/>' for a, b in marks),
    ]
    svg = f'<svg viewBox="0 0 450 345" role="img" aria-label="{caption}">{"".join(parts)}</svg>'
    return f"<figure>{svg}<figcaption>{caption}</figcaption></figure>"
