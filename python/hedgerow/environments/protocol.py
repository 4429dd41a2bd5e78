"""What an environment is: a size, a length and a stream of rounds."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow._checks import check_count, refuse
from hedgerow._types import Floats, Ids

Reals: TypeAlias = NDArray[np.floating[Any]]
WeightReader: TypeAlias = Callable[[], Floats]

MAX_EXPERTS = 10**9
MAX_ROUNDS = 10**12


class Round(NamedTuple):
    """One round's losses, and whatever else happens in it.

    Attributes
    ----------
    losses
        One loss for each expert, then one for each child. In a lifelong environment, a
        (representations, predictors) table that likewise includes the children.
    parents
        The parent of each expert, or representation, born after this round.
    gaps
        Where the means are known: how far the expected loss of each expert in play (so not of the
        children) lies above the comparator's. Pseudo-regret is the sum of <weights, gaps>.
    predictor_parents
        Lifelong only: ``{representation: parents of its new predictors}``.
    new_task
        Lifelong only: this round opens a task, with the environment's `n_predictors` again.
    """

    losses: Reals
    parents: Ids | None = None
    gaps: Reals | None = None
    predictor_parents: Mapping[int, Ids] | None = None
    new_task: bool = False


class Environment(abc.ABC):
    """A seeded stream of rounds. Subclass it and write `play` to make your own.

    Parameters
    ----------
    n_experts
        How many experts there are in the first round.
    rounds
        How many rounds `play` yields.
    seed
        Seeds the generator that `play` receives, unless `run` is given another.

    Examples
    --------
    >>> class Seesaw(Environment):
    ...     def play(self, rng, weights):
    ...         for t in range(self.rounds):
    ...             yield Round(np.array([t % 2, 1.0 - t % 2]))
    >>> [round_.losses.tolist() for round_ in Seesaw(2, rounds=2)]
    [[0.0, 1.0], [1.0, 0.0]]
    """

    def __init__(self, n_experts: int, rounds: int, *, seed: int = 0) -> None:
        self.n_experts = self._count("n_experts", n_experts, 1, MAX_EXPERTS)
        self.rounds = self._count("rounds", rounds, 1, MAX_ROUNDS)
        self.seed = self._count("seed", seed, 0, 2**64)

    @abc.abstractmethod
    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        """Yield the rounds; ``weights()`` gives the learner's weights for the coming one."""

    def suitable_learner(self) -> str:
        """A learner that fits, as source code, for the error that one that does not will get."""
        return f"AdaHedge({self.n_experts})"  # It takes any finite losses.

    def __iter__(self) -> Iterator[Round]:
        """The rounds for this environment's own seed, with no learner to look at."""

        def no_weights() -> Floats:
            raise TypeError(
                f"{type(self).__name__} reacts to a learner's weights, so it cannot be iterated "
                "alone; use hedgerow.run(learner, environment)"
            )

        return self.play(np.random.default_rng(self.seed), no_weights)

    def __repr__(self) -> str:
        settings = (
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if not name.startswith("_") and isinstance(value, int | float | str)
        )
        return f"{type(self).__name__}({', '.join(settings)})"

    def _count(self, name: str, value: object, least: int, most: int = MAX_EXPERTS) -> int:
        return check_count(type(self).__name__, name, value, least, most)

    def _branchings(self, name: str, value: object, founders: int, rounds: int) -> int:
        steps = self._count(name, value, 0, min(rounds - 1, MAX_EXPERTS // founders))
        if steps and founders < 2:
            refuse(type(self).__name__, name, "a race between at least 2 to start from", value)
        return steps

    def _number(self, name: str, value: object, least: float, most: float) -> float:
        if not (isinstance(value, Real) and least <= float(value) <= most):
            refuse(type(self).__name__, name, f"a number from {least:g} to {most:g}", value)
        return float(value)
