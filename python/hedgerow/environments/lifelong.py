"""Sequences of tasks, where an expert is a representation with a predictor on top."""

from __future__ import annotations

import abc
import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from hedgerow.environments._drawing import block_sizes, even_lengths, fair_chances, flip
from hedgerow.environments.adversarial import Adversarial
from hedgerow.environments.continuum import Continuum
from hedgerow.environments.protocol import MAX_EXPERTS, Environment, Reals, Round, WeightReader
from hedgerow.environments.stochastic import Stochastic


class LifelongEnvironment(Environment):
    """An environment for lifelong learners, whose losses are (representations, predictors) tables.

    `n_experts` is `n_representations`, the count at the start. Each task starts with `n_predictors`
    predictors for every representation. Subclass it and write `play` to make your own.
    """

    def __init__(
        self, n_representations: int, n_predictors: int, rounds: int, *, seed: int = 0
    ) -> None:
        self.n_representations = self._count("n_representations", n_representations, 1)
        super().__init__(self.n_representations, rounds, seed=seed)
        most = MAX_EXPERTS // self.n_experts
        self.n_predictors = self._count("n_predictors", n_predictors, 1, most)

    def suitable_learner(self) -> str:
        return f"Lifelong({self.n_experts}, {self.n_predictors})"


@dataclass(repr=False, eq=False)
class _TwoLevels(LifelongEnvironment):
    """A pair's loss is the mean of two streams: one lasts, the other restarts with each task.

    So a learner's regret is half its regret among representations plus half that among predictors,
    and a lower bound for either stream is one for the whole.
    """

    n_representations: int
    n_predictors: int
    _: KW_ONLY
    tasks: int
    task_rounds: int
    seed: int = 0

    def __post_init__(self) -> None:
        self.tasks = self._count("tasks", self.tasks, 1, 10**6)
        self.task_rounds = self._count("task_rounds", self.task_rounds, 1)
        rounds = self.tasks * self.task_rounds
        super().__init__(self.n_representations, self.n_predictors, rounds, seed=self.seed)
        self._streams()

    @abc.abstractmethod
    def _streams(self) -> tuple[Environment, Environment]:
        """Check the settings, and make the representations' environment and one task's."""

    def _both_branchings(self, outer: int, inner: int) -> tuple[int, int]:
        return (
            self._branchings("branchings", outer, self.n_experts, self.rounds),
            self._branchings("predictor_branchings", inner, self.n_predictors, self.task_rounds),
        )

    def _gap(self, name: str, given: float | None, default: float) -> float:
        return self._number(name, default if given is None else given, 0, 0.25)

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        representations, predictors = self._streams()
        lasting = representations.play(rng, weights)
        gaps: Reals | None = None
        sources: tuple[Reals | None, Reals | None] = (None, None)
        for task in range(self.tasks):
            for step, inner in enumerate(predictors.play(rng, weights)):
                outer = next(lasting)
                if outer.gaps is not sources[0] or inner.gaps is not sources[1]:
                    sources = outer.gaps, inner.gaps
                    if outer.gaps is not None and inner.gaps is not None:
                        gaps = _pairwise_mean(outer.gaps, inner.gaps)
                newcomers = None
                if inner.parents is not None:
                    newcomers = dict.fromkeys(range(len(outer.losses)), inner.parents)
                losses = _pairwise_mean(outer.losses, inner.losses)
                yield Round(losses, outer.parents, gaps, newcomers, task > 0 and step == 0)


def _pairwise_mean(rows: Reals, columns: Reals) -> Reals:
    return (0.5 * rows)[:, None] + 0.5 * columns


@dataclass(repr=False, eq=False)
class StochasticLifelong(_TwoLevels):
    """I.i.d. losses within each task; one representation is the best in all of them.

    A pair's loss is the mean of its representation's and its predictor's, each drawn from a
    `Stochastic` environment. Every task has a new best predictor.

    Parameters
    ----------
    n_representations, n_predictors
        How many there are at the start.
    tasks, task_rounds
        How many tasks there are, and how long each lasts.
    gap, predictor_gap
        By how much the best representation, and each task's best predictor, lead in mean loss: the
        paper's Delta_G and Delta_H. At most 0.25. `predictor_gap` defaults to `gap`.
    branchings, predictor_branchings, children
        Scheduled branching steps, as in `Stochastic`: of representations over the whole run, and of
        predictors in each task.

    Examples
    --------
    >>> world = StochasticLifelong(5, 3, tasks=2, task_rounds=2)
    >>> [(round_.losses.shape, round_.new_task) for round_ in world]
    [((5, 3), False), ((5, 3), False), ((5, 3), True), ((5, 3), False)]
    """

    _: KW_ONLY
    gap: float = 0.1
    predictor_gap: float | None = None
    branchings: int = 0
    predictor_branchings: int = 0
    children: int = 7

    def _streams(self) -> tuple[Environment, Environment]:
        self.gap = self._number("gap", self.gap, 0, 0.25)
        self.predictor_gap = self._gap("predictor_gap", self.predictor_gap, self.gap)
        outer, inner = self._both_branchings(self.branchings, self.predictor_branchings)
        children = self._count("children", self.children, 1, MAX_EXPERTS // max(1, outer, inner))

        def level(n: int, rounds: int, gap: float, branchings: int) -> Stochastic:
            # Each level is half of the loss, so it needs twice the gap.
            return Stochastic(n, rounds, gap=2 * gap, branchings=branchings, children=children)

        return (
            level(self.n_experts, self.rounds, self.gap, outer),
            level(self.n_predictors, self.task_rounds, self.predictor_gap, inner),
        )


@dataclass(repr=False, eq=False)
class AdversarialLifelong(_TwoLevels):
    """The world of Theorem 8 of Wu, Hong and Lu: `Adversarial` at both levels.

    A pair's loss is the mean of its representation's and its predictor's. Any learner's expected
    regret is of order ``sqrt(T M_G ln n_representations) + sqrt(T M_H ln n_predictors)``, with
    ``M_G = branchings + 1`` and ``M_H = tasks * (predictor_branchings + 1)``. The construction is
    ours, designed from the theorem's statement.

    Parameters
    ----------
    n_representations, n_predictors, tasks, task_rounds
        As for `StochasticLifelong`.
    branchings, predictor_branchings
        How many times the leading representation splits over the whole run, and the leading
        predictor in each task.
    """

    _: KW_ONLY
    branchings: int = 0
    predictor_branchings: int = 0

    def _streams(self) -> tuple[Environment, Environment]:
        outer, inner = self._both_branchings(self.branchings, self.predictor_branchings)
        return (
            Adversarial(self.n_experts, self.rounds, branchings=outer),
            Adversarial(self.n_predictors, self.task_rounds, branchings=inner),
        )


@dataclass(repr=False, eq=False)
class ForkingLifelong(_TwoLevels):
    """The world of Theorem 9 of Wu, Hong and Lu: each new task forks the best representation.

    Losses are i.i.d. within a task. Just before each new one, the best representation becomes a
    family of `n_representations` copies. One of them, picked at random, stays the best; the others
    are worse by `gap` from then on. Nothing in the past tells them apart, so a learner pays to find
    the best again in each of the K tasks: pseudo-regret of order ``sqrt(T K ln n_representations)``
    at the default gap. The construction is ours, designed from the paper's remark on the theorem.

    Parameters
    ----------
    n_representations, n_predictors, tasks, task_rounds
        As for `StochasticLifelong`.
    gap, predictor_gap
        At most 0.25. Each defaults to ``sqrt(ln(n) / task_rounds) / 4`` for its level's n, which is
        about the largest gap that one task is too short to reveal.
    """

    _: KW_ONLY
    gap: float | None = None
    predictor_gap: float | None = None

    def _streams(self) -> tuple[Environment, Environment]:
        def hardest(n: int) -> float:
            return min(1.0, math.sqrt(math.log(n) / self.task_rounds)) / 4

        self._count("n_representations", self.n_experts, 2, MAX_EXPERTS // self.tasks)
        self.gap = self._gap("gap", self.gap, hardest(self.n_experts))
        self.predictor_gap = self._gap(
            "predictor_gap", self.predictor_gap, hardest(self.n_predictors)
        )
        return (
            _Forking(self.n_experts, self.rounds, self.tasks, 2 * self.gap),
            Stochastic(self.n_predictors, self.task_rounds, gap=2 * self.predictor_gap),
        )


@dataclass(repr=False, eq=False)
class ContinuumLifelong(_TwoLevels):
    """A `Continuum` of representations, and in each task a new one of predictors.

    This is the setting of Corollary 7 of Wu, Hong and Lu. A pair's loss is the mean of the two, so
    it has Lipschitz constant ``lipschitz / 2`` in each.
    """

    _: KW_ONLY
    lipschitz: float = 4.0

    def _streams(self) -> tuple[Environment, Environment]:
        self.lipschitz = self._number("lipschitz", self.lipschitz, 0, 1e9)
        return (
            Continuum(self.n_experts, self.rounds, lipschitz=self.lipschitz),
            Continuum(self.n_predictors, self.task_rounds, lipschitz=self.lipschitz),
        )


class _Forking(Environment):
    """Coins, of which one is biased; after each epoch the bias moves within its owner's family."""

    def __init__(self, n_experts: int, rounds: int, epochs: int, gap: float) -> None:
        super().__init__(n_experts, rounds)
        self.epochs, self.gap = epochs, gap

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        n = self.n_experts
        family = np.arange(n)
        for epoch, length in enumerate(even_lengths(self.rounds, self.epochs), start=1):
            best = rng.choice(family)
            chances, gaps = fair_chances(n), np.full(n, self.gap)
            chances[best], gaps[best] = 0.5 - self.gap, 0
            forks = epoch < self.epochs
            for rows in block_sizes(length - forks, n):
                for losses in flip(rng, rows, chances):
                    yield Round(losses, None, gaps)
            if forks:
                losses, parents = flip(rng, 1, chances)[0], np.full(self.n_experts - 1, best)
                yield Round(np.concatenate([losses, losses[parents]]), parents, gaps)
                family = np.concatenate([[best], np.arange(n, n + len(parents))])
                n += len(parents)
