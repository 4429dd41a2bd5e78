"""A lifelong learner's pairs as one flat learner's experts, numbered row by row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow import _core
from hedgerow._arrays import per_pair
from hedgerow._checks import check_pairs
from hedgerow._types import Floats, Ids
from hedgerow.errors import BadValue
from hedgerow.learners.base import Learner


class Viewed(Learner):
    """Answers the questions about the weights of a core that someone else plays."""

    def __init__(self, core: _core.Learner) -> None:
        self._view = core


class Numbering:
    """Between tables and pairs of ids on one side, and flat rows and numbers on the other."""

    def __init__(self, n_predictors: Ids) -> None:
        self._counts = n_predictors
        self._starts = n_predictors.cumsum() - n_predictors

    def numbers(self, ids: Any) -> Ids:
        rows, columns = check_pairs(ids, self._counts)
        return np.asarray(self._starts[rows] + columns)

    def pairs(self, numbers: Ids) -> tuple[Ids, Ids]:
        rows = np.searchsorted(self._starts, numbers, side="right") - 1
        return rows, numbers - self._starts[rows]

    def flat(self, table: Any, name: str) -> Any:
        """A table's rows end to end. None stays None."""
        if table is None:
            return None
        rows = as_table(table, name)
        if isinstance(rows, list):
            if [len(row) for row in rows] == self._counts.tolist():
                return np.concatenate(rows)
        elif rows.ndim < 2:
            return rows
        elif len(rows) == len(self._counts) and (self._counts == rows.shape[1]).all():
            return rows.reshape(-1, *rows.shape[2:])
        raise ValueError(f"{name} must be in rows of the lengths {self._counts.tolist()!r:.80}")

    def table(self, flat: Floats) -> Floats | list[Floats]:
        """A matrix, or a list of rows if their lengths differ."""
        if np.ptp(self._counts):
            return np.split(flat, self._starts[1:])
        return flat.reshape(len(self._counts), -1)

    @contextmanager
    def naming_pairs(self) -> Iterator[None]:
        try:
            yield
        except BadValue as bad:
            pair = tuple(int(ids[0]) for ids in self.pairs(np.array([bad.expert])))
            raise bad.replace(expert=pair) from None


def as_table(table: Any, name: str) -> NDArray[Any] | list[NDArray[Any]]:
    if isinstance(table, list | tuple) and len(table) and hasattr(table[0], "__len__"):
        return [per_pair(row, name) for row in table]
    return per_pair(table, name)
