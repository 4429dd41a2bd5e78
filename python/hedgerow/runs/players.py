"""One face for every kind of learner: ours or the user's, single-task or lifelong."""

from __future__ import annotations

import abc
from typing import Any

import numpy as np

from hedgerow._guests import Updater, checked_weights, is_ours, looks_like_a_learner
from hedgerow._picking import heaviest
from hedgerow._types import Floats, Ids
from hedgerow.covers import Covered
from hedgerow.environments import Environment, LifelongEnvironment, Round
from hedgerow.environments.protocol import Reals
from hedgerow.learners.base import Learner
from hedgerow.lifelong import Lifelong
from hedgerow.runs.ledgers import Ledger, TaskLedger

_BAD_GAPS = "the gaps need a finite number for each expert in play, and none for the children"


class Player(abc.ABC):
    """What `run` needs of a learner."""

    def __init__(self, learner: Any, environment: Environment) -> None:
        self.learner = learner
        self.environment = environment

    @abc.abstractmethod
    def play(self, round_: Round) -> tuple[float, float]:
        """Play the round. Returns the loss paid and <weights, gaps>, or 0 without gaps."""

    @abc.abstractmethod
    def regret(self) -> Floats:
        """The regret against each expert."""

    def weights(self) -> Floats:
        """The weights for the coming round."""
        return np.asarray(self.learner.weights, dtype=np.float64)

    def bound(self, expert: int) -> float:
        """The learner's bound on its regret against one expert."""
        return np.inf

    def top(self, count: int) -> tuple[Ids, Floats]:
        """The ids and weights of up to `count` experts, heaviest first."""
        return heaviest(self.weights(), count)


class _OwnLearner(Player):
    """The core keeps the books, so a round makes no pass over the experts in Python."""

    learner: Learner

    def play(self, round_: Round) -> tuple[float, float]:
        excess = self.excess(round_.gaps)
        return self.learner.update(round_.losses, round_.parents), excess

    def excess(self, gaps: Reals | None) -> float:
        try:
            return 0.0 if gaps is None else self.learner.mix(gaps)
        except ValueError as error:
            raise ValueError(_BAD_GAPS) from error

    def regret(self) -> Floats:
        return self.learner.regret

    def bound(self, expert: int) -> float:
        return float(self.learner.regret_bound()[expert])

    def top(self, count: int) -> tuple[Ids, Floats]:
        return self.learner.top(count)


class _Tasks(Player):
    """Starts tasks. The count of predictors is passed only if some were born, to take it back."""

    environment: LifelongEnvironment
    predictors_born = False

    def follow_tasks(self, round_: Round) -> None:
        if round_.new_task:
            counts = [self.environment.n_predictors] if self.predictors_born else []
            self.learner.start_task(*counts)
            self.predictors_born = False
        if round_.predictor_parents:
            self.predictors_born = True


class _OwnLifelong(_Tasks, _OwnLearner):
    learner: Any

    def play(self, round_: Round) -> tuple[float, float]:
        self.follow_tasks(round_)
        excess = self.excess(round_.gaps)
        return self.learner.update(round_.losses, round_.parents, round_.predictor_parents), excess

    def top(self, count: int) -> tuple[Ids, Floats]:
        return heaviest(self.learner.representation_weights, count)


class _Refereed(Player):
    """Any object with `weights` and `update`. What it pays is worked out here."""

    births: tuple[str, ...] = ("parents",)

    def __init__(self, learner: Any, environment: Environment, ledger: Ledger | TaskLedger) -> None:
        super().__init__(learner, environment)
        self.ledger = ledger
        self.update = Updater(learner, *self.births)
        self.paid = 0.0

    def regret(self) -> Floats:
        return np.asarray(self.paid - self.ledger.totals)

    def weights(self) -> Floats:
        return checked_weights(self.learner, self.ledger.shape)

    def play(self, round_: Round) -> tuple[float, float]:
        weights = self.weights()
        # The learner gets a copy in float64: -losses would wrap around in uint8, and fail in bool.
        losses = np.array(round_.losses, dtype=np.float64)
        self.ledger.record(round_._replace(losses=losses))
        paid = float(np.vdot(weights, losses[tuple(map(slice, weights.shape))]))
        excess = 0.0 if round_.gaps is None else _expected_gap(weights, round_.gaps)
        self.paid += paid
        self.update(losses, *self.newborn(round_))
        return paid, excess

    def newborn(self, round_: Round) -> tuple[Any, ...]:
        """A value for each of `births`, which the learner may keep or change."""
        return (np.array(() if round_.parents is None else round_.parents, dtype=np.int64),)


def _expected_gap(weights: Floats, gaps: Reals) -> float:
    if np.shape(gaps) != weights.shape or not np.isfinite(excess := np.vdot(weights, gaps)):
        raise ValueError(_BAD_GAPS)
    return float(excess)


class _RefereedLifelong(_Tasks, _Refereed):
    ledger: TaskLedger
    births = ("representation_parents", "predictor_parents")

    def play(self, round_: Round) -> tuple[float, float]:
        if round_.new_task:
            self.ledger.start_task()
        self.follow_tasks(round_)
        return super().play(round_)

    def newborn(self, round_: Round) -> tuple[Any, ...]:
        predictors = (round_.predictor_parents or {}).items()
        return *super().newborn(round_), {g: np.array(ids, np.int64) for g, ids in predictors}

    def top(self, count: int) -> tuple[Ids, Floats]:
        return heaviest(self.weights().sum(axis=1), count)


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
    ledger: Ledger | TaskLedger
    if isinstance(environment, LifelongEnvironment):
        ledger = TaskLedger(environment.n_experts, environment.n_predictors)
        own = isinstance(learner, Lifelong)
    else:
        ledger = Ledger(environment.n_experts)
        own = isinstance(learner, Learner | Covered)
    if own and learner.rounds:
        raise ValueError(
            f"run: this {name} has already played {learner.rounds:,} rounds, which would count "
            "towards its regret; pass a new one"
        )
    # A learner that clips keeps its books in clipped losses, which are not the environment's.
    own = own and is_ours(learner) and not _clips(learner)
    shape = (learner.n_experts,) if own and not lifelong else _shape_of(learner.weights)
    if not shape:
        raise TypeError(
            f"run: {name}.weights needs to be an array, as an attribute or a @property, but is "
            f"a {type(learner.weights).__name__}"
        )
    if shape != ledger.shape:
        raise ValueError(
            f"run: {world} starts with {' x '.join(map(str, ledger.shape))} experts, but {name} "
            f"has {' x '.join(map(str, shape))}; {advice}"
        )
    if own:
        return (_OwnLifelong if lifelong else _OwnLearner)(learner, environment)
    return (_RefereedLifelong if lifelong else _Refereed)(learner, environment, ledger)


def _clips(learner: Any) -> bool:
    return bool(learner._clip_to if isinstance(learner, Covered) else learner._settings.get("clip"))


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
