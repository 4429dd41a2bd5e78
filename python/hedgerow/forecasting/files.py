"""A forecast table in a text file, and results written back as CSV."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hedgerow._files import replacing
from hedgerow._types import Floats, Ids, PathLike
from hedgerow.forecasting.frames import as_frame
from hedgerow.forecasting.labels import DATE_NAMES, find_labels
from hedgerow.tables import Table

_FORMULA = r"^[=+\-@\t\r]"


@dataclass(frozen=True)
class Columns:
    """The part that each of a table's columns plays."""

    outcome: int
    experts: list[int]
    keys: list[int]
    labels: list[int]  # All the rest, keys included.


def assign_columns(
    table: Table,
    y: str,
    experts: Sequence[str],
    ignore: Sequence[str],
    by: Sequence[str],
    known: Collection[Any] = (),
) -> Columns:
    """A column under a `known` name is an expert's, whatever it looks like."""
    outcome = table.find(y)
    keys = _find_all(table, by)
    taken = {outcome, *keys, *_find_all(table, ignore)}
    if experts:
        chosen = list(dict.fromkeys(_find_all(table, experts)))
        if clash := taken.intersection(chosen):
            raise ValueError(f"{table.names[clash.pop()]!r} cannot also be an expert")
    else:
        labels = {*table.label_columns(), *find_labels(table.names, table.values)}
        taken.update(column for column in labels if table.names[column] not in known)
        chosen = [column for column in range(len(table.names)) if column not in taken]
    if not chosen:
        raise ValueError(f"{table.path} has no column of forecasts; name them with --experts")
    if len({table.names[column] for column in chosen}) < len(chosen):
        for column in chosen:
            table.find(table.names[column])  # Names the one that is repeated.
    return Columns(outcome, chosen, keys, sorted(set(range(len(table.names))) - {outcome, *chosen}))


def _find_all(table: Table, options: Sequence[str]) -> list[int]:
    """Each option is a name, or names with commas between."""
    lists = ([option] if option in table.names else option.split(",") for option in options)
    return [table.find(name) for names in lists for name in names]


def label_values(table: Table, columns: Columns) -> dict[str, Any]:
    """The labels that are not keys, among which `aggregate` looks for the dates."""
    labels = {}
    for column in sorted(set(columns.labels).difference(columns.keys)):
        name, numbers = table.names[column], table.values[:, column]
        counts_days = name in DATE_NAMES and not np.isnan(numbers).any()
        labels[name] = numbers if counts_days else np.array(table.text(column), dtype=object)
    return labels


def series_keys(table: Table, keys: list[int]) -> Ids:
    """A number for each row's series. Keys that look the same are the same."""
    cells = []
    for column in keys:
        texts = pl.Series(str(column), table.text(column))
        if (empty := texts == "").any():
            raise ValueError(f"{table.place(empty.arg_true()[0], column)}: the cell is empty")
        cells.append(texts.str.normalize("NFC").str.replace_all(r"\s+", " "))
    frame = as_frame(pl.DataFrame({texts.name: texts for texts in cells}))
    return frame.first_rows(frame.names)


def write_csv(
    path: PathLike, labels: Sequence[tuple[str, list[str]]], names: Sequence[Any], values: Floats
) -> None:
    """Columns of text, then columns of numbers. NaN is an empty cell."""
    header = _as_text(pl.Series([name for name, _ in labels] + list(map(str, names))))
    columns = [_as_text(pl.Series(cells, dtype=pl.String)) for _, cells in labels]
    columns += [pl.Series(np.ascontiguousarray(column), nan_to_null=True) for column in values.T]
    with replacing(path) as file:
        # Written apart from the body, since a label may share its name with another column.
        header.to_frame().transpose().write_csv(file, include_header=False)
        body = pl.DataFrame({str(k): column for k, column in enumerate(columns)})
        body.write_csv(file, include_header=False)


def _as_text(cells: pl.Series) -> pl.Series:
    """An apostrophe stops a spreadsheet from running a cell as a formula."""
    risky = cells.str.contains(_FORMULA) & cells.cast(pl.Float64, strict=False).is_null()
    return ("'" + cells).zip_with(risky, cells)
