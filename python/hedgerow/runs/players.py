"""One face for every kind of learner: ours or the user's, single-task or lifelong."""

from __future__ import annotations

from typing import Any

import numpy as np

from hedgerow._guests import Updater, checked_weights, looks_like_a_learner
from hedgerow._ownership import is_ours, own_class
from hedgerow._picking import heaviest
from hedgerow._types import Floats, Ids
from hedgerow.environments import Environment, LifelongEnvironment, Round
from hedgerow.environments.protocol import Reals
from hedgerow.learners.base import Fixed
from hedgerow.learners.guest import Guest
from hedgerow.runs.ledger import TaskLedger

_BAD_GAPS = "the gaps need a finite number for each expert in play, and none for the children"


class Player:
    """What `run` needs of a learner. `books` is the learner itself, or what referees it."""

    def __init__(self, learner: Any, books: Any, environment: Environment) -> None:
        self.learner = learner
        self.books = books
        self.environment = environment

    def play(self, round_: Round) -> tuple[float, float]:
        """Play the round. Returns the loss paid and <weights, gaps>, or 0 without gaps."""
        excess = self.excess(round_.gaps)
        return self.books.update(round_.losses, round_.parents), excess

    def excess(self, gaps: Reals | None) -> float:
        try:
            return 0.0 if gaps is None else float(self.books.mix(gaps))
        except (ValueError, TypeError) as error:
            raise ValueError(_BAD_GAPS) from error

    def weights(self) -> Floats:
        """The weights for the coming round."""
        return np.asarray(self.books.weights, dtype=np.float64)

    def top(self, count: int) -> tuple[Ids, Floats]:
        """The ids and weights of up to `count` experts, heaviest first."""
        return self.books.top(count)  # type: ignore[no-any-return]


class _LifelongPlayer(Player):
    """Starts tasks. The count of predictors is passed only if some were born, to take it back."""

    environment: LifelongEnvironment
    predictors_born = False

    def play(self, round_: Round) -> tuple[float, float]:
        if round_.new_task:
            counts = [self.environment.n_predictors] if self.predictors_born else []
            self.books.start_task(*counts)
            self.predictors_born = False
        self.predictors_born |= bool(round_.predictor_parents)
        excess = self.excess(round_.gaps)
        return self.books.update(round_.losses, round_.parents, round_.predictor_parents), excess

    def top(self, count: int) -> tuple[Ids, Floats]:
        return heaviest(self.books.representation_weights, count)


class _TaskReferee:
    """Keeps the books for any object with (G, H) `weights`, `update` and `start_task`."""

    def __init__(self, learner: Any, environment: LifelongEnvironment) -> None:
        self._learner = learner
        self._ledger = TaskLedger(environment.n_experts, environment.n_predictors)
        self._update = Updater(learner, "representation_parents", "predictor_parents")
        self._paid = 0.0

    @property
    def weights(self) -> Floats:
        return checked_weights(self._learner, self._ledger.shape)

    @property
    def representation_weights(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1))

    @property
    def regret(self) -> Floats:
        return self._paid - self._ledger.totals

    def regret_bound(self) -> Floats:
        return np.full(self._ledger.shape[0], np.inf)

    def mix(self, table: Reals) -> float:
        if np.shape(table) != self._ledger.shape:
            raise ValueError("the table has the wrong shape")
        return float(Fixed(self.weights).mix(np.ravel(table)))

    def start_task(self, *n_predictors: int) -> None:
        self._ledger.start_task()
        self._learner.start_task(*n_predictors)

    def update(self, table: Reals, parents: Any, predictor_parents: Any) -> float:
        # The learner gets copies, the losses in float64: -losses would wrap around in uint8.
        weights, losses = self.weights, np.array(table, dtype=np.float64)
        self._ledger.record(losses, parents, predictor_parents)
        paid = float(np.vdot(weights, losses[tuple(map(slice, weights.shape))]))
        self._paid += paid
        births = {g: np.array(ids, np.int64) for g, ids in (predictor_parents or {}).items()}
        self._update(losses, np.array(() if parents is None else parents, np.int64), births)
        return paid


def player_for(learner: Any, environment: Environment) -> Player:
    """The right player, after checking that the two can play together."""
    _check_types(learner, environment)
    name, world = type(learner).__name__, type(environment).__name__
    advice = f"hedgerow.{environment.suitable_learner()} would fit"
    lifelong = isinstance(environment, LifelongEnvironment)
    if lifelong and not hasattr(learner, "start_task"):
        raise ValueError(f"run: {world} has tasks, but {name} has no start_task; {advice}")
    if hasattr(learner, "start_task") and not lifelong:
        raise ValueError(
            f"run: {name} learns across tasks, but {world} has none; {advice}, and {name} fits "
            "StochasticLifelong or any other LifelongEnvironment"
        )
    if hasattr(own_class(type(learner)), "rounds") and learner.rounds:
        raise ValueError(
            f"run: this {name} has already played {learner.rounds:,} rounds, which would count "
            "towards its regret; pass a new one"
        )
    # A learner that clips keeps its books in clipped losses, which are not the environment's.
    own = is_ours(learner) and learner.clip is not True
    shape = (learner.n_experts,) if own and not lifelong else _shape_of(learner.weights)
    if not shape:
        raise TypeError(
            f"run: {name}.weights needs to be an array, as an attribute or a @property, but is "
            f"a {type(learner.weights).__name__}"
        )
    wanted = [environment.n_experts]
    if isinstance(environment, LifelongEnvironment):
        wanted.append(environment.n_predictors)
    if list(shape) != wanted:
        raise ValueError(
            f"run: {world} starts with {' x '.join(map(str, wanted))} experts, but {name} "
            f"has {' x '.join(map(str, shape))}; {advice}"
        )
    if isinstance(environment, LifelongEnvironment):
        books = learner if own else _TaskReferee(learner, environment)
        return _LifelongPlayer(learner, books, environment)
    return Player(learner, learner if own else Guest(learner, clips=False), environment)


def _shape_of(weights: Any) -> tuple[int | str, ...]:
    try:
        return tuple(np.shape(weights))
    except ValueError:
        return len(weights), "unequal numbers of"


def _check_types(learner: object, environment: object) -> None:
    if not isinstance(environment, Environment):
        raise TypeError(
            "run: the second argument needs an instance from hedgerow.environments, such as "
            "Stochastic(10, rounds=1000) or Recorded(matrix), "
            f"received {type(environment).__name__}"
        )
    if isinstance(learner, type):
        raise TypeError(
            f"run: the learner needs to be an instance, not the class {learner.__name__}; "
            f"hedgerow.{environment.suitable_learner()} would fit"
        )
    if not looks_like_a_learner(learner):
        raise TypeError(
            "run: a learner needs a `weights` attribute and an `update(losses)` method, "
            f"which {type(learner).__name__} does not have"
        )
