"""One face for every kind of learner: ours or the user's, single-task or lifelong."""

from __future__ import annotations

import abc
import inspect
from typing import Any

import numpy as np

from hedgerow._types import Floats, Ids
from hedgerow.covers import Covered
from hedgerow.environments import Environment, LifelongEnvironment, Round
from hedgerow.environments.protocol import Reals
from hedgerow.learners.base import Learner
from hedgerow.lifelong import Lifelong
from hedgerow.runs.ledgers import Ledger, TaskLedger

# Loose enough for weights in float32.
_WEIGHT_TOLERANCE = 1e-5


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
        return _heaviest(self.weights(), count)


def _heaviest(weights: Floats, count: int) -> tuple[Ids, Floats]:
    ids = np.argpartition(-weights, min(count, len(weights)) - 1)[:count]
    ids = ids[np.lexsort((ids, -weights[ids]))]
    return ids, weights[ids]


class _OwnLearner(Player):
    """The core keeps the books, so a round makes no pass over the experts in Python."""

    learner: Learner

    def play(self, round_: Round) -> tuple[float, float]:
        excess = 0.0 if round_.gaps is None else self.learner.mix(round_.gaps)
        return self.learner.update(round_.losses, round_.parents), excess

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
        excess = 0.0 if round_.gaps is None else self.learner.mix(round_.gaps)
        return self.learner.update(round_.losses, round_.parents, round_.predictor_parents), excess

    def top(self, count: int) -> tuple[Ids, Floats]:
        return _heaviest(self.learner.representation_weights, count)


class _Refereed(Player):
    """Any object with `weights` and `update`. What it pays is worked out here."""

    def __init__(self, learner: Any, environment: Environment, ledger: Ledger | TaskLedger) -> None:
        super().__init__(learner, environment)
        self.ledger = ledger
        self.paid = 0.0

    def regret(self) -> Floats:
        return np.asarray(self.paid - self.ledger.totals)

    def play(self, round_: Round) -> tuple[float, float]:
        weights = self.weights()
        if weights.shape != self.ledger.shape:
            raise ValueError(
                f"the weights need shape {self.ledger.shape}, one for each expert born so far, "
                f"but have shape {weights.shape}"
            )
        if not (weights.min() >= 0 and abs(weights.sum() - 1) <= _WEIGHT_TOLERANCE):
            raise ValueError(
                f"the weights need to be at least 0 and to sum to 1, but the least is "
                f"{weights.min():g} and the sum {weights.sum():g}"
            )
        self.ledger.record(round_)
        paid = _expected(weights, round_.losses)
        excess = 0.0 if round_.gaps is None else _expected(weights, round_.gaps)
        self.paid += paid
        self.update(round_)
        return paid, excess

    def update(self, round_: Round) -> None:
        if round_.parents is None:
            self.learner.update(round_.losses)
        else:
            self.update_with_births(round_.losses, parents=round_.parents)

    def update_with_births(self, losses: Reals, **births: object) -> None:
        try:
            inspect.signature(self.learner.update).bind(losses, **births)
        except TypeError:
            wanted = ", ".join(f"{name}=None" for name in births)
            raise ValueError(
                f"experts are born in this round, so the learner needs update(losses, {wanted})"
            ) from None
        self.learner.update(losses, **births)


def _expected(weights: Floats, values: Reals) -> float:
    """The weighted mean over the experts in play, which leaves out the children."""
    return float(np.vdot(weights, np.asarray(values)[tuple(map(slice, weights.shape))]))


class _RefereedLifelong(_Tasks, _Refereed):
    ledger: TaskLedger

    def play(self, round_: Round) -> tuple[float, float]:
        if round_.new_task:
            self.ledger.start_task()
        self.follow_tasks(round_)
        return super().play(round_)

    def update(self, round_: Round) -> None:
        if round_.parents is None and round_.predictor_parents is None:
            self.learner.update(round_.losses)
        else:
            self.update_with_births(
                round_.losses,
                representation_parents=round_.parents,
                predictor_parents=round_.predictor_parents,
            )

    def top(self, count: int) -> tuple[Ids, Floats]:
        return _heaviest(self.weights().sum(axis=1), count)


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
            "StochasticLifelong, AdversarialLifelong and ForkingLifelong"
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
    shape = (learner.n_experts,) if own and not lifelong else _shape_of(learner.weights)
    if shape != ledger.shape:
        raise ValueError(
            f"run: {world} starts with {' x '.join(map(str, ledger.shape))} experts, but {name} "
            f"has {' x '.join(map(str, shape)) or 'no array of weights'}; {advice}"
        )
    if own:
        return (_OwnLifelong if lifelong else _OwnLearner)(learner, environment)
    return (_RefereedLifelong if lifelong else _Refereed)(learner, environment, ledger)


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
    if not (
        isinstance(learner, Learner) or all(hasattr(learner, n) for n in ("update", "weights"))
    ):
        raise TypeError(
            "run: a learner needs a `weights` attribute and an `update(losses)` method, "
            f"which {type(learner).__name__} does not have"
        )
