"""Reading a column of dates, and checking that rows follow them."""

import datetime
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow._types import Floats, Ids

if TYPE_CHECKING:
    import polars as pl

DAY = 86_400.0
_CLOCK_CHANGE = 3_600.0  # Local times go back by this much each autumn.

_CLOCK = (
    r"[T ]\s*(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))?\s*(?P<half>[AP]M)?"
    r"\s*(?:Z|UTC|(?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?$"
)
# The shape of a date, and the ways to read it once its separators are spaces.
_FORMATS = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": ["%Y %m %d"],
    r"\d{4}[-/]\d\d": ["%Y %m"],
    r"\d\d?[-/.]\d\d?[-/.]\d{4}": ["%d %m %Y", "%m %d %Y"],
    r"\d\d?[-/.]\d\d?[-/.]\d\d": ["%d %m %y", "%m %d %y"],
    r"\d\d?[- ][A-Za-z]+[- ]\d{4}": ["%d %B %Y"],
    r"\d\d?[- ][A-Za-z]+[- ]\d\d": ["%d %B %y"],
    r"[A-Za-z]+ \d\d?,? \d{4}": ["%B %d %Y"],
    r"[A-Za-z]+[- ]\d{4}": ["%B %Y"],
}


def read_times(column: Any) -> list[Floats]:
    """Each way of reading a column as seconds, with NaN for a gap; none if it holds no dates."""
    values = np.asarray(column)
    if values.dtype.kind == "M":
        return [(values - np.datetime64(0, "s")) / np.timedelta64(1, "s")]
    if values.dtype.kind not in "OU":
        return []
    first = next((v for v in values if isinstance(v, datetime.date) or _is_text(v)), None)
    if first is None or (isinstance(first, str) and not _formats(first)):
        return []

    import polars as pl

    kind = str if isinstance(first, str) else datetime.date
    cells = pl.Series([v if isinstance(v, kind) else None for v in values.tolist()], strict=False)
    if isinstance(first, str):
        return _read_text(cells.replace("", None), _formats(first))
    return read_times(cells.to_numpy())


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _formats(text: str) -> list[str]:
    day = re.sub(_CLOCK, "", text)
    return next((formats for shape, formats in _FORMATS.items() if re.fullmatch(shape, day)), [])


def _read_text(cells: "pl.Series", formats: list[str]) -> list[Floats]:
    import polars as pl

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(part("h")).otherwise(part("h") % 12 + 12 * (half == "PM"))
    zone = (60 * part("zone_h") + part("zone_m")) * (1 - 2 * pl.col("sign").eq_missing("-"))
    clocks = cells.str.extract_groups(_CLOCK).struct.unnest()
    seconds = clocks.select(60 * (60 * hour + part("m") - zone) + part("s")).to_series().to_numpy()

    days = cells.str.replace(_CLOCK, "").str.replace_all(r"[-/., ]+", " ")
    readings = []
    for form in formats:
        texts, whole = (days, form) if "%d" in form else (days + " 1", form + " %d")
        dates = texts.str.to_date(whole, strict=False)
        if dates.null_count() == cells.null_count():
            readings.append(read_times(dates.to_numpy())[0] + seconds)
    return readings


def latest(readings: list[Floats], rows: Any, otherwise: float | None) -> float | None:
    """The last date among `rows`, a mask, under the reading that makes it earliest."""
    last = min(np.fmax.reduce(times, where=rows, initial=-np.inf) for times in readings)
    return float(last) if np.isfinite(last) else otherwise


def first_step_back(times: Floats, bounds: Ids) -> int | None:
    """The first row dated before the one above it. Series lie between `bounds`."""
    onward = times[1:] >= times[:-1]
    onward[bounds[1:-1] - 1] = True
    if onward.all():
        return None
    for series in np.unique(np.searchsorted(bounds, np.flatnonzero(~onward), "right")):
        rows = np.arange(bounds[series - 1], bounds[series])
        rows = rows[~np.isnan(times[rows])]
        back = np.flatnonzero(np.diff(times[rows]) < 0)
        if len(back) and not _are_clock_changes(times[rows], back):
            return int(rows[back[0] + 1])
    return None


def _are_clock_changes(times: Floats, back: Ids) -> bool:
    """Whether the steps back are short and months apart, in a series that is longer than they."""
    short = (times[back] - times[back + 1] <= _CLOCK_CHANGE).all()
    return bool(short and (np.diff(times[back]) > 100 * DAY).all() and np.ptp(times) > DAY / 4)
