"""The representations' totals, kept for a lifelong learner that does not keep them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from hedgerow._types import Floats, Ids
from hedgerow.errors import BadValue


def _with_children(totals: Floats, parents: Ids | None, axis: int = 0) -> Floats:
    """The totals, followed along `axis` by a copy of each parent's."""
    if parents is None:
        return totals
    parents, count = np.asarray(parents), totals.shape[axis]
    if parents.shape == (0,):
        return totals
    is_ids = parents.ndim == 1 and parents.dtype.kind in "iu"
    if not (is_ids and 0 <= parents.min() <= parents.max() < count):
        raise ValueError(f"the parents need ids from 0 to {count - 1}, received {parents}")
    return np.concatenate([totals, totals.take(parents, axis)], axis)


class TaskLedger:
    """For each representation, the sum over tasks of its best predictor's total loss."""

    def __init__(self, n_representations: int, n_predictors: int) -> None:
        self._n_predictors = n_predictors
        self._past_tasks: Floats = np.zeros(n_representations)
        self._this_task: Floats = np.zeros((n_representations, n_predictors))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the weights for the coming round."""
        return self._this_task.shape

    @property
    def totals(self) -> Floats:
        """One total for each representation."""
        return np.asarray(self._past_tasks + self._this_task.min(axis=1))

    def start_task(self) -> None:
        """Close the current task."""
        self._past_tasks = self.totals
        self._this_task = np.zeros((len(self._past_tasks), self._n_predictors))

    def record(self, losses: Floats, parents: Ids | None, births: Mapping[int, Ids] | None) -> None:
        """Add one round."""
        self._past_tasks = _with_children(self._past_tasks, parents)
        table = _with_children(self._this_task, parents)
        if births:
            rows = [_with_children(row, births.get(g)) for g, row in enumerate(table)]
            if len({len(row) for row in rows}) > 1:
                raise ValueError("every representation needs the same number of new predictors")
            table = np.array(rows)
        if losses.shape != table.shape:
            raise ValueError(
                f"the losses need shape {table.shape}, one for each pair and child, but have "
                f"shape {losses.shape}"
            )
        if not np.isfinite(losses).all():
            pair = tuple(np.argwhere(~np.isfinite(losses))[0].tolist())
            raise BadValue("loss", pair, float(losses[pair]), "finite")
        self._this_task = table + losses
