"""A learner behind a cover, which looks like a learner over the whole pool."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import per_round
from hedgerow._checks import check_ids, refuse
from hedgerow._guests import looks_like_a_learner
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Arrays, Floats, Ids, Seed, Settings
from hedgerow._undo import undone_on_error
from hedgerow.covers.behind import (
    BehindCover,
    check_fresh,
    made_by,
    recompute_clipped,
    refuse_parents,
)
from hedgerow.covers.cover import Cover
from hedgerow.covers.covered_lifelong import CoveredLifelong as CoveredLifelong
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import Epsilon
from hedgerow.errors import BadValue, placed
from hedgerow.learners.base import Learner
from hedgerow.learners.guest import adopt

# Pickles of format version 1 look for this here, and for CoveredLifelong too.
_recompute_clipped = recompute_clipped


class Covered(BehindCover[Cover]):
    """Runs a learner on the active set of a `Cover`, and answers for the whole pool.

    `learner` is a class or function that is called with 1, or a fresh learner of one expert. One
    of your own needs `weights` and `update(losses, parents)`, as for `run`. The other arguments are
    the cover's. A round that either part refuses changes neither. The parts are `learner` and
    `cover`; read them, but do not drive them.

    >>> from hedgerow import AdaHedge
    >>> covered = Covered(AdaHedge, 4, epsilon=0.1)
    >>> covered.update([0.5, 0.55, 0.0, 0.05])
    0.5
    >>> covered.weights, covered.regret.round(2)
    (array([0., 0., 1., 0.]), array([ 0.  , -0.05,  0.5 ,  0.45]))
    """

    def __init__(
        self,
        learner: Any,
        n_candidates: int,
        epsilon: Epsilon,
        history: HistoryFunction | None = None,
        *,
        memory_limit: float | None = None,
    ) -> None:
        made = made_by("Covered", learner, 1)
        if not looks_like_a_learner(made) or hasattr(made, "start_task"):
            wanted = "a single-task learner with `weights` and `update`, or what makes one"
            refuse("Covered", "learner", wanted, learner)
        self._adopt(adopt(made))
        check_fresh("Covered", made, self._player.n_experts)
        history = self._clipped_history(history)
        self.cover = Cover(n_candidates, epsilon, history, memory_limit=memory_limit)
        self._totals = np.zeros(self.cover.n_candidates)

    def update(self, losses: ArrayLike, parents: ArrayLike | None = None) -> float:
        """Play one round, given a loss for every candidate, and return the loss paid."""
        refuse_parents("Covered", "parents", parents)
        with self._lock, self.cover.lock:
            step = self.cover.plan(self._clipped(losses))
            if step.losses.shape[1] != 1:
                refuse("Covered", "losses", "one dimension", step.losses.shape)
            pool = step.losses[:, 0]
            try:
                paid = self._drive(self._player.update, pool.take(step.active), step.parents)
            except BadValue as bad:
                if not isinstance(bad.expert, int):  # A user's learner may raise any.
                    raise
                advice = "; widen the learner's range, or use AdaHedge, which has none"
                raise self._in_pool(bad, step.active[bad.expert]).replace(advice=advice) from None
            self.cover.commit(step)
            self._totals += pool
        return float(paid)

    def replay(self, losses: ArrayLike, *, progress: Progress = False) -> Floats:
        """Play each row of a rounds x candidates matrix, and return what each round paid.

        An error leaves all rows unplayed; Ctrl-C keeps whole rounds.
        """
        matrix = per_round(losses, "the matrix of losses")
        if matrix.shape[1:] != (self.n_experts,):
            refuse("replay", "losses", f"shape (rounds, {self.n_experts})", matrix.shape)
        paid = np.empty(len(matrix))
        with (
            self._lock,
            progress_bar("Playing", len(matrix), progress) as report,
            undone_on_error(self._checkpoint) as keep,
        ):
            for row in range(len(matrix)):
                try:
                    paid[row] = self._play(matrix[row])
                except ValueError as error:
                    raise placed(error, f"row {row}", row) from error
                keep()
                report(row + 1)
        return paid

    @property
    def n_experts(self) -> int:
        """The size of the pool."""
        return self.cover.n_candidates

    @property
    def weights(self) -> Floats:
        """Each candidate's probability in the coming round, which is 0 unless it is active."""
        weights = np.zeros(self.n_experts)
        with self._lock:
            weights[self.cover.active] = self._player.weights
        return weights

    def weights_of(self, ids: ArrayLike | None) -> Floats:
        """The weights of some candidates, without forming the rest. None asks for all."""
        return self.weights if ids is None else self._weights_of(check_ids(ids, self.n_experts))

    @overload
    def sample(self, size: None = None, rng: Seed = None) -> int: ...
    @overload
    def sample(self, size: int, rng: Seed = None) -> Ids: ...
    def sample(self, size: int | None = None, rng: Seed = None) -> int | Ids:
        """Draw one candidate from the weights, or `size` of them with replacement."""
        with self._lock:
            learner, active = self._asked()
            drawn: Ids = active[learner.sample(size, rng)]
        return int(drawn) if size is None else drawn

    def top(self, count: int = 10) -> tuple[Ids, Floats]:
        """Ids and weights of up to `count` active candidates, heaviest first."""
        with self._lock:
            learner, active = self._asked()
            positions, weights = learner.top(count)
        return active[positions], weights

    @property
    def regret(self) -> Floats:
        """The total paid less each candidate's true total loss, not the inherited one."""
        with self._lock:
            return self.total_paid - self._totals

    def _active(self) -> tuple[Learner, Ids]:
        return self._player, self.cover.active

    def _in_pool(self, bad: BadValue, number: int) -> BadValue:
        return bad.replace(expert=int(number), owner=f"candidate {number}")

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._import_parts(Cover, settings, arrays)
        self._totals = np.array(arrays["totals"], np.float64).reshape(self.n_experts)
