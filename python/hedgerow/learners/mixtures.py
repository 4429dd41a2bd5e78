"""Learners that need no range for the losses, which makes them the usual rules for forecasts.

All four learn from each round's regrets r = paid - loss. Children copy their parent's state from
before the round. `forgetting` is the share of every sum that is dropped each round, so 0.01
remembers about 100 rounds. `prior` multiplies the weights that the rule gives.
"""

from numbers import Real

from numpy.typing import ArrayLike

from hedgerow._checks import check_n_experts, check_positive, refuse
from hedgerow._core import learners
from hedgerow.learners.compiled import CompiledLearner


def _check_share(owner: str, name: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) < 1:
        refuse(owner, name, "a value from 0 up to but not including 1", value)
    return float(value)


class MLPoly(CompiledLearner):
    """Weights proportional to max(R, 0) / (V + B), with nothing to tune.

    R is an expert's total regret, V the sum of its squared regrets, and B the largest squared
    regret of any expert. Experts that have not beaten the learner get no weight; if none has, the
    weights are equal. This is opera's MLpol.

    Gaillard, Stoltz and van Erven, "A Second-order Bound with Excess Losses", who have 1 for B.

    >>> learner = MLPoly(3)
    >>> learner.update([100, 200, 600])
    300.0
    >>> learner.weights.round(2)
    array([0.61, 0.39, 0.  ])
    """

    def __init__(
        self, n_experts: int, *, forgetting: float = 0.0, prior: ArrayLike | None = None
    ) -> None:
        count = check_n_experts("MLPoly", n_experts)
        forgetting = _check_share("MLPoly", "forgetting", forgetting)
        super().__init__(learners.ml_poly(count, prior, forgetting), {"forgetting": forgetting})


class MLProd(CompiledLearner):
    """Prod with a rate for each expert: weights proportional to eta exp(eta G).

    G sums ln(1 + eta r) / eta. The rate is eta = min(1 / 2E, sqrt(ln N / V)), where E is the
    expert's largest absolute regret and V the sum of its squared regrets.

    Gaillard, Stoltz and van Erven, "A Second-order Bound with Excess Losses". Unlike there, E is
    learned, and E and sqrt(V) are at least a quarter of what each round's largest regret would
    give, so that an expert that has only slept does not take all the weight.

    >>> learner = MLProd(3)
    >>> learner.update([100, 200, 600])
    300.0
    >>> learner.weights.round(2)
    array([0.31, 0.62, 0.07])
    """

    def __init__(
        self, n_experts: int, *, forgetting: float = 0.0, prior: ArrayLike | None = None
    ) -> None:
        count = check_n_experts("MLProd", n_experts)
        forgetting = _check_share("MLProd", "forgetting", forgetting)
        super().__init__(learners.ml_prod(count, prior, forgetting), {"forgetting": forgetting})


class BOA(CompiledLearner):
    """Bernstein online aggregation: weights proportional to eta exp(eta G).

    G sums r - eta r^2, which charges an expert for being erratic. Each expert has its own rate,
    chosen as in `MLProd`.

    Wintenberger, "Optimal Learning with Bernstein Online Aggregation".

    >>> learner = BOA(3)
    >>> learner.update([100, 200, 600])
    300.0
    >>> learner.weights.round(2)
    array([0.31, 0.62, 0.08])
    """

    def __init__(
        self, n_experts: int, *, forgetting: float = 0.0, prior: ArrayLike | None = None
    ) -> None:
        count = check_n_experts("BOA", n_experts)
        forgetting = _check_share("BOA", "forgetting", forgetting)
        super().__init__(learners.boa(count, prior, forgetting), {"forgetting": forgetting})


class FixedShare(CompiledLearner):
    """Hedge that can follow a changing leader.

    Each round multiplies the weights p by exp(-eta loss), normalises them, and then sets
    p = alpha / N + (1 - alpha) p. `alpha` is about the chance that the leader changes in a round;
    0 gives Hedge. `eta` is per unit of your loss. Without it, the rate is sqrt(2 ln N / S), where
    S sums each round's largest squared regret over the last 1 / alpha rounds or so.

    Herbster and Warmuth, "Tracking the Best Expert".

    >>> learner = FixedShare(3, eta=10.0, alpha=0.03)
    >>> learner.update([0.0, 1.0, 2.0])
    1.0
    >>> learner.weights.round(2)
    array([0.98, 0.01, 0.01])
    """

    def __init__(
        self,
        n_experts: int,
        eta: float | None = None,
        alpha: float = 0.01,
        *,
        forgetting: float = 0.0,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("FixedShare", n_experts)
        if eta is not None:
            eta = check_positive("FixedShare", "eta", eta)
        alpha = _check_share("FixedShare", "alpha", alpha)
        forgetting = _check_share("FixedShare", "forgetting", forgetting)
        super().__init__(
            learners.fixed_share(count, prior, eta, alpha, forgetting),
            {"eta": eta, "alpha": alpha, "forgetting": forgetting},
        )
