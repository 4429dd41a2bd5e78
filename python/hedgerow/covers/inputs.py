"""What covers are given: losses, epsilons and a memory limit."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arrays import per_pair
from hedgerow._checks import check_positive, refuse
from hedgerow._core import numerics

Epsilon: TypeAlias = float | ArrayLike | Callable[[int], float]

STORED_TYPES = (np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64))


def as_losses(owner: str, losses: ArrayLike) -> NDArray[Any]:
    """A contiguous array of one of the stored types; the input itself if it is one already."""
    array = per_pair(losses, f"{owner}: losses")
    if array.dtype in STORED_TYPES:
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()
    return array.astype(np.uint8 if array.dtype == bool else np.float64, order="C")


def check_epsilon(owner: str, name: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) < math.inf:
        refuse(owner, name, "a finite value of at least 0", value)
    return float(value)


class EpsilonSchedule:
    """One epsilon for all rounds, a sequence of them, or a function of the round t = 1, 2, ..."""

    def __init__(self, owner: str, name: str, epsilon: Any) -> None:
        self._owner = owner
        self._name = name
        self.setting: float | list[float] | Callable[[int], float]
        if callable(epsilon):
            self.setting = epsilon
        elif np.ndim(epsilon) == 1:
            self.setting = [check_epsilon(owner, f"each {name}", value) for value in epsilon]
        else:
            self.setting = check_epsilon(owner, name, epsilon)

    def at(self, t: int) -> float:
        """The epsilon of round t."""
        if isinstance(self.setting, float):
            return self.setting
        if callable(self.setting):
            return check_epsilon(self._owner, f"{self._name}({t})", self.setting(t))
        if t > len(self.setting):
            raise ValueError(
                f"{self._owner}: {self._name} has {len(self.setting)} values, so none for round {t}"
            )
        return self.setting[t - 1]


class MemoryBudget:
    """Refuses memory before it is taken. By default it allows half of the machine's."""

    def __init__(self, owner: str, limit: float | None) -> None:
        self._owner = owner
        self.setting = None if limit is None else check_positive(owner, "memory_limit", limit)
        self.limit = self.setting or numerics.memory_limit() / 2

    def check(self, total: int, advice: str) -> None:
        """Raise MemoryError unless `total` bytes fit."""
        if total > self.limit:
            raise MemoryError(
                f"{self._owner}: this needs {total / 1e6:,.1f} MB, and memory_limit is "
                f"{self.limit / 1e6:,.1f} MB; raise it, or {advice}"
            )
