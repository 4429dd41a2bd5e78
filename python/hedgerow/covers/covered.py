"""Learners behind a cover, which look like learners over the whole pool."""

import copy
import functools
import threading
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._checks import refuse
from hedgerow._given_code import SaveableUnlessGivenCode
from hedgerow._guests import is_ours, looks_like_a_learner
from hedgerow._types import Arrays, Floats, Ids, Seed, Settings
from hedgerow.covers.cover import Cover
from hedgerow.covers.guest import Guest
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import Epsilon, as_losses
from hedgerow.covers.saving import import_part, prefixed
from hedgerow.covers.two_level import LifelongCover
from hedgerow.learners.base import Learner
from hedgerow.learners.muscada import MultiScale
from hedgerow.lifelong import Lifelong
from hedgerow.storage import exported_class

AnyCover = TypeVar("AnyCover", Cover, LifelongCover)


class _BehindCover(SaveableUnlessGivenCode, Generic[AnyCover]):
    """A learner, its cover, and the pool's true total losses."""

    cover: AnyCover
    _totals: Floats

    def _adopt(self, player: Any) -> None:
        self._player = player  # One of hedgerow's learners, or a `Guest`.
        self._lock = threading.Lock()
        self._clip_to = _clipping_range(player)

    @property
    def learner(self) -> Any:
        """The learner over the active set. Read it, but do not drive it."""
        return self._player.learner if isinstance(self._player, Guest) else self._player

    def _clipped(self, losses: ArrayLike) -> ArrayLike:
        """The cover and the regret must see the losses that a clipping learner sees."""
        return losses if self._clip_to is None else _clip(losses, self._clip_to)

    def _clipped_history(self, history: HistoryFunction | None) -> HistoryFunction | None:
        if self._clip_to is None or not callable(history):
            return history
        return functools.partial(_recompute_clipped, history, self._clip_to)

    @property
    def n_active(self) -> int:
        """The number of experts that the learner holds."""
        return self.cover.n_active

    @property
    def rounds(self) -> int:
        """The number of rounds played."""
        return self.cover.rounds

    @property
    def total_paid(self) -> float:
        """The sum of what the rounds paid."""
        return float(self._player.total_paid)

    def __repr__(self) -> str:
        return f"<{type(self.learner).__name__} behind {self.cover!r}>"

    def _own_arrays(self) -> Arrays:
        return {"totals": self._totals.copy()}

    def _export(self) -> tuple[Settings, Arrays]:
        with self._lock:
            cover, cover_arrays = self.cover._export()
            arrays = self._own_arrays() | prefixed("cover", cover_arrays)
            name = type(self._player).__name__
            if exported_class(name) is not type(self._player):
                return {"cover": cover, "learner": copy.deepcopy(self._player)}, arrays
            learner, learner_arrays = self._player._export()
        settings = {"cover": cover, "learner": learner, "learner_class": name}
        return settings, arrays | prefixed("learner", learner_arrays)

    def _import_parts(self, cover: type[AnyCover], settings: Settings, arrays: Arrays) -> None:
        self.cover = import_part("cover", cover, settings, arrays)
        if isinstance(settings["learner"], Guest | Learner | Lifelong):  # Only pickle brings these.
            self._adopt(settings["learner"])
        elif cls := exported_class(settings["learner_class"]):
            self._adopt(import_part("learner", cls, settings, arrays))
        else:
            raise ValueError(f"there is no learner {settings['learner_class']!r}")


class Covered(_BehindCover[Cover]):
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
        made = _fresh("Covered", learner, 1)
        self._adopt(made if isinstance(made, Learner) and is_ours(made) else Guest(made))
        history = self._clipped_history(history)
        self.cover = Cover(n_candidates, epsilon, history, memory_limit=memory_limit)
        self._totals = np.zeros(self.cover.n_candidates)

    def update(self, losses: ArrayLike, parents: ArrayLike | None = None) -> float:
        """Play one round, given a loss for every candidate, and return the loss paid."""
        if parents is not None and np.size(parents):
            refuse("Covered", "parents", "to be left out, since the cover branches", parents)
        with self._lock, self.cover._lock:
            step = self.cover._plan(self._clipped(losses))
            if step.losses.shape[1] != 1:
                refuse("Covered", "losses", "one dimension", step.losses.shape)
            pool = step.losses[:, 0]
            try:
                paid = self._player.update(pool.take(step.active), step.parents)
            except ValueError as error:
                if not hasattr(error, "expert") or not hasattr(error, "complaint"):
                    raise
                candidate = step.active[error.expert]
                raise ValueError(
                    f"the loss of candidate {candidate} {error.complaint}; widen the learner's "
                    "range, or use AdaHedge, which has none"
                ) from None
            self.cover._commit(step)
            self._totals += pool
        return float(paid)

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

    @overload
    def sample(self, size: None = None, rng: Seed = None) -> int: ...
    @overload
    def sample(self, size: int, rng: Seed = None) -> Ids: ...
    def sample(self, size: int | None = None, rng: Seed = None) -> int | Ids:
        """Draw one candidate from the weights, or `size` of them with replacement."""
        with self._lock:
            drawn: Ids = self.cover.active[self._player.sample(size, rng)]
        return int(drawn) if size is None else drawn

    def top(self, count: int = 10) -> tuple[Ids, Floats]:
        """Ids and weights of up to `count` active candidates, heaviest first."""
        with self._lock:
            positions, weights = self._player.top(count)
            return self.cover.active[positions], weights

    def mix(self, forecasts: ArrayLike) -> float:
        """The weighted mean of a forecast from each candidate. Only the active ones are read."""
        if np.shape(forecasts) != (self.n_experts,):
            refuse("mix", "forecasts", f"shape ({self.n_experts},)", np.shape(forecasts))
        with self._lock:
            return float(self._player.mix(np.asanyarray(forecasts)[self.cover.active]))

    @property
    def regret(self) -> Floats:
        """The total paid less each candidate's true total loss, not the inherited one."""
        with self._lock:
            return self.total_paid - self._totals

    def regret_bound(self) -> Floats:
        """The learner's bound for each representative, plus the error that the cover made."""
        if isinstance(self._player, Guest):
            return np.full(self.n_experts, np.inf)
        with self._lock:
            room: Floats = self._player.regret_bound() - self._player.regret
            return self.total_paid - self._totals + room[self.cover._cells]

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._import_parts(Cover, settings, arrays)
        self._totals = np.array(arrays["totals"], np.float64).reshape(self.n_experts)


class CoveredLifelong(_BehindCover[LifelongCover]):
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
        self._adopt(_fresh("CoveredLifelong", learner, 1, 1))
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
            self._player.start_task(1 if restart_predictors else None)
            if restart_predictors:
                self.cover.restart_predictors()
            self._finished_best += self._totals.min(axis=1)
            self._totals[:] = 0

    def update(self, losses: ArrayLike) -> float:
        """Play one round, given a (G, H) table of losses, and return the loss paid."""
        with self._lock, self.cover._upper._lock:
            step = self.cover._plan(self._clipped(losses))
            table = step.upper.losses
            try:
                paid = self._player.update(
                    table.take(step.predictors.pairs), step.upper.parents, step.predictor_parents
                )
            except ValueError as error:
                raise ValueError(f"among the active pairs, {error}") from None
            self.cover._commit(step)
            self._totals += table
        return float(paid)

    @property
    def weights(self) -> Floats:
        """Each pair's probability in the coming round, as a (G, H) matrix."""
        weights = np.zeros(self.cover.shape)
        with self._lock:
            weights.put(self.cover._predictors.pairs, self._player._core.weights())
        return weights

    @property
    def representation_weights(self) -> Floats:
        """Each representation's probability in the coming round."""
        weights = np.zeros(self.cover.shape[0])
        with self._lock:
            weights[self.cover.active] = self._player.representation_weights
        return weights

    def sample(self, rng: Seed = None) -> tuple[int, int]:
        """Draw a representation and a predictor of the pool."""
        with self._lock:
            row, column = self._player.sample(rng=rng)
            return int(self.cover.active[row]), int(self.cover.active_predictors(row)[column])

    def mix(self, forecasts: ArrayLike) -> float:
        """The weighted mean of a (G, H) table of forecasts. Only the active ones are read."""
        with self._lock:
            return float(self._player.mix(self.cover.select(forecasts)))

    @property
    def regret(self) -> Floats:
        """For each representation, the total paid less its best predictor's loss in each task."""
        with self._lock:
            best: Floats = self._finished_best + self._totals.min(axis=1)
            return self.total_paid - best

    def _own_arrays(self) -> Arrays:
        return super()._own_arrays() | {"finished_best": self._finished_best.copy()}

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._import_parts(LifelongCover, settings, arrays)
        shape = self.cover.shape
        self._totals = np.array(arrays["totals"], np.float64).reshape(shape)
        self._finished_best = np.array(arrays["finished_best"], np.float64).reshape(shape[0])


def _fresh(owner: str, learner: Any, *sizes: int) -> Any:
    """`learner` if it is one, or what it makes; it must hold one expert and have played nothing."""
    is_maker = isinstance(learner, type) or (callable(learner) and not hasattr(learner, "update"))
    try:
        made = learner(*sizes) if is_maker else learner
    except (TypeError, ValueError) as error:
        call = f"{getattr(learner, '__name__', 'learner')}({', '.join(map(str, sizes))})"
        raise ValueError(
            f"{owner}: learner needs to be made by you, for one expert, as {call} fails: {error}"
        ) from error
    if len(sizes) == 2:
        kind, fits = "hedgerow's Lifelong", isinstance(made, Lifelong) and is_ours(made)
    else:
        kind = "a single-task learner with `weights` and `update`"
        fits = looks_like_a_learner(made) and not hasattr(made, "start_task")
    if not fits:
        refuse(owner, "learner", f"{kind}, or a class or function that makes one", learner)
    experts = np.sum(made.n_predictors) if len(sizes) == 2 else np.size(made.weights)
    if experts != 1 or getattr(made, "rounds", 0):
        refuse(owner, "learner", "one expert and no rounds, since the cover adds the rest", made)
    return made


def _clipping_range(learner: Any) -> tuple[float, float] | None:
    settings = getattr(learner, "_settings", {})
    if not settings.get("clip"):
        return None
    if isinstance(learner, MultiScale):  # Every expert has the scale of the first.
        return learner.center - learner.scales[0], learner.center + learner.scales[0]
    low, high = settings["loss_range"]
    return low, high


def _clip(losses: ArrayLike, loss_range: tuple[float, float]) -> NDArray[Any]:
    array = as_losses("Cover", losses).astype(np.float64, copy=False)
    return np.where(np.isinf(array), array, array.clip(*loss_range))  # Infinity stays an error.


def _recompute_clipped(
    history: HistoryFunction, loss_range: tuple[float, float], rounds: Ids, candidates: Ids
) -> NDArray[Any]:
    return _clip(history(rounds, candidates), loss_range)
