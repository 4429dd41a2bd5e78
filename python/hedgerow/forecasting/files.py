"""A forecast table in a text file, and results written back as CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hedgerow._files import replacing
from hedgerow._types import Floats, PathLike
from hedgerow.tables import Table

# Columns of numbers under these names say where a row belongs, and forecast nothing.
_LABEL_NAME = re.compile(
    r"|unnamed: \d+|index|id|row|t|h|horizon|step|ds|date|time|timestamp|datetime"
    r"|year|quarter|month|week|day|hour",
    re.IGNORECASE,
)
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d([-/]\d\d.*)?")
_GROUPED_DIGITS = re.compile(r"|[-+$€£]?\d{1,3}([.,\s'_]\d{3})*([.,]\d+)?\s?[%€]?")
_FORMULA = r"^[=+\-@\t\r]"


@dataclass(frozen=True)
class Columns:
    """The part that each of a table's columns plays."""

    outcome: int
    experts: list[int]
    keys: list[int]
    labels: list[int]  # All the rest, keys included.


def assign_columns(
    table: Table, y: str, experts: Sequence[str], ignore: Sequence[str], by: Sequence[str]
) -> Columns:
    outcome = table.find(y)
    keys = _find_all(table, by)
    taken = {outcome, *keys, *_find_all(table, ignore)}
    if experts:
        chosen = _find_all(table, experts)
        if clash := taken.intersection(chosen):
            raise ValueError(f"{table.names[clash.pop()]!r} cannot also be an expert")
    else:
        # Numbers that the reader cannot parse must give its error, and not pass for labels.
        texts = table.label_columns()
        taken.update(c for c in texts if not all(map(_GROUPED_DIGITS.fullmatch, table.text(c))))
        chosen = [
            column
            for column, name in enumerate(table.names)
            if column not in taken and not _LABEL_NAME.fullmatch(name)
        ]
    if not chosen:
        raise ValueError(f"{table.path} has no column of forecasts; name them with --experts")
    if len({table.names[column] for column in chosen}) < len(chosen):
        for column in chosen:
            table.find(table.names[column])  # Names the one that is repeated.
    labels = sorted(set(range(len(table.names))) - {outcome, *chosen})
    return Columns(outcome, list(dict.fromkeys(chosen)), keys, labels)


def _find_all(table: Table, options: Sequence[str]) -> list[int]:
    """Each option is a name, or names with commas between."""
    lists = ([option] if option in table.names else option.split(",") for option in options)
    return [table.find(name) for names in lists for name in names]


def newest_first_column(table: Table, columns: Columns) -> str | None:
    """The name of a column of dates that only ever go back, if there is one."""
    for column in columns.labels:
        cells = table.text(column)
        falling = cells[0] > cells[-1] and all(map(_ISO_DATE.fullmatch, cells))
        if falling and cells == sorted(cells, reverse=True):
            return table.names[column]
    return None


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
