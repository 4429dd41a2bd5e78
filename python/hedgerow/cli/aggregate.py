"""`hedgerow aggregate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from hedgerow.cli.common import DecimalOption, HeaderOption, JsonOption, print_json, print_table

if TYPE_CHECKING:
    from hedgerow.forecasting import Aggregation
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
        bool, typer.Option("--share", help="Let each series learn from those before it.")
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
        bool | None, typer.Option("--newest-first/--oldest-first", help="The order of the rows.")
    ] = None,
    switches: Annotated[int, typer.Option(min=0, help="For the switching oracle.")] = 5,
    predictions: Annotated[Path | None, _output("Write the combined forecasts as CSV.")] = None,
    weights: Annotated[Path | None, _output("Write every row's weights as CSV.")] = None,
    plot: Annotated[Path | None, _output("Draw a figure: .png, .svg or .pdf.")] = None,
    save: Annotated[Path | None, _output("Save what has been learned.")] = None,
    resume: Annotated[Path | None, _output("Carry on from a saved state.")] = None,
    header: HeaderOption = None,
    decimal: DecimalOption = None,
    as_json: JsonOption = False,
) -> None:
    """Combine a table of forecasts, row by row, and compare the result with hindsight.

    Columns of text, and those with names like date, year or id, are labels. An empty cell is a
    missing forecast or outcome.

    Example: hedgerow aggregate load.csv --y load --predictions combined.csv --plot load.png
    """
    import hedgerow as hr
    from hedgerow.forecasting import files
    from hedgerow.tables import read_table

    _check_outputs([file], [predictions, weights, plot, save], plot)
    _check_outputs([resume], [predictions, weights, plot], None)
    if by and (save or resume):
        raise ValueError("--save and --resume hold one series, so they cannot go with --by")
    table = read_table(file, header=header, decimal=decimal)
    columns = files.assign_columns(table, y, experts or [], ignore or [], by or [])
    if newest_first is None and (dates := files.newest_first_column(table, columns)):
        raise ValueError(
            f"{file}: the dates in {dates!r} run backwards; pass --newest-first to start from the "
            "last row, or --oldest-first to take the rows as they are"
        )
    rows = slice(None, None, -1 if newest_first else 1)

    names = [table.names[column] for column in columns.experts]
    forecasts = dict(
        zip(names, table.numbers(columns.experts, allow_missing=True)[rows].T, strict=True)
    )
    outcomes = table.numbers([columns.outcome], allow_missing=True)[rows, 0]
    given = {
        "rule": rule, "loss": loss, "quantile": quantile, "gradient": gradient,
        "forgetting": forgetting, "eta": eta, "alpha": alpha, "share": share or None,
    }  # fmt: skip
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    timing: dict[str, Any] = {"delay": delay, "block": block, "progress": True}
    try:
        if resume:
            result = _resume(resume, names, settings).replay(forecasts, outcomes, **timing)
        else:
            keys = _series_keys(table, columns.keys)[rows] if by else None
            result = hr.aggregate(forecasts, outcomes, by=keys, **settings, **timing)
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
        files.write_csv(weights, labels, names, result.weights[rows])
    if save:
        result.aggregator.save(save)

    report = {
        "rule": result.rule,
        "rows": len(table),
        "experts": names,
        "labels": [table.names[column] for column in columns.labels],
        "next_weights": None if by else result.aggregator.weights,
    }
    if as_json:
        print_json({**report, "summary": summary.to_dict() if summary else None})
    else:
        _print_report(report, summary.table() if summary else None)


def _check_outputs(
    inputs: list[Path | None], outputs: list[Path | None], plot: Path | None
) -> None:
    """Refuse before the work, and before anything is written."""
    seen = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in seen:
            raise ValueError(f"{path} would be overwritten: give each output a file of its own")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        seen.add(path.resolve())
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"cannot draw {plot}: its name must end in .png, .svg or .pdf")


def _resume(path: Path, names: list[str], settings: dict[str, Any]) -> Any:
    """The saved aggregator, with any new columns as new experts."""
    import hedgerow as hr

    if settings:
        raise ValueError(f"--{next(iter(settings))} cannot go with --resume: the file decides it")
    live = hr.load(path)
    if not isinstance(live, hr.Aggregator):
        raise ValueError(f"{path} holds a {type(live).__name__}, not an Aggregator")
    known = set(live.names)
    if known.isdisjoint(names):
        raise ValueError(f"the table has none of the experts that {path} has learned about")
    for name in names:
        if name not in known and name not in live._retired:
            live.add(name)
    return live


def _series_keys(table: "Table", keys: list[int]) -> Any:
    cells = [table.text(column) for column in keys]
    for column, texts in zip(keys, cells, strict=True):
        if "" in texts:
            raise ValueError(f"{table.place(texts.index(''), column)}: the cell is empty")
    return np.fromiter(zip(*cells, strict=True), dtype=object, count=len(table))


def _in_file(error: ValueError, table: "Table", columns: "Columns", rows: slice) -> ValueError:
    details = vars(error)
    if "complaint" not in details:
        return error
    column = columns.outcome if details["expert"] is None else table.find(details["expert"])
    place = table.place(range(len(table))[rows][details["row"]], column)
    return ValueError(f"{place}: the value {details['complaint']}")


def _write_figure(result: "Aggregation", path: Path) -> None:
    from hedgerow._extras import require
    from hedgerow._files import replacing

    require("matplotlib", "plot").use("agg")
    figure = result.plot()
    try:
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
    finally:
        require("matplotlib.pyplot", "plot").close(figure)


def _print_report(report: dict[str, Any], scores: tuple[list[str], list[list[Any]]] | None) -> None:
    from hedgerow.forecasting.frames import listing

    print(
        f"{report['rows']:,} rows, {len(report['experts']):,} experts: {listing(report['experts'])}"
    )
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
