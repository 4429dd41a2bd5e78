"""A call's table, outcomes and activity as aligned arrays, and the order in which to play them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._checks import check_count, refuse
from hedgerow._types import Floats, Ids
from hedgerow.forecasting.frames import (
    Frame,
    as_frame,
    check_distinct,
    first_rows,
    listing,
    to_floats,
)

UNKNOWN = object()  # As `y`, for a table that is only to be forecast.


@dataclass(frozen=True)
class Inputs:
    frame: Frame
    names: list[Any]
    forecasts: Floats
    awake: Floats | None
    outcomes: Floats
    series: Ids | None  # For each row, the first row of its series.


def read_inputs(
    forecasts: Any,
    y: Any,
    *,
    experts: Sequence[Any] | None = None,
    awake: Any = None,
    by: Any = None,
    delay: Any = 0,
) -> Inputs:
    """`y`, `by` and `delay` may name columns, which are then not experts."""
    if y is None:
        raise ValueError("y needs the outcomes, or the name of their column")
    frame = as_frame(forecasts)
    keys = _key_columns(frame, by)
    others = [*keys, *(name for name in (y, delay) if isinstance(name, str))]
    frame.require(others)
    if experts is None:
        names = [name for name in frame.names if name not in others] if others else frame.names
    else:
        names = [experts] if isinstance(experts, str) else list(experts)
        frame.require(names)
        check_distinct(names)
        if leaked := [name for name in others if name in names]:
            raise ValueError(f"{listing(leaked)} cannot also be an expert")
    if not names:
        raise ValueError("the table has no column of forecasts")

    series = None
    if by is not None:
        series = frame.first_rows(keys) if keys else first_rows(_per_row(frame, by, "by"))
        if (series < 0).any():
            raise ValueError(f"row {series.argmin()}: the key given as by is missing")
    values = frame.numbers(names)
    outcomes = np.full(frame.rows, np.nan) if y is UNKNOWN else read_column(frame, y, "y")
    if frame.named:
        _refuse_leak(y, names, values, outcomes)
    return Inputs(frame, names, values, _read_awake(frame, awake, names), outcomes, series)


def read_column(frame: Frame, column: Any, what: str) -> Floats:
    return to_floats(_per_row(frame, column, what), what)


def _per_row(frame: Frame, column: Any, what: str) -> Any:
    values = frame.column(column) if isinstance(column, str) else frame.align(column, what)
    values = np.asanyarray(values)
    if values.shape not in ((frame.rows,), (frame.rows, 1)):
        raise ValueError(
            f"{what} needs one value for each of the {frame.rows} rows, not shape {values.shape}"
        )
    return values.reshape(frame.rows)


def _key_columns(frame: Frame, by: Any) -> list[Any]:
    if isinstance(by, str):
        return [by]
    if frame.named and isinstance(by, list | tuple) and by:
        are_columns = all(isinstance(name, str) and name in frame.names for name in by)
        if are_columns or (len(by) != frame.rows and all(isinstance(name, str) for name in by)):
            return list(by)
    return []


def _refuse_leak(y: Any, names: list[Any], values: Floats, outcomes: Floats) -> None:
    """aggregate(table, table["y"]) would make the outcome its own best forecast."""
    name = getattr(y, "name", None) or "y"
    if name in names and np.array_equal(values[:, names.index(name)], outcomes, equal_nan=True):
        raise ValueError(f"the outcome is among the forecasts: pass its name, y={name!r}")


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


@dataclass(frozen=True)
class Schedule:
    """Rows are played series by series. Positions here are in that order."""

    order: Ids | None  # The table's row at each position; None if they are the same.
    starts: Ids | None  # Of the series after the first.
    known_after: Ids | None
    block: int = 1
    restart: bool = True  # Whether each series starts the rule afresh.

    def arrange(self, values: Any) -> Any:
        return values if self.order is None or values is None else values[self.order]

    def put_back(self, values: Floats) -> Floats:
        if self.order is None:
            return values
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored


def plan(owner: str, inputs: Inputs, delay: Any, block: object) -> Schedule:
    rows, index = inputs.frame.rows, inputs.frame.index
    if index is not None and index.dtype.kind == "M" and inputs.series is None:
        _refuse_newest_first(index)
    order = starts = None
    if (series := inputs.series) is not None:
        if (np.diff(series) < 0).any():
            order = np.argsort(series, kind="stable")
            series = series[order]
        starts = np.flatnonzero(np.diff(series)) + 1
    schedule = Schedule(order, starts, None)

    block = check_count(owner, "block", block, 1, 10**12)
    if isinstance(delay, str) or np.ndim(delay):
        delays = read_column(inputs.frame, delay, "delay")
        if not (valid := (delays >= 0) & (delays == np.floor(delays))).all():
            refuse(
                owner, "delay", "whole numbers of rows, 0 or more", float(delays[valid.argmin()])
            )
        delay = schedule.arrange(np.minimum(delays, rows).astype(np.int64))
    elif (delay := check_count(owner, "delay", delay, 0, 10**12)) == 0 and block == 1:
        return schedule

    positions = np.arange(rows)
    first = np.zeros(rows, dtype=np.int64)
    if starts is not None:
        first[starts] = starts
    in_series = positions - np.maximum.accumulate(first)
    return Schedule(order, starts, positions + (block - 1 - in_series % block) + delay, block)


def _refuse_newest_first(times: Any) -> None:
    if times.is_monotonic_decreasing and not times.is_monotonic_increasing:
        raise ValueError("the index runs from newest to oldest: call sort_index() first")


def located(error: ValueError, names: Sequence[Any], order: Ids | None, many: bool) -> ValueError:
    """The core's complaint about one value, in terms of the user's names and rows."""
    if not hasattr(error, "complaint"):
        return error
    details = vars(error)
    noun = str(error).partition("the ")[2].partition(" of expert")[0]
    name = None if noun == "outcome" else names[details["expert"]]
    row = details["row"] if order is None else int(order[details["row"]])
    subject = "the outcome" if name is None else f"the {noun} of {name!r}"
    if noun == "loss":
        details["complaint"] += (
            "; give the learner a wider loss_range or scales (with gradient=True, losses have both signs)"
        )
    renamed = ValueError(f"{f'row {row}: ' * many}{subject} {details['complaint']}")
    vars(renamed).update(expert=name, row=row, complaint=details["complaint"])
    return renamed
