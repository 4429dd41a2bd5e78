"""The one reader of tables, for every command that takes a file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow._core import numerics
from hedgerow._files import read_array as read_array
from hedgerow._types import Floats, PathLike

# Reading takes about eight times the size of the text.
MAX_TEXT_BYTES = min(2 * 10**9, numerics.memory_limit() // 10)

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
_SPACES = " '\u00a0\u202f\u2019"  # And apostrophes: all only ever group thousands.
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_DRESSED_NUMBER = r"^[-+(\p{Sc}\s]*[\d.,][\d.,'\u2019\s]*[%)\p{Sc}\s]*$"
_DOTTED_DATE = r"^(\d{1,2}\.\s?\d{1,2}\.\s?\d{2,4}|\d{4}\.\d{1,2}\.\d{1,2})\.?$"
_COUNTERS = {
    "date",
    "day",
    "index",
    "round",
    "row",
    "step",
    "t",
    "time",
    "timestamp",
    "week",
    "year",
}
_LINES_SAMPLED = 60
_CHARACTERS_SAMPLED = 1 << 20


@dataclass(frozen=True)
class Table:
    """A text table's cells. Blank rows and columns, a title and a row of totals are left out."""

    path: PathLike
    names: list[str]  # The header, or "0", "1", ... if `has_header` is false.
    has_header: bool
    lines: NDArray[Any]  # The file's line number of each row.
    values: Floats  # Rows x columns; NaN for a cell that is missing or is not a number.
    _cells: pl.Series  # Row after row.
    _is_text: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> int:
        """The column called `name`, in any case if none matches exactly."""
        for fold in (str, str.casefold):
            matches = [i for i, own in enumerate(self.names) if fold(own) == fold(name.strip())]
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise ValueError(f"{self.path} has {len(matches)} columns called {name!r}")
        shown = ", ".join(self.names[:12]) + (", ..." if len(self.names) > 12 else "")
        raise ValueError(f"{self.path} has no column {name!r}; its columns are {shown}")

    def text(self, column: int) -> list[str]:
        """One column's cells as they were written."""
        return self._cells.gather_every(len(self.names), column).to_list()

    def label_columns(self) -> list[int]:
        """The columns that label rows: dates, names, or a first column that counts the rows.

        Numbers that could not be read, such as "1,200" or "5%", do not make a column a label.
        """
        all_text = self._is_text.any(axis=0) & np.isnan(self.values).all(axis=0)
        columns = np.flatnonzero(all_text)
        samples = self._cells.gather(
            self._is_text.argmax(axis=0)[columns] * len(self.names) + columns
        )
        unread = samples.str.contains(_DRESSED_NUMBER) & ~samples.str.contains(_DOTTED_DATE)
        labels = [int(column) for column in columns[~unread.to_numpy()]]
        first, name = self.values[:, 0], self.names[0].casefold()
        counts = name in _COUNTERS and np.all(np.diff(first) > 0) and np.all(first % 1 == 0)
        if self.has_header and (counts or not name) and 0 not in labels:
            labels.insert(0, 0)
        return labels

    def numbers(self, columns: Sequence[int], *, allow_missing: bool = False) -> Floats:
        """Rows x `columns`. A cell that is not a number is an error; a missing one may be NaN."""
        values = self.values.take(columns, axis=1)
        bad = self._is_text.take(columns, axis=1) if allow_missing else np.isnan(values)
        if bad.any():
            row, position = divmod(int(bad.argmax()), len(columns))
            cell = self._cells[row * len(self.names) + columns[position]]
            problem = f"{cell!r} is not a number" if cell else "the cell is empty"
            if re.search(r"\d,\d", cell):
                problem += "; say which mark is the decimal one with --decimal . or --decimal ,"
            raise ValueError(f"{self.place(row, columns[position])}: {problem}")
        return values

    def place(self, row: int, column: int) -> str:
        name = repr(self.names[column]) if self.has_header else column + 1
        return f"{self.path}, line {self.lines[row]}, column {name}"


def read_table(path: PathLike, *, header: bool | None = None, decimal: str | None = None) -> Table:
    """Read UTF-8 text separated by commas, semicolons, tabs, bars or spaces.

    Unless `header` says otherwise, the first row is a header if it has text above a column of
    numbers. Unless `decimal` ("." or ",") says otherwise, the decimal mark is the one that the
    cells prove; a number that could be read in two ways is an error.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    lines, width, cells = _read_cells(path)
    filled = (cells != "").to_numpy().reshape(-1, width)
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if not len(rows):
        raise ValueError(f"{path} has no data")
    if (len(rows), len(columns)) != filled.shape:
        cells = cells.gather((rows[:, None] * width + columns).ravel())
        lines, width = lines[rows], len(columns)
    values, is_text = _parse_numbers(cells, decimal)
    values, is_text = values.reshape(-1, width), is_text.reshape(-1, width)

    first_row = cells.head(width).to_list()
    if header is None:
        header = _is_header(path, first_row, values, is_text)
    skip = int(header)
    if len(lines) == skip:
        raise ValueError(f"{path} has a header but no rows")
    names = first_row if header else [str(column) for column in range(width)]
    end = len(lines) - _ends_with_totals(cells[(len(lines) - 1) * width], values[skip:])
    body, kept = cells.slice(skip * width, (end - skip) * width), slice(skip, end)
    return Table(path, names, header, lines[kept], values[kept], body, is_text[kept])


def _ends_with_totals(last_label: str, values: Floats) -> bool:
    """Whether the last row is called a total or a mean, and is that of the rows above it."""
    label = re.fullmatch(r"(?:grand )?(?:totals?|sum|(mean|average|avg)):?", last_label.casefold())
    if not label or len(values) < 3:
        return False
    given = np.isfinite(values[-1])
    above = values[:-1, given]
    divisor = np.isfinite(above).sum(axis=0).clip(1) if label[1] else 1
    return np.allclose(values[-1, given], np.nansum(above, axis=0) / divisor, rtol=1e-2, atol=0)


def _read_cells(path: PathLike) -> tuple[NDArray[Any], int, pl.Series]:
    """Each row's line number, the number of columns, and all cells as one series.

    One series, rather than a frame, costs the same for a million columns as for a million rows.
    """
    if Path(path).stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"{path} is over {MAX_TEXT_BYTES / 1e9:.2g} GB: convert it to .npy")
    try:
        text_lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV UTF-8 ({error})") from None
    try:
        separator, width, skipped = _find_layout(text_lines)
        if not width:
            raise ValueError(f"{path} has no data")
        lines, rows = _split_rows(text_lines[skipped:], separator, skipped)
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}") from None

    lengths = rows.list.len().to_numpy()
    for row in np.flatnonzero(lengths != width):
        found = [cell.strip() for cell in rows[int(row)]]
        if any(found if len(found) < width else found[width:]):
            count = f"{len(found)} cell" + "s" * (len(found) != 1)
            raise ValueError(f"{path}, line {lines[row]}: {count}, where other rows have {width}")
    whole = lengths >= width
    cells = rows.filter(pl.Series(whole)).list.head(width).explode().str.strip_chars()
    return lines[whole], width, cells


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_layout(lines: list[str]) -> tuple[str, int, int]:
    """The separator, the number of columns, and how many lines of title come first."""
    first_lines = [line + "\n" for line in lines[:_LINES_SAMPLED]]
    sample = first_lines[: max(5, _CHARACTERS_SAMPLED // max(map(len, first_lines)))]

    def layout(separator: str) -> tuple[str, int, list[list[str]]]:
        rows = list(_reader(sample, separator))
        counts = Counter(len(row) for row in rows if any(map(str.strip, row)))
        return separator, max(counts, key=lambda n: (counts[n], n), default=0), rows

    # The comma comes late, as it may be a decimal mark; the space last, as labels contain it.
    present = [mark for mark in "\t;|," if any(mark in line for line in sample)]
    separator, width, rows = next(
        (found for found in map(layout, present) if found[1] > 1), None
    ) or layout(" ")
    if not any(line.strip(",;|\t \n") for line in sample):
        return separator, 0, 0
    if separator == " " and any(len(row) == 1 and _NUMBER.fullmatch(row[0]) for row in rows):
        separator, width, rows = layout("\t")  # One column, whose header may have spaces.

    def is_title(index: int) -> bool:
        cells = [cell.strip() for cell in rows[index] if cell.strip()]
        if not cells:
            return True
        if any(_NUMBER.fullmatch(cell) for cell in cells[:1]):
            return False
        if len(rows[index]) < width - 1 or (len(cells) == 1 and width > 2):
            return True
        # As wide as the table: a title only if another row without numbers follows.
        later = next((row for row in rows[index + 1 :] if any(row)), None)
        lone = len(cells) == 1 or cells[0].startswith("#")
        return lone and later is not None and not any(map(_NUMBER.fullmatch, later))

    return separator, width, next((i for i in range(len(rows)) if not is_title(i)), 0)


def _split_rows(lines: list[str], separator: str, skipped: int) -> tuple[NDArray[Any], pl.Series]:
    if separator != " " and '"' not in "".join(lines[1:]) and lines[0].count('"') % 2 == 0:
        # Without quotes a row is a line, and splitting needs no Python.
        head = pl.Series([next(_reader(lines[:1], separator))], dtype=pl.List(pl.String))
        rows = head.append(pl.Series(lines[1:], dtype=pl.String).str.split(separator))
        return skipped + 1 + np.arange(len(lines)), rows
    reader = _reader((line + "\n" for line in lines), separator)
    numbers, cells = zip(*((skipped + reader.line_num, row) for row in reader), strict=True)
    return np.array(numbers), pl.Series(cells, dtype=pl.List(pl.String))


def _parse_numbers(cells: pl.Series, decimal: str | None) -> tuple[Floats, NDArray[np.bool_]]:
    """Each cell's value, and whether it is text rather than a number or a gap."""
    parsed = cells.cast(pl.Float64, strict=False)
    if decimal is None and parsed.has_nulls():
        decimal = _evident_decimal_mark(cells, parsed)
    # With decimal commas, what looked like a decimal point must be looked at again.
    again = parsed.is_null() | (cells.str.contains(".", literal=True) if decimal == "," else False)
    places = again.arg_true().to_numpy()
    others = cells.gather(places).str.replace("\N{MINUS SIGN}", "-", literal=True)

    thousands = _SPACES + {".": ",", ",": "."}.get(decimal or "", "")
    grouped = others.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([.,]\d+)?$")
    plain = others.str.replace_all(f"[{thousands}]", "").zip_with(grouped, others)
    if decimal == ",":
        plain = plain.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    second_try = plain.cast(pl.Float64, strict=False)

    values, is_text = parsed.to_numpy(writable=True), np.zeros(len(cells), dtype=bool)
    values[places] = second_try.to_numpy()
    is_text[places] = (second_try.is_null() & ~others.str.to_lowercase().is_in(_MISSING)).to_numpy()
    return values, is_text


def _evident_decimal_mark(cells: pl.Series, parsed: pl.Series) -> str | None:
    """The mark that some cell proves and none contradicts. "1,200" and "1.200" prove nothing."""
    commas = cells.filter(cells.str.contains(",", literal=True))
    if commas.is_empty():
        return None
    numbers = pl.concat([commas, cells.filter(parsed.is_not_null())])
    numbers = numbers.filter(~numbers.str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"))
    proved = [
        mark
        for mark, other in (".,", ",.")
        if numbers.str.contains(
            rf"^[-+\u2212]?[\d{other}{_SPACES}]*[{mark}]\d+([eE][-+]?\d+)?$"
        ).any()
    ]
    # "1,234,567" has only thousands separators, so the other mark is the decimal one.
    if not proved and numbers.str.contains(r"^[-+]?\d{1,3}(,\d{3}){2,}$").any():
        return "."
    return proved[0] if len(proved) == 1 else None


def _is_header(
    path: PathLike, cells: list[str], values: Floats, is_text: NDArray[np.bool_]
) -> bool:
    numeric = ~np.isnan(values[1:]).all(axis=0) if len(values) > 1 else np.ones(len(cells), bool)
    named = is_text[0] & numeric
    if named.any() and not (np.isfinite(values[0]) & numeric).any():
        return True
    # What pandas writes above unnamed columns, with or without an index.
    counted = [str(column) for column in range(len(cells))]
    if cells == ["", *counted[:-1]] and len(cells) > 2:
        return True
    if named.any() or (cells == counted and len(cells) > 2 and np.any(values[1:] % 1 > 0)):
        shown = ", ".join(cells[:6]) + (", ..." if len(cells) > 6 else "")
        raise ValueError(
            f"{path}: cannot tell whether the first row ({shown}) holds names or data; "
            "pass --header or --no-header"
        )
    return bool(is_text[0].any() and not numeric.any()) or (is_text[0].all() and len(values) > 1)
