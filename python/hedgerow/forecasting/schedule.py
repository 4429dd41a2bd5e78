"""The order in which a table's rows are played, and when each outcome becomes known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hedgerow._checks import check_count, refuse
from hedgerow._types import Floats, Ids
from hedgerow.forecasting.errors import RowError, RowOrderError, UndatedError
from hedgerow.forecasting.inputs import Inputs, read_column
from hedgerow.forecasting.times import first_step_back


@dataclass(frozen=True)
class Schedule:
    """Positions here are in the order of play."""

    rows: int
    order: Ids | None = None  # The table's row at each position; None if they are the same.
    starts: Ids | None = None  # Of the series after the first.
    known_after: Ids | None = None  # None if each outcome is known after its own row.
    block: int = 1
    restart: bool = True  # Whether each series starts the rule afresh.
    times: Floats | None = None
    resent: bool = False  # Whether the first rows were played before, without their outcomes.

    def arrange(self, values: Any) -> Any:
        return values if self.order is None or values is None else values[self.order]

    def put_back(self, values: Floats) -> Floats:
        if self.order is None:
            return values
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def table_row(self, position: int) -> int:
        return position if self.order is None else int(self.order[position])

    def bounds(self) -> Ids:
        """Where each series starts, and then the number of rows."""
        return np.array([0, *([] if self.starts is None else self.starts.tolist()), self.rows])

    def spans(self) -> tuple[Ids, Ids]:
        """For each position, its series' first and last."""
        bounds = self.bounds()
        return np.repeat(bounds[:-1], np.diff(bounds)), np.repeat(bounds[1:] - 1, np.diff(bounds))

    def arrivals(self) -> Ids:
        return np.arange(self.rows) if self.known_after is None else self.known_after


def plan(owner: str, inputs: Inputs, delay: Any, block: object) -> Schedule:
    """Series by series, each in the order of its rows."""
    schedule = _dated(_grouped(inputs), inputs)
    rows, block = schedule.rows, check_count(owner, "block", block, 1, 10**12)
    if type(delay) is not int and (isinstance(delay, str) or np.ndim(delay)):
        delays = read_column(inputs.frame, delay, "delay")
        if not (valid := (delays >= 0) & (delays == np.floor(delays))).all():
            refuse(
                owner, "delay", "whole numbers of rows, 0 or more", float(delays[valid.argmin()])
            )
        delay = schedule.arrange(np.minimum(delays, rows).astype(np.int64))
    elif (delay := check_count(owner, "delay", delay, 0, 10**12)) == 0 and block == 1:
        return schedule

    positions = np.arange(rows)
    left_in_block = block - 1 - (positions - schedule.spans()[0]) % block
    return replace(schedule, known_after=positions + left_in_block + delay, block=block)


def pooled(schedule: Schedule, in_turn: bool) -> Schedule:
    """All series as one: by date if the rows have dates, or else if allowed, one after another."""
    times = schedule.times
    if times is None:
        if not in_turn:
            raise UndatedError
        if schedule.order is not None:
            raise ValueError("series that follow one another must each have their rows together")
        return replace(schedule, restart=False)
    if np.isnan(times).any():
        row = schedule.table_row(int(np.isnan(times).argmax()))
        raise RowError(row, ": the date is missing, and share=True needs it")

    positions, known = np.arange(schedule.rows), schedule.arrivals()
    firsts, lasts = schedule.spans()
    issued = times[positions - (positions - firsts) % schedule.block]
    arrived = np.where(known > lasts, np.inf, np.maximum(times[np.minimum(known, lasts)], issued))
    order = np.argsort(issued, kind="stable")
    # An outcome is known only after every row of its date has been forecast, in all series.
    known_after = np.searchsorted(issued[order], arrived[order], "right") - 1
    return Schedule(schedule.rows, schedule.arrange(positions)[order], known_after=known_after)


def _grouped(inputs: Inputs) -> Schedule:
    series, order = inputs.series, None
    if series is None:
        return Schedule(inputs.frame.rows)
    if (np.diff(series) < 0).any():
        order = np.argsort(series, kind="stable")
        series = series[order]
    return Schedule(len(series), order, np.flatnonzero(np.diff(series)) + 1)


def _dated(schedule: Schedule, inputs: Inputs) -> Schedule:
    """With the first reading of the dates under which no series goes back in time."""
    faults = []
    for times in map(schedule.arrange, inputs.times):
        if (fault := first_step_back(times, schedule.bounds())) is None:
            return replace(schedule, times=times)
        faults.append(fault)
    if faults:
        raise RowOrderError(schedule.table_row(max(faults)))
    return schedule
