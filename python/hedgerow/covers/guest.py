"""A user's learner behind a cover."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._checks import check_count
from hedgerow._guests import Updater, checked_weights
from hedgerow._picking import draw, heaviest
from hedgerow._types import Floats, Ids, Seed


class Guest:
    """Gives an object with `weights` and `update` what `Covered` asks of hedgerow's learners."""

    def __init__(self, learner: Any) -> None:
        self.learner = learner
        self.total_paid = 0.0
        self._size = 1
        self._update = Updater(learner, "parents")

    @property
    def weights(self) -> Floats:
        return checked_weights(self.learner, (self._size,))

    def update(self, losses: NDArray[Any], parents: Ids) -> float:
        paid = float(self.weights @ losses[: self._size])
        self._update(losses.astype(np.float64), parents)
        self._size = len(losses)
        self.total_paid += paid
        return paid

    def sample(self, size: int | None, rng: Seed) -> Ids:
        count = 1 if size is None else check_count("sample", "size", size, 0, _core.MAX_EXPERTS)
        drawn = draw(self.weights, count, np.random.default_rng(rng))
        return drawn.reshape(()) if size is None else drawn

    def top(self, count: int) -> tuple[Ids, Floats]:
        return heaviest(self.weights, check_count("top", "count", count, 0, _core.MAX_EXPERTS))

    def mix(self, forecasts: ArrayLike) -> float:
        values = np.ma.filled(np.asanyarray(forecasts, dtype=np.float64), np.nan)
        if not np.isfinite(values).all():
            raise ValueError("mix: the forecast of every active candidate must be finite")
        return float(self.weights @ values)
