"""The earlier learners that the branching-experts paper measures itself against."""

from numpy.typing import ArrayLike

from hedgerow._checks import check_flag, check_loss_range, check_n_experts, check_positive, refuse
from hedgerow._core import learners
from hedgerow.learners.compiled import RangedLearner
from hedgerow.learners.hedge import hedge_rule

# A share u of the weight is held as ln(1 / u) / eta, which has to stay finite.
_LEAST_SPLIT_RATE = 1e-290


class FollowTheLeader(RangedLearner):
    """Equal weight on the experts whose total loss is the smallest.

    Hard to beat on i.i.d. losses, but an adversary can force regret linear in the rounds, so there
    is no bound. Children copy their parent's total. A `loss_range` only checks or clips the losses.

    >>> learner = FollowTheLeader(3)
    >>> learner.update([2, 5, 2])
    3.0
    >>> learner.weights
    array([0.5, 0. , 0.5])
    """

    def __init__(
        self,
        n_experts: int,
        *,
        loss_range: tuple[float, float] | None = None,
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("FollowTheLeader", n_experts)
        accepted, settings = check_loss_range("FollowTheLeader", loss_range, clip, optional=True)
        rule = hedge_rule("FollowTheLeader", accepted)
        super().__init__(learners.hedge(count, prior, rule), settings)


class RestartHedge(RangedLearner):
    """`Hedge`, begun afresh with equal weights at each branching step.

    `eta` is as for `Hedge`; without it, the rate's clock restarts too. The regret is of order
    sqrt(T M ln N) after M branching steps, as for `BranchingHedge`, but on i.i.d. losses it pays to
    find the best expert M times over. `regret` still counts the whole past, with children copying
    their parent's. A restart takes time in proportion to N, once for each branching step.

    After Cohen and Mannor, "Online Learning with Many Experts".

    >>> learner = RestartHedge(2)
    >>> learner.update([0.0, 1.0, 0.5], parents=[0])
    0.5
    >>> learner.weights.round(2)
    array([0.33, 0.33, 0.33])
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
        owner = "RestartHedge"
        count = check_n_experts(owner, n_experts)
        if eta is not None:
            eta = check_positive(owner, "eta", eta)
        accepted, settings = check_loss_range(owner, loss_range, clip, optional=eta is not None)
        core = learners.restart_hedge(count, prior, hedge_rule("Hedge", accepted, eta))
        super().__init__(core, {"eta": eta, **settings})


class SplitHedge(RangedLearner):
    """Hedge at a fixed rate, in which a parent shares its weight equally with its children.

    The weights are proportional to u exp(-eta L), where u is the share of the first round's weight
    that has come down to an expert. A child's L includes its parent's loss in the round of its
    birth; its own is checked but not used. For losses in [0, 1] the regret is at most
    ln(1 / u) / eta + eta T / 8, so `eta` should be sqrt(8 ln(1 / u) / T) for the horizon T and the
    smallest share that you expect the best expert to end with. It is per unit of your loss.

    After Gofer, Cesa-Bianchi, Gentile and Mansour, "Regret Minimization for Branching Experts".

    >>> learner = SplitHedge(2, eta=0.1)
    >>> learner.branch([0, 0, 0])
    array([2, 3, 4])
    >>> learner.weights.round(3)
    array([0.125, 0.5  , 0.125, 0.125, 0.125])
    """

    def __init__(
        self,
        n_experts: int,
        eta: float,
        *,
        loss_range: tuple[float, float] | None = (0, 1),
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("SplitHedge", n_experts)
        eta = check_positive("SplitHedge", "eta", eta)
        if eta < _LEAST_SPLIT_RATE:
            refuse("SplitHedge", "eta", f"a value of at least {_LEAST_SPLIT_RATE:g}", eta)
        accepted, settings = check_loss_range("SplitHedge", loss_range, clip, optional=True)
        core = learners.split_hedge(count, prior, hedge_rule("Hedge", accepted, eta))
        super().__init__(core, {"eta": eta, **settings})


class AdaNormalHedge(RangedLearner):
    """A learner with no rate to tune, whose regret follows the size of its instant regrets.

    With r the loss paid less an expert's, mapped to [0, 1], R sums r and C sums |r|. The weights
    are proportional to F(R + 1, C + 1) - F(R - 1, C + 1), where F(R, C) = exp(max(R, 0)^2 / 3C).
    Children copy their parent's R and C. Without branching the regret is at most
    sqrt(3 C ln(N (2.5 + 1.5 ln(1 + T)))) widths of the range.

    `tracking=True` is AdaNormalHedge.TV, which follows a best expert that changes. In every round
    s, a fresh copy of each expert starts with prior 1 / s^2, and an expert's weight is the sum over
    its copies. A child takes over its parent's copies, where section 1.1.2 of Wu, Hong and Lu would
    replay the past. Round t then takes t times as long, and each expert keeps 16 bytes a round:
    experts times rounds may not pass 100,000,000, nor the rounds 1,000,000.

    Luo and Schapire, "Achieving All with No Parameters: AdaNormalHedge".

    >>> learner = AdaNormalHedge(3)
    >>> learner.update([0.0, 0.5, 1.0])
    0.5
    >>> learner.weights.round(2)
    array([0.59, 0.36, 0.05])
    """

    def __init__(
        self,
        n_experts: int,
        *,
        tracking: bool = False,
        loss_range: tuple[float, float] = (0, 1),
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("AdaNormalHedge", n_experts)
        tracking = check_flag("AdaNormalHedge", "tracking", tracking)
        accepted, settings = check_loss_range("AdaNormalHedge", loss_range, clip)
        core = learners.ada_normal_hedge(count, prior, accepted, tracking)
        super().__init__(core, {"tracking": tracking, **settings})
