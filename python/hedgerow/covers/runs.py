"""One call that runs a learner behind a cover."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arrays import per_round
from hedgerow._checks import refuse
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Floats, Ids
from hedgerow.covers.box import BoxPool
from hedgerow.covers.covered import Covered
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import Epsilon, MemoryBudget
from hedgerow.errors import placed


@dataclass(frozen=True, repr=False)
class CoveredRun:
    """What `run_covered` did. `covered` can be asked for its weights, regret and cover."""

    covered: Covered
    paid: Floats
    """The loss paid in each round."""
    n_active: Ids
    """The size of the active set after each round."""
    box_epsilon: float | None
    """The largest round's epsilon, widened to hold for the whole box, if that is known."""

    @property
    def regret(self) -> float:
        """The total paid, less the total loss of the pool's best candidate."""
        return float(self.covered.regret.max())

    def __repr__(self) -> str:
        return f"<CoveredRun: regret {self.regret:.4g}, {self.covered!r}>"


def run_covered(
    learner: Any,
    pool: BoxPool | ArrayLike,
    epsilon: Epsilon,
    observations: Iterable[Any] | None = None,
    *,
    memory_limit: float | None = None,
    progress: Progress = False,
) -> CoveredRun:
    """Run `learner` behind a cover of `pool`, for all rounds.

    `pool` is a `BoxPool` with its `observations`, one a round, or a rounds x candidates matrix of
    losses, which may be a memory map and is never copied. A box's past losses are stored if they
    take at most half of `memory_limit`, and are otherwise recomputed. `progress=True` shows a bar;
    a function gets the rounds done. The other arguments are as in `Covered`.

    >>> from hedgerow import AdaHedge
    >>> pool = BoxPool([(0, 1)], lambda points, y: abs(points[:, 0] - y), 1000, lipschitz=1)
    >>> run = run_covered(AdaHedge, pool, 0.0505, [0.7] * 100)
    >>> run.covered.n_active, round(run.box_epsilon, 4)
    (14, 0.051)
    """
    history: HistoryFunction | None
    rounds: Iterable[ArrayLike]
    if isinstance(pool, BoxPool):
        if not isinstance(observations, Iterable):
            refuse("run_covered", "observations", "one for each round", observations)
        # Iterating over a dataframe would give its columns, or their names.
        is_frame = hasattr(observations, "columns")
        seen = list(np.asarray(observations) if is_frame else observations)
        fits = 8 * len(pool) * len(seen) <= MemoryBudget("run_covered", memory_limit).limit / 2
        history = None if fits else pool.history(seen)
        n_rounds, size, rounds = len(seen), len(pool), map(pool.losses, seen)
    else:
        matrix = per_round(pool, "the pool")
        if matrix.ndim != 2 or observations is not None:
            wanted = "a BoxPool with observations, or a rounds x candidates matrix without"
            refuse("run_covered", "pool", wanted, matrix.shape)
        (n_rounds, size), rounds = matrix.shape, matrix
        history = functools.partial(_look_up, matrix)

    covered = Covered(learner, size, epsilon, history, memory_limit=memory_limit)
    unit = "observation" if isinstance(pool, BoxPool) else "row"
    paid, n_active = [], []
    with progress_bar("run_covered", n_rounds, progress) as report:
        try:
            for losses in rounds:
                paid.append(covered.update(losses))
                n_active.append(covered.n_active)
                report(len(paid))
        except ValueError as error:
            raise placed(error, f"{unit} {len(paid)}", len(paid)) from error

    box_epsilon = None
    if isinstance(pool, BoxPool) and pool.lipschitz is not None:
        box_epsilon = pool.box_epsilon(covered.cover.largest_epsilon)
    return CoveredRun(covered, np.array(paid), np.array(n_active, np.int64), box_epsilon)


def _look_up(matrix: NDArray[Any], rounds: Ids, candidates: Ids) -> NDArray[Any]:
    if len(rounds) > len(matrix):
        raise ValueError(
            f"this cover reads its past from a matrix of {len(matrix):,} rounds, so it cannot play "
            "on; to play a round at a time, use Covered"
        )
    return matrix[: len(rounds), candidates]  # A cover always asks for all past rounds.
