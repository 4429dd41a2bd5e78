"""A lifelong learner behind a cover, which looks like one over the whole pool."""

from collections.abc import Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._checks import check_count, check_pairs, refuse
from hedgerow._progress import Progress
from hedgerow._types import Arrays, Floats, Ids, Seed, Settings
from hedgerow.covers.behind import BehindCover, check_fresh, made_by, refuse_parents
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import Epsilon
from hedgerow.covers.two_level import LifelongCover
from hedgerow.errors import BadValue
from hedgerow.learners.base import Fixed, Learner
from hedgerow.lifelong.learner import Lifelong, PredictorParents
from hedgerow.lifelong.tasks import replay_by_rounds


class CoveredLifelong(BehindCover[LifelongCover]):
    """Runs a `Lifelong` on the active pairs of a `LifelongCover`, and answers for the whole pool.

    `learner` is `Lifelong`, a partial of it, or a fresh `Lifelong(1, 1)`. The other arguments are
    the cover's. A round that either part refuses changes neither.

    >>> from hedgerow import Lifelong
    >>> covered = CoveredLifelong(Lifelong, 3, 2, epsilon=0.4)
    >>> covered.update([[0.5, 0.6], [0.5, 0.6], [0.9, 0.2]])
    0.5
    >>> covered.n_active, covered.regret.round(2)
    (3, array([0. , 0. , 0.3]))
    """

    def __init__(
        self,
        learner: Any,
        n_representations: int,
        n_predictors: int,
        epsilon: Epsilon,
        history: HistoryFunction | None = None,
        *,
        representation_epsilon: Epsilon | None = None,
        memory_limit: float | None = None,
    ) -> None:
        made = made_by("CoveredLifelong", learner, 1, 1)
        if not isinstance(made, Lifelong):
            refuse("CoveredLifelong", "learner", "hedgerow's Lifelong, or what makes one", learner)
        check_fresh("CoveredLifelong", made, int(made.n_predictors.sum()))
        self._adopt(made)
        self.cover = LifelongCover(
            n_representations,
            n_predictors,
            epsilon,
            self._clipped_history(history),
            representation_epsilon=representation_epsilon,
            memory_limit=memory_limit,
        )
        self._totals = np.zeros(self.cover.shape)  # In the current task.
        self._finished_best = np.zeros(self.cover.shape[0])

    def start_task(self, *, restart_predictors: bool = False) -> None:
        """Begin a task. See `LifelongCover.restart_predictors` for the option."""
        with self._lock:
            self._drive(self._player.start_task, 1 if restart_predictors else None)
            if restart_predictors:
                self.cover.restart_predictors()
            self._finished_best += self._totals.min(axis=1)
            self._totals[:] = 0

    def update(
        self,
        losses: ArrayLike,
        representation_parents: ArrayLike | None = None,
        predictor_parents: PredictorParents | None = None,
    ) -> float:
        """Play one round, given a (G, H) table of losses, and return the loss paid."""
        refuse_parents("CoveredLifelong", "representation_parents", representation_parents)
        refuse_parents("CoveredLifelong", "predictor_parents", predictor_parents)
        with self._lock, self.cover.lock:
            step = self.cover.plan(self._clipped(losses))
            table, grown = step.upper.losses, step.predictors
            births = step.upper.parents, step.predictor_parents
            try:
                paid = self._drive(self._player.update, table.take(grown.pairs), *births)
            except BadValue as bad:
                if not isinstance(bad.expert, tuple):
                    raise
                row, column = bad.expert
                raise self._in_pool(bad, grown.pairs[grown.starts[row] + column]) from None
            self.cover.commit(step)
            self._totals += table
        return float(paid)

    def replay(self, tasks: Iterable[ArrayLike], *, progress: Progress = False) -> list[Floats]:
        """Start and play each (rounds, G, H) task, and return what its rounds paid.

        An error leaves all tasks unplayed; Ctrl-C keeps whole rounds.
        """

        def start(losses: Any) -> Any:
            self.start_task()
            return losses

        with self._lock:
            return replay_by_rounds(self, tasks, start, self._checkpoint, progress)

    @property
    def weights(self) -> Floats:
        """Each pair's probability in the coming round, as a (G, H) matrix."""
        weights = np.zeros(self.cover.shape)
        with self._lock:
            learner, pairs = self._active()
        weights.put(pairs, learner.weights)
        return weights

    def weights_of(self, ids: tuple[ArrayLike, ArrayLike]) -> Floats:
        """The weights of some pairs, given as (representations, predictors)."""
        rows, columns = check_pairs(ids, self.n_predictors)
        return self._weights_of(rows * self.cover.shape[1] + columns)

    @property
    def representation_weights(self) -> Floats:
        """Each representation's probability in the coming round."""
        weights = np.zeros(self.cover.shape[0])
        with self._lock:
            weights[self.cover.active] = self._player.representation_weights
        return weights

    def predictor_weights(self, representation: int) -> Floats:
        """Each predictor's probability, given the representation or the one that covers it."""
        last = self.n_representations - 1
        row = check_count("predictor_weights", "representation", representation, 0, last)
        weights = np.zeros(self.cover.shape[1])
        with self._lock:
            cell = int(self.cover.cells[row])
            weights[self.cover.active_predictors(cell)] = self._player.predictor_weights(cell)
        return weights

    @overload
    def sample(self, size: None = None, rng: Seed = None) -> tuple[int, int]: ...
    @overload
    def sample(self, size: int, rng: Seed = None) -> tuple[Ids, Ids]: ...
    def sample(
        self, size: int | None = None, rng: Seed = None
    ) -> tuple[int, int] | tuple[Ids, Ids]:
        """Draw a representation and a predictor, or `size` of each with replacement."""
        with self._lock:
            learner, pairs = self._asked()
        rows, columns = np.divmod(pairs[learner.sample(size, rng)], self.cover.shape[1])
        return (int(rows), int(columns)) if size is None else (rows, columns)

    def top(self, count: int = 10) -> tuple[Ids, Ids, Floats]:
        """Representations, predictors and weights of up to `count` active pairs, heaviest first."""
        with self._lock:
            learner, pairs = self._asked()
        positions, weights = learner.top(count)
        return *np.divmod(pairs[positions], self.cover.shape[1]), weights

    @property
    def n_representations(self) -> int:
        """The number of representations in the pool."""
        return self.cover.shape[0]

    @property
    def n_predictors(self) -> Ids:
        """The number of predictors that each representation has in the pool."""
        return np.full(*self.cover.shape)

    @property
    def task_rounds(self) -> int:
        """The number of rounds played in the current task."""
        return int(self._player.task_rounds)

    @property
    def tasks(self) -> int:
        """The number of tasks in which a round has been played."""
        return int(self._player.tasks)

    @property
    def regret(self) -> Floats:
        """For each representation, the total paid less its best predictor's loss in each task."""
        with self._lock:
            best: Floats = self._finished_best + self._totals.min(axis=1)
            return self.total_paid - best

    def _active(self) -> tuple[Learner, Ids]:
        return Fixed(np.concatenate(self._player.weights)), self.cover.active_pairs

    def _in_pool(self, bad: BadValue, number: int) -> BadValue:
        return bad.replace(expert=divmod(int(number), self.cover.shape[1]))

    def _own_arrays(self) -> Arrays:
        return super()._own_arrays() | {"finished_best": self._finished_best.copy()}

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._import_parts(LifelongCover, settings, arrays)
        shape = self.cover.shape
        self._totals = np.array(arrays["totals"], np.float64).reshape(shape)
        self._finished_best = np.array(arrays["finished_best"], np.float64).reshape(shape[0])
