"""`hedgerow replay`."""

import inspect
import json
import math
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import hedgerow
from hedgerow._checks import check_count
from hedgerow._files import check_writable, read_array
from hedgerow._progress import progress_bar
from hedgerow._types import Floats, Settings
from hedgerow.cli.common import DecimalOption, HeaderOption, JsonOption, print_json, print_table
from hedgerow.cli.loss_files import LossFile, read_losses
from hedgerow.errors import BadValue
from hedgerow.learners.compiled import CompiledLearner
from hedgerow.storage import load_with_notes, save_with_notes


def replay(
    losses: Annotated[Path, typer.Argument(help="Rounds x experts: a .npy file or a text table.")],
    learner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="BranchingHedge (the default), AdaHedge, Muscada, ..."),
    ] = None,
    loss_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The range of the losses, if it is not 0 to 1."),
    ] = None,
    clip: Annotated[bool, typer.Option("--clip", help="Clamp losses to their range.")] = False,
    eta: Annotated[float | None, typer.Option(help="A fixed learning rate.")] = None,
    scales: Annotated[
        Path | None,
        typer.Option(help="A file of each expert's scale; by default its largest absolute loss."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Any other argument of the learner."),
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the learner, also after Ctrl-C.")] = None,
    resume: Annotated[
        Path | None,
        typer.Option(help="Go on with a saved learner, past the rows of this file that it played."),
    ] = None,
    start: Annotated[int | None, typer.Option(help="The first row to play, from 0.")] = None,
    top: Annotated[int, typer.Option(help="How many leaders to show.")] = 10,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that is not an expert.")
    ] = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a learner over recorded losses, one row a round and one column an expert.

    Example: hedgerow replay losses.npy --learner AdaHedge --save run.hedgerow
    """
    check_count("replay", "--top", top, 0, 10**9)
    if save:
        check_writable(save, inputs=[losses, scales])
    source = read_losses(losses, header=header, decimal=decimal, ignore=ignore or [])
    given = {"loss_range": loss_range, "clip": clip or None, "eta": eta, "scales": scales}
    settings = {name: value for name, value in given.items() if value is not None}
    settings.update(map(_parse_setting, setting or []))

    bookmark: Settings = {}
    if resume is None:
        player = _new_learner(learner or "BranchingHedge", settings, source)
    else:
        player, bookmark = _saved_learner(resume, learner, settings)
        source = source.in_order_of(bookmark.get("names"))
    if start is None:
        first = source.rows_played(bookmark)
    else:
        first = check_count("replay", "--start", start, 0, len(source.matrix))

    rounds_before = player.rounds
    finished = _play(player, source, first)
    played = player.rounds - rounds_before
    if save:
        save_with_notes(player, save, source.bookmark(first + played))
    if not finished:
        advice = f"; go on with --resume {save}" if save else ""
        print(f"hedgerow: interrupted before row {first + played}{advice}", file=sys.stderr)
        raise typer.Exit(130)
    (print_json if as_json else _print_report)(_report(player, source, first, played, top))


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--setting needs NAME=VALUE, received {text!r}")
    try:
        return name, json.loads({"True": "true", "False": "false"}.get(value, value))
    except ValueError:
        return name, value


def _learner_class(name: str) -> type[CompiledLearner]:
    def exported(names: list[str]) -> list[type[CompiledLearner]]:
        found = (getattr(hedgerow, own) for own in names)
        return [cls for cls in found if isinstance(cls, type) and issubclass(cls, CompiledLearner)]

    wanted = name.replace("-", "").replace("_", "").lower()
    if matches := exported([own for own in dir(hedgerow) if own.lower() == wanted]):
        return matches[0]
    choices = exported([own for own in dir(hedgerow) if own[0].isupper()])
    raise ValueError(f"there is no learner {name!r}: try {', '.join(c.__name__ for c in choices)}")


def _new_learner(name: str, settings: Settings, source: LossFile) -> CompiledLearner:
    cls: Any = _learner_class(name)
    accepted = inspect.signature(cls).parameters
    if unknown := [key for key in settings if key not in accepted]:
        raise ValueError(f"{cls.__name__} takes no {unknown[0]}; it takes {', '.join(accepted)}")
    rounds, experts = source.matrix.shape
    from_file = {"n_experts": experts, "horizon": rounds}
    settings = {key: value for key, value in from_file.items() if key in accepted} | settings
    if isinstance(settings.get("scales"), Path):
        settings["scales"] = _read_scales(settings["scales"], source)
    elif "scales" in accepted and "scales" not in settings:
        settings["scales"] = _largest_losses(source, settings.get("center", 0))
    for key, parameter in accepted.items():
        if key not in settings and parameter.default is parameter.empty:
            raise ValueError(f"{cls.__name__} needs --setting {key}=VALUE")
    made: CompiledLearner = cls(**settings)
    return made


def _read_scales(path: Path, source: LossFile) -> Floats:
    if path.suffix.lower() == ".npy":
        return np.asarray(read_array(path), dtype=float).reshape(-1)
    scales = read_losses(path, header=None, decimal=None, ignore=[])
    if scales.matrix.shape[1] > 1:
        scales = scales.in_order_of(source.names)
    return scales.matrix.reshape(-1)


def _largest_losses(source: LossFile, center: Any) -> Floats:
    if not isinstance(center, int | float):
        raise ValueError(f"center needs a number, received {center!r}")
    extremes = np.array([np.fmin.reduce(source.matrix), np.fmax.reduce(source.matrix)], dtype=float)
    # A loss that is not finite is left for the learner, whose error says where it is.
    scales: Floats = np.nan_to_num(np.abs(extremes - center), posinf=0).max(axis=0)
    return scales


def _saved_learner(
    path: Path, name: str | None, settings: Settings
) -> tuple[CompiledLearner, Settings]:
    saved, bookmark = load_with_notes(path)
    if not isinstance(saved, CompiledLearner) or (name and _learner_class(name) is not type(saved)):
        raise ValueError(f"{path} holds a {type(saved).__name__}, not a {name or 'learner'}")
    for key, value in settings.items():
        if key != "scales" and not np.array_equal(saved.settings.get(key, ()), value):
            raise ValueError(f"--resume keeps the saved learner's {key}; it cannot become {value}")
    return saved, bookmark


def _play(learner: CompiledLearner, source: LossFile, first: int) -> bool:
    """Whether it got to the end, rather than being interrupted."""
    try:
        with progress_bar(source.path.name, len(source.matrix) - first) as advance:
            learner.replay(source.matrix[first:], progress=advance)
    except KeyboardInterrupt:
        return False
    except ValueError as error:
        if not isinstance(error, BadValue) or error.row is None:
            raise ValueError(f"{source.path}: {error}") from None
        advice = ""
        if "loss_range" in learner.settings and math.isfinite(error.value):
            advice = "; pass --loss-range LOW HIGH, --clip, or --learner AdaHedge for any range"
        place = source.place(first + error.row, error.expert)
        raise error.replace(expert=None, place=place, advice=advice) from None
    return True


def _report(
    learner: CompiledLearner, source: LossFile, first: int, played: int, top: int
) -> Settings:
    regret, bound, names = learner.regret, learner.regret_bound(), source.names

    def describe(expert: int) -> Settings:
        name = names[expert] if names else expert
        return {"expert": name, "regret": regret[expert], "bound": bound[expert]}

    return {
        "learner": type(learner).__name__,
        "experts": learner.n_experts,
        "rounds": learner.rounds,
        "rows_skipped": first,
        "rows_played": played,
        "columns_skipped": source.skipped_columns,
        "total_paid": learner.total_paid,
        "best": describe(int(regret.argmax())),
        "leaders": [{**describe(i), "weight": w} for i, w in zip(*learner.top(top), strict=True)],
    }


def _print_report(report: Settings) -> None:
    best = report["best"]
    print(f"{report['learner']}: {report['experts']:,} experts, {report['rounds']:,} rounds")
    if report["rows_skipped"]:
        print(f"Skipped the first {report['rows_skipped']:,} rows; --start 0 would play them.")
    if report["columns_skipped"]:
        print(f"Not taken as experts: {report['columns_skipped']}")
    print(f"Total paid: {report['total_paid']:.6g}")
    print(f"Regret: {best['regret']:.6g} against {best['expert']!r} (bound {best['bound']:.6g})\n")
    headings = ["expert", "weight", "regret", "bound"]
    print_table(headings, [[row[key] for key in headings] for row in report["leaders"]])
