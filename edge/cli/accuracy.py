"""`evaluate` and `calibrate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import click
import msgspec

from edge.cli.common import (
    PATH,
    json_option,
    load_engine,
    progress,
    say,
    say_json,
    say_table,
    warn,
    with_state,
)
from edge.config.settings import Config, load_config
from edge.errors import LassogateError, UsageError
from edge.recognition.settings import (
    LEVELS,
    PROFILES,
    ChannelSettings,
    FeatureKind,
    Fusion,
    LightingName,
    Sampling,
)

if TYPE_CHECKING:
    from edge.site.state import State

_EXISTING = click.Path(exists=True, path_type=Path)


def _parse_train(_context: click.Context, _option: click.Parameter, text: str) -> int | Literal["half"]:
    if text != "half" and not (text.isdecimal() and int(text) > 0):
        raise click.BadParameter("give a number of photos, or `half`")
    return "half" if text == "half" else int(text)


@click.command()
@click.argument("source", metavar="FOLDER-or-PROTOCOL.csv", type=_EXISTING)
@click.option(
    "--features",
    type=click.Choice([*PROFILES, *get_args(FeatureKind)]),
    help="A profile or one feature. Default: fused, or downsample with --aligned.",
)
@click.option("--dim", type=int, help="Length of the vector, for grey levels and subspaces.")
@click.option("--sampling", type=click.Choice(get_args(Sampling)), help="For constraint and downsample.")
@click.option("--lighting", type=click.Choice(get_args(LightingName)), help="How the light is taken out first.")
@click.option("--sparse-error", is_flag=True, default=None, help="Let the code set aside grossly wrong pixels.")
@click.option("--fusion", type=click.Choice(get_args(Fusion)), help="Of several channels. Default: residuals.")
@click.option("--refine", is_flag=True, help="Refine each probe's alignment against the likeliest people.")
@click.option("--classifier", type=click.Choice(["src", "nearest"]), default="src", show_default=True)
@click.option(
    "--train",
    default="half",
    show_default=True,
    callback=_parse_train,
    metavar="N|half",
    help="For a folder: enrol each person's first N photos, or a random half.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Of the random half, and of fitting.")
@click.option("--aligned", is_flag=True, help="Take each whole image as the face.")
@click.option("--security", type=click.Choice(list(LEVELS)), help="Default: standard.")
@click.option("--config", type=PATH, metavar="FILE", help="Take channels and security from this configuration.")
@click.option("--report", "--html", type=PATH, metavar="FILE", help="Also write an HTML report, with curves.")
@json_option
def evaluate(source: Path, report: Path | None, as_json: bool, **options: Any) -> None:
    """Measure error rates on a folder with a sub-folder for each person, or on a protocol file."""
    from edge.gallery.engine import Engine, landmarker_for
    from edge.gallery.training import photo_faces
    from edge.lab.evaluation import Evaluation, Method
    from edge.lab.protocols import read_protocol, split_folder
    from edge.lab.report import html_report, summary_rows
    from edge.recognition.fitting import fit_channels

    aligned = options["aligned"]
    config = _configuration(options)
    if report and not report.parent.is_dir():
        raise UsageError(f"there is no folder {report.parent} for the report")
    protocol = split_folder(source, options["train"], options["seed"]) if source.is_dir() else read_protocol(source)
    method = Method(
        not (source.is_dir() or aligned), aligned, options["classifier"], config.recognition.security, options["refine"]
    )
    training = photo_faces(protocol.enrol, None if aligned else landmarker_for(config), skip=lambda *_: None)
    fits = fit_channels(config.recognition.chosen_channels, progress("photo", training), options["seed"])
    photos = sum(map(len, protocol.enrol.values())) + len(protocol.probes) + len(protocol.strangers)
    with progress("photo", total=photos) as bar:
        evaluation = Evaluation(Engine.load(config, aligned, fits), method, bar.update)
        try:
            trials = evaluation.run(protocol)
        finally:
            for path, reason in evaluation.skipped.items():
                warn(f"skipped {path}: {reason}")
    summary = trials.summary()
    if as_json:
        say_json(asdict(summary))
    else:
        say_table(summary_rows(summary))
    if report:
        report.write_text(html_report(source.name, summary, trials), "utf-8", errors="replace")


def _configuration(options: dict[str, Any]) -> Config:
    path = options["config"]
    config = load_config(path) if path else Config()
    features = options["features"] or ("downsample" if options["aligned"] and not path else None)
    settings = {
        key: options[key] for key in ("dim", "sampling", "lighting", "sparse_error") if options[key] is not None
    }
    given = " ".join(f"--{key.replace('_', '-')} {value}".removesuffix(" True") for key, value in settings.items())
    channels = config.recognition.chosen_channels
    if features in get_args(FeatureKind):
        try:
            channels = (msgspec.convert({"feature": features, **settings}, ChannelSettings),)
        except msgspec.ValidationError as error:
            raise UsageError(f"{given}: {error}") from error
    elif settings:
        raise UsageError(f"{given} goes with --features downsample, or another single feature")
    elif features:
        channels = PROFILES["fused" if features == "fused" else "classic"]
    changes = {key: options[key] for key in ("security", "fusion") if options[key]}
    return msgspec.structs.replace(
        config, recognition=msgspec.structs.replace(config.recognition, channels=channels, **changes)
    )


@click.command()
@click.argument("non_members", metavar="[NON_MEMBERS]", required=False, type=_EXISTING)
@json_option
@with_state
def calibrate(state: "State", non_members: Path | None, as_json: bool) -> None:
    """Estimate how often strangers are named here, and tighten the threshold where needed.

    NON_MEMBERS is a folder of photos of people who are not enrolled, best taken by this camera.
    """
    from edge.files.listing import files_below
    from edge.gallery import site_calibration

    photos = files_below(non_members) if non_members else []
    if non_members and not photos:
        raise LassogateError(f"the folder {non_members} holds no files")
    with progress("photo", total=len(photos)) as bar:

        def done(path: Path, fault: str | None) -> None:
            bar.update()
            if fault:
                warn(f"skipped {path}: {fault}")

        result = site_calibration.calibrate(state, load_engine(state), photos, done)
    for photo in result.named_before:
        warn(f"{photo} was given a member's name; if it shows a member, take it out and calibrate again")
    if as_json:
        say_json(asdict(result))
        return
    say(f"Tried {result.member_trials} members' faces as strangers, and {result.non_member_trials} non-members'.")
    if result.threshold_before is not None:
        say(f"Before: threshold {result.threshold_before:.3f}, about {result.rate_before:.3%} of strangers named")
    say(f"Now:    threshold {result.threshold_after:.3f}, about {result.rate_after:.3%} of strangers named")
