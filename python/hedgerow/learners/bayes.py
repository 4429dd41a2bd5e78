"""The exact posterior over experts."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import per_expert
from hedgerow._checks import check_n_experts
from hedgerow._core import learners
from hedgerow._types import Floats
from hedgerow.learners.compiled import CompiledLearner


class Bayes(CompiledLearner):
    """Weights proportional to the prior times the product of an expert's likelihoods.

    `update` takes log losses, -ln(likelihood), and `observe` the likelihoods themselves. A round
    pays the *mixture's* log loss, -ln(sum of weight x likelihood), and not the weighted mean of the
    losses. On that loss the regret against an expert is at most ln(1 / its share of the prior). A
    parent shares its mass equally with its children, after the round.

    No weight is lost to underflow: an expert can come back from any distance, unless it has given
    a likelihood of 0. A round that every expert with weight gave a likelihood of 0 is refused.

    >>> coins = Bayes(3)  # Of heads with chance 1/4, 1/2 and 3/4.
    >>> round(coins.observe([0.25, 0.5, 0.75]), 3)  # Heads.
    0.693
    >>> coins.weights.round(2), round(coins.log_evidence, 3)
    (array([0.17, 0.33, 0.5 ]), -0.693)
    """

    _core: learners.Bayes

    def __init__(self, n_experts: int, prior: ArrayLike | None = None) -> None:
        super().__init__(learners.Bayes(check_n_experts("Bayes", n_experts), prior), {})

    def observe(
        self,
        likelihoods: ArrayLike,
        parents: ArrayLike | None = None,
        *,
        awake: ArrayLike | None = None,
    ) -> float:
        """`update`, given each expert's likelihood. It needs no logarithms, and so is quicker."""
        if self._direct():
            return self._core.observe(likelihoods, parents, awake)
        with np.errstate(divide="ignore", invalid="ignore"):
            losses = -np.log(per_expert(likelihoods, "likelihoods"), dtype=np.float64)
        given = {"parents": parents, "awake": awake}
        return self.update(losses, **{k: v for k, v in given.items() if v is not None})

    @property
    def log_evidence(self) -> float:
        """ln of the probability that the mixture gave to all the rounds so far."""
        return 0 - self.total_paid

    def _hosted(self, bayes: Any = None) -> Any:
        return super()._hosted(self._core)

    def _payment(self, played: Any, losses: Any, awake: Floats) -> float:
        weights = played.weights_of(None, awake)
        logs = np.log(weights[weights > 0]) - losses[weights > 0]
        return -float(np.logaddexp.reduce(logs, initial=-math.inf))
