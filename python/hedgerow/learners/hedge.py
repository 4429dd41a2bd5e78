"""Exponential weights: three choices of rate on one kernel."""

from numpy.typing import ArrayLike

from hedgerow._checks import check_loss_range, check_n_experts, check_positive
from hedgerow._core import LossRange, learners
from hedgerow.learners.compiled import RangedLearner


def hedge_rule(name: str, accepted: LossRange, eta: float | None = None) -> learners.HedgeRule:
    """The rate of the learner with this name."""
    return learners.HedgeRule(getattr(learners.RateRule, name), eta, accepted)


class BranchingHedge(RangedLearner):
    """Hedge for a growing tree of experts, good against both random and adversarial losses.

    Round t plays weights proportional to exp(-eta L), with eta = sqrt(m ln N / t). L is an
    expert's total loss, mapped from `loss_range` to [0, 1]; N counts the experts and m the gaps
    between rounds in which any was born (several starting experts count as one). A child starts
    from its parent's L before the round, and adds its own loss.

    After T rounds and M branching steps, the regret is at most 2.25 sqrt(T M ln N) + M times the
    width of the range; `regret_bound` is tighter. Branching in most rounds keeps the rate high,
    so branch in batches. `clip=True` clamps losses to the range instead of refusing them.

    Algorithm 1 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts".

    >>> learner = BranchingHedge(2)
    >>> learner.update([1.0, 0.5, 0.0], parents=[1])
    0.75
    >>> learner.weights.round(2)
    array([0.18, 0.3 , 0.51])
    """

    def __init__(
        self,
        n_experts: int,
        *,
        loss_range: tuple[float, float] = (0, 1),
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("BranchingHedge", n_experts)
        accepted, settings = check_loss_range("BranchingHedge", loss_range, clip)
        core = learners.hedge(count, prior, hedge_rule("BranchingHedge", accepted))
        super().__init__(core, settings)


class Hedge(RangedLearner):
    """Weights proportional to exp(-eta L), where L is an expert's total loss.

    A fixed `eta` is per unit of your loss, and allows `loss_range=None` for any finite loss.
    Without one, round t uses sqrt(8 ln N / t) divided by the width of the range, and the regret
    without branching is at most 1.07 sqrt(T ln N) widths. Children copy their parent's L.

    Freund and Schapire, "A Decision-Theoretic Generalization of On-Line Learning".

    >>> learner = Hedge(3, eta=1.0)
    >>> learner.update([0.0, 0.5, 1.0])
    0.5
    >>> learner.weights.round(2)
    array([0.51, 0.31, 0.19])
    """

    def __init__(
        self,
        n_experts: int,
        eta: float | None = None,
        *,
        loss_range: tuple[float, float] | None = (0, 1),
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("Hedge", n_experts)
        if eta is not None:
            eta = check_positive("Hedge", "eta", eta)
        accepted, settings = check_loss_range("Hedge", loss_range, clip, optional=eta is not None)
        core = learners.hedge(count, prior, hedge_rule("Hedge", accepted, eta))
        super().__init__(core, {"eta": eta, **settings})


class AdaHedge(RangedLearner):
    """Hedge that tunes its own rate, for losses of any range and unit.

    The weights are proportional to exp(-eta L), with eta = ln N / D. D sums each round's loss paid
    less its mix loss, -ln(sum of p exp(-eta l)) / eta; while D is 0, only the leaders have weight.
    Without branching the regret is at most 2 D, which stops growing once one expert is clearly
    best. Children copy their parent's L. A `loss_range` only checks or clips the losses.

    De Rooij, van Erven, Grünwald and Koolen, "Follow the Leader If You Can, Hedge If You Must".

    >>> learner = AdaHedge(3)
    >>> learner.update([100, 200, 300])
    200.0
    >>> learner.weights.round(2)
    array([0.69, 0.23, 0.08])
    """

    def __init__(
        self,
        n_experts: int,
        *,
        loss_range: tuple[float, float] | None = None,
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("AdaHedge", n_experts)
        accepted, settings = check_loss_range("AdaHedge", loss_range, clip, optional=True)
        super().__init__(learners.hedge(count, prior, hedge_rule("AdaHedge", accepted)), settings)
