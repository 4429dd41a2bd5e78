"""`hedgerow aggregate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from hedgerow._files import check_writable, replacing
from hedgerow.cli.common import DecimalOption, HeaderOption, JsonOption, print_json, print_table
from hedgerow.errors import BadValue

if TYPE_CHECKING:
    from hedgerow.forecasting import Aggregation, Aggregator
    from hedgerow.forecasting.files import Columns
    from hedgerow.tables import Table

_HEAVIEST_SHOWN = 10


def _names(text: str) -> Any:
    return typer.Option(metavar="NAMES", help=text, show_default=False)


def _output(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


def aggregate(
    file: Annotated[Path, typer.Argument(help="A table: the outcome, and a column per expert.")],
    y: Annotated[str, typer.Option("--y", metavar="NAME", help="The outcome's column.")] = "y",
    experts: Annotated[list[str] | None, _names("Combine only these columns.")] = None,
    ignore: Annotated[list[str] | None, _names("Columns that are not forecasts.")] = None,
    by: Annotated[list[str] | None, _names("Columns that tell several series apart.")] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Let the series learn from one another.")
    ] = False,
    rule: Annotated[
        str | None,
        typer.Option(help="auto (the default), mlpoly, mlprod, boa, fixedshare, hedge, adahedge."),
    ] = None,
    loss: Annotated[
        str | None, typer.Option(help="square (the default), absolute, percentage or pinball.")
    ] = None,
    quantile: Annotated[float | None, typer.Option(help="For the pinball loss.")] = None,
    gradient: Annotated[
        bool | None, typer.Option(help="Compete with the best mix (default), or the best expert.")
    ] = None,
    forgetting: Annotated[float | None, typer.Option(help="Share forgotten each row.")] = None,
    eta: Annotated[float | None, typer.Option(help="The rate of hedge or fixedshare.")] = None,
    alpha: Annotated[float | None, typer.Option(help="The share of fixedshare.")] = None,
    delay: Annotated[int, typer.Option(help="Rows by which outcomes are late.")] = 0,
    block: Annotated[int, typer.Option(help="Rows whose outcomes arrive together.")] = 1,
    newest_first: Annotated[
        bool | None,
        typer.Option(
            "--newest-first/--oldest-first",
            help="Start from the last row, or take the rows as they are, whatever their dates.",
        ),
    ] = None,
    switches: Annotated[int, typer.Option(min=0, help="For the switching oracle.")] = 5,
    predictions: Annotated[Path | None, _output("Write the combined forecasts as CSV.")] = None,
    weights: Annotated[Path | None, _output("Write every row's weights as CSV.")] = None,
    plot: Annotated[Path | None, _output("Draw a figure: .png, .svg or .pdf.")] = None,
    save: Annotated[Path | None, _output("Save what has been learned.")] = None,
    resume: Annotated[Path | None, _output("Carry on from a saved state.")] = None,
    add: Annotated[
        list[str] | None, typer.Option(metavar="NAME[=PARENT]", help="With --resume: a new expert.")
    ] = None,
    retire: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --resume: an expert to drop.")
    ] = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    as_json: JsonOption = False,
) -> None:
    """Combine a table of forecasts, row by row, and compare the result with hindsight.

    Columns of text, and counters such as date, year or id, are labels. An empty cell is a
    missing forecast or outcome.

    Example: hedgerow aggregate load.csv --y load --predictions combined.csv --plot load.png
    """
    import hedgerow as hr
    from hedgerow.forecasting import files
    from hedgerow.tables import read_table

    _check_outputs(file, resume, [predictions, weights, plot], save)
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"cannot draw {plot}: its name must end in .png, .svg or .pdf")
    if by and (save or resume):
        raise ValueError("--save and --resume hold one series, so they cannot go with --by")
    if (add or retire) and not resume:
        raise ValueError("--add and --retire change a saved state, so they need --resume")
    sharing = "in_turn" if newest_first is False else True
    given = {
        "rule": rule, "loss": loss, "quantile": quantile, "gradient": gradient,
        "forgetting": forgetting, "eta": eta, "alpha": alpha, "share": sharing if share else None,
    }  # fmt: skip
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    live = _resume(resume, settings, add or [], retire or []) if resume else None

    table = read_table(file, header=header, decimal=decimal)
    known = {*live.names, *live.retired} if live else set()
    columns = files.assign_columns(table, y, experts or [], ignore or [], by or [], known)
    rows = slice(None, None, -1 if newest_first else 1)
    names = [table.names[column] for column in columns.experts]
    cells = {} if newest_first is False else files.label_values(table, columns)
    cells.update(zip(names, table.numbers(columns.experts, allow_missing=True).T, strict=True))
    cells = {name: column[rows] for name, column in cells.items()}
    outcomes = table.numbers([columns.outcome], allow_missing=True)[rows, 0]
    keys = files.series_keys(table, columns.keys)[rows] if by else None
    settings.update(
        experts=names, delay=delay, block=block, keep_weights=bool(weights or plot), progress=True
    )
    try:
        if live:
            result = _carry_on(live, cells, outcomes, settings)
        else:
            result = hr.aggregate(cells, outcomes, by=keys, **settings)
    except ValueError as error:
        raise _in_file(error, table, columns, rows) from None

    summary = None if np.isnan(result.mean_loss) else result.summary(switches)
    if plot:
        _write_figure(result, plot)
    if predictions or weights:
        labels = [(table.names[column], table.text(column)) for column in columns.labels]
    if predictions:
        headings = [table.names[columns.outcome], "prediction", "offset"]
        values = np.c_[outcomes, result.predictions, result.offsets]
        files.write_csv(predictions, labels, headings, values[rows])
    if weights:
        files.write_csv(weights, labels, result.names, result.weights[rows])
    if save:
        result.aggregator.save(save)

    report = {
        "rule": result.rule,
        "rows": len(table),
        "series": 1 if keys is None else len(np.unique(keys)),
        "experts": result.names,
        "labels": [table.names[column] for column in columns.labels],
        "next_weights": None if by else result.aggregator.weights,
    }
    if as_json:
        print_json({**report, "summary": summary.to_dict() if summary else None})
    else:
        _print_report(report, summary.table() if summary else None)


def _check_outputs(
    file: Path, resume: Path | None, reports: list[Path | None], save: Path | None
) -> None:
    """Refuse before the work, and before anything is written."""
    outputs = [path for path in (*reports, save) if path]
    for path in outputs:
        check_writable(path, [file] if path is save else [file, resume])
        if [other.resolve() for other in outputs].count(path.resolve()) > 1:
            raise ValueError(f"{path} would be written twice: give each output a file of its own")


def _resume(
    path: Path, settings: dict[str, Any], add: list[str], retire: list[str]
) -> "Aggregator":
    import hedgerow as hr

    if settings:
        raise ValueError(f"--{next(iter(settings))} cannot go with --resume: the file decides it")
    live = hr.load(path)
    if not isinstance(live, hr.Aggregator):
        raise ValueError(f"{path} holds a {type(live).__name__}, not an Aggregator")
    for option in add:
        name, _, parent = option.partition("=")
        live.add(name, parent or None)
    for name in retire:
        live.retire(name)
    return live


def _carry_on(
    live: "Aggregator", cells: dict[str, Any], outcomes: Any, settings: dict[str, Any]
) -> "Aggregation[Aggregator]":
    known = {*live.names, *live.retired}
    if new := [name for name in settings["experts"] if name not in known]:
        raise ValueError(
            f"the saved state has no expert {new[0]!r}: bring it in with --add, or leave it out "
            "with --ignore"
        )
    result = live.replay(cells, outcomes, **settings)
    if result.repeats_dates:
        raise ValueError(
            "the saved state has already learned from dates as late as this table's first: keep "
            "only the new rows, or pass --oldest-first to learn from them all regardless"
        )
    return result


def _in_file(error: ValueError, table: "Table", columns: "Columns", rows: slice) -> ValueError:
    """`error` in terms of the file's lines and this command's options."""
    from hedgerow.forecasting.errors import MixedSeriesError, RowOrderError, UndatedError
    from hedgerow.forecasting.frames import listing

    as_they_are = "or --oldest-first to take the rows as they are"
    if isinstance(error, MixedSeriesError):
        return ValueError(
            f"{table.path}: rows share their dates, as those of several series do; pass --by with "
            f"what tells them apart, such as {listing(error.args[0])}, {as_they_are}"
        )
    if isinstance(error, RowOrderError):
        line = table.lines[rows][error.args[0]]
        return ValueError(
            f"{table.path}, line {line}: the dates are out of order; sort the rows, or pass "
            f"--newest-first if they run backwards, --by for several series, {as_they_are}"
        )
    if isinstance(error, UndatedError):
        return ValueError(
            f"{table.path}: --share needs a column of dates, or --oldest-first if each series ends "
            "before the next begins"
        )
    if not isinstance(error, BadValue) or error.row is None:
        return error
    column = columns.outcome if error.expert is None else table.find(error.expert)
    place = table.place(range(len(table))[rows][error.row], column)
    return error.replace(noun="value", expert=None, owner=None, place=place)


def _write_figure(result: "Aggregation[Aggregator]", path: Path) -> None:
    from hedgerow._extras import require

    require("matplotlib", "plot").use("agg")
    figure = result.plot()
    try:
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
    finally:
        require("matplotlib.pyplot", "plot").close(figure)


def _print_report(report: dict[str, Any], scores: tuple[list[str], list[list[Any]]] | None) -> None:
    from hedgerow.forecasting.frames import listing

    series = f" in {report['series']:,} series" * (report["series"] > 1)
    experts = f"{len(report['experts']):,} experts: {listing(report['experts'])}"
    print(f"{report['rows']:,} rows{series}, {experts}")
    if report["labels"]:
        print(f"Not forecasts: {listing(report['labels'])}")
    print()
    if scores:
        print_table(*scores)
    else:
        print("No row has both a forecast and an outcome, so there is nothing to score.")
    if report["next_weights"]:
        print()
        heaviest = sorted(report["next_weights"].items(), key=lambda pair: -pair[1])
        rows = [(name, round(weight, 4)) for name, weight in heaviest[:_HEAVIEST_SHOWN]]
        print_table(["expert", "next weight"], rows)
