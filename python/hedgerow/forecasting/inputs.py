"""A call's table, outcomes and activity as aligned arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._arrays import without_tensor
from hedgerow._checks import refuse
from hedgerow._types import Floats, Ids
from hedgerow.forecasting.errors import MixedSeriesError, RowError
from hedgerow.forecasting.frames import (
    Frame,
    as_frame,
    check_distinct,
    first_rows,
    is_pandas,
    listing,
    to_floats,
)
from hedgerow.forecasting.labels import CLOCK_NAMES, DATE_NAMES, find_labels

UNKNOWN = object()  # As `y`, for a table that is only to be forecast.
_OUTCOME_NAMES = ("y", "actual", "actuals", "observed", "outcome", "target")


@dataclass(frozen=True)
class Inputs:
    frame: Frame
    names: list[Any]
    forecasts: Floats
    awake: Floats | None
    outcomes: Floats
    series: Ids | None  # For each row, the first row of its series.
    times: list[Floats]  # Each way of reading the rows' dates; none if they have none.


def read_inputs(
    forecasts: Any,
    y: Any,
    *,
    experts: Sequence[Any] | None = None,
    awake: Any = None,
    by: Any = None,
    delay: Any = 0,
) -> Inputs:
    """Columns of dates, and those that `y`, `by` and `delay` name or are, are not experts."""
    if y is None:
        raise ValueError("y needs the outcomes, or the name of their column")
    frame = as_frame(forecasts)
    keys = _key_columns(frame, by)
    roles = [*keys, *[y] * _is_name(frame, y), *[delay] * isinstance(delay, str)]
    frame.require(roles)
    listed = [] if experts is None else [experts] if isinstance(experts, str) else list(experts)
    dated = frame.dated_columns([*roles, *listed])
    if experts is None:
        others = {*roles, *dated, *_columns_equal_to(frame, by), *_columns_equal_to(frame, delay)}
        names = [name for name in frame.names if name not in others] if others else frame.names
    else:
        names = listed
        frame.require(names)
        check_distinct(names)
        if leaked := [name for name in roles if name in names]:
            raise ValueError(f"{listing(leaked)} cannot also be an expert")
    if not names:
        raise ValueError("the table has no column of forecasts")

    series = None
    if by is not None:
        series = frame.first_rows(keys) if keys else first_rows(_keys_per_row(frame, by))
        if (series < 0).any():
            raise RowError(int(series.argmin()), ": the key given as by is missing")
    values = frame.numbers(names)
    outcomes = np.full(frame.rows, np.nan) if y is UNKNOWN else read_column(frame, y, "y")
    if frame.named and y is not UNKNOWN and not _is_name(frame, y):
        _refuse_leak(frame, y, names, values, outcomes)
    times = frame.index_times(roles) or _principal_dates(dated)
    if times and by is None:
        _refuse_mixed_series(frame, times[0], {*roles, *dated, *names})
    # The outcomes are copied, since results are scored against them later.
    return Inputs(
        frame, names, values, _read_awake(frame, awake, names), outcomes.copy(), series, times
    )


def refuse_labels(inputs: Inputs) -> None:
    """A year or an id taken for a forecast would drag the mix away without a word."""
    if inputs.frame.named and (found := find_labels(inputs.names, inputs.forecasts)):
        raise ValueError(
            f"column {inputs.names[found[0]]!r} looks like a label, not a forecast: drop it, pass "
            "it as by=, or name the forecast columns with experts=[...]"
        )


def read_column(frame: Frame, column: Any, what: str) -> Floats:
    return to_floats(_per_row(frame, column, what), what)


def _is_name(frame: Frame, value: Any) -> bool:
    if isinstance(value, tuple):
        return frame.named and any(type(name) is tuple and name == value for name in frame.names)
    return isinstance(value, str) or (frame.named and isinstance(value, int | np.integer))


def _per_row(frame: Frame, column: Any, what: str) -> Any:
    values = frame.column(column) if _is_name(frame, column) else frame.align(column, what)
    values = (
        values.to_numpy() if is_pandas(values, "Series") else np.asanyarray(without_tensor(values))
    )
    if values.shape not in ((frame.rows,), (frame.rows, 1)):
        raise ValueError(
            f"{what} needs one value for each of the {frame.rows} rows, not shape {values.shape}"
        )
    return values.reshape(frame.rows)


def _keys_per_row(frame: Frame, by: Any) -> Any:
    # NumPy would turn a list's tuples into rows, and its gaps into text.
    return _per_row(frame, np.fromiter(by, object) if isinstance(by, list) else by, "by")


def _key_columns(frame: Frame, by: Any) -> list[Any]:
    if _is_name(frame, by):
        return [by]
    if frame.named and isinstance(by, list | tuple) and by:
        are_columns = all(isinstance(name, str) and name in frame.names for name in by)
        if are_columns or (len(by) != frame.rows and all(isinstance(name, str) for name in by)):
            return list(by)
    return []


def _columns_equal_to(frame: Frame, series: Any) -> list[Any]:
    """The column, if any, of which `series` has the name and the values."""
    name = getattr(series, "name", None)
    if name is None or not frame.named or name not in frame.names:
        return []
    return [name] * np.array_equal(frame.column(name), frame.align(series, repr(name)))


def _refuse_leak(frame: Frame, y: Any, names: list[Any], values: Floats, outcomes: Floats) -> None:
    """aggregate(table, table["load"]) would make the outcome its own best forecast.

    A forecast that merely happens to be perfect is not refused: the name or the memory tells.
    """
    if not frame.rows:
        return
    row = 0 if outcomes[0] == outcomes[0] else int(np.isnan(outcomes).argmin())
    for k in (values[row] == outcomes[row]).nonzero()[0].tolist():
        if isinstance(y, np.ndarray):
            same = np.may_share_memory(np.asarray(frame.column(names[k]))[:1], y[:1])
        else:
            same = names[k] in (getattr(y, "name", None), *getattr(y, "columns", ()))
        suspect = same or names[k] in _OUTCOME_NAMES
        if suspect and np.array_equal(values[:, k], outcomes, equal_nan=True):
            raise ValueError(f"the outcome is among the forecasts: pass its name, y={names[k]!r}")


def _principal_dates(dated: dict[Any, list[Floats]]) -> list[Floats]:
    named = (times for name, times in dated.items() if name in DATE_NAMES)
    return next(named, None) or next(iter(dated.values()), [])


def _refuse_mixed_series(frame: Frame, times: Floats, used: set[Any]) -> None:
    """Played as one series, a panel's rows would see the outcomes of their own date."""
    if np.count_nonzero(times[1:] == times[:-1]) > 0.4 * frame.rows:
        spare = [name for name in frame.label_names() if name not in used]
        if spare and CLOCK_NAMES.isdisjoint(str(name).casefold() for name in spare):
            raise MixedSeriesError(spare)


def _read_awake(frame: Frame, awake: Any, names: list[Any]) -> Floats | None:
    if awake is None:
        return None
    if not hasattr(awake, "columns") and not isinstance(awake, Mapping) and np.ndim(awake) != 2:
        raise ValueError(
            f"awake must be a table of rounds x experts, not of shape {np.shape(awake)}"
        )
    table = as_frame(frame.align(awake, "awake"))
    if table.named and frame.named:
        table.require(names)
    levels = table.numbers(names if table.named and frame.named else table.names)
    if levels.shape != (frame.rows, len(names)):
        raise ValueError(
            f"awake needs the forecasts' shape, {(frame.rows, len(names))}, not {levels.shape}"
        )
    return levels


def read_prior(owner: str, prior: Any, names: list[Any]) -> Floats:
    """Positive weights in the order of `names`, the greatest being 1."""
    if prior is None:
        return np.ones(len(names))
    given = prior
    if isinstance(prior, Mapping) or hasattr(prior, "keys"):
        if set(prior.keys()) != set(names):
            refuse(owner, "prior", f"a weight for each of {listing(names)}", prior)
        given = [prior[name] for name in names]
    weights = to_floats(given, "prior")
    if weights.shape != (len(names),) or not (np.isfinite(weights) & (weights > 0)).all():
        refuse(owner, "prior", f"{len(names)} finite weights above 0", prior)
    return np.asarray(np.maximum(weights / weights.max(), 1e-100))
