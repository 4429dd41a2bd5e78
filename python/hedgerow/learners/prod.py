"""Prod over a grid of rates, for branching experts."""

from numpy.typing import ArrayLike

from hedgerow._checks import check_loss_range, check_n_experts
from hedgerow._core import learners
from hedgerow.learners.compiled import RangedLearner


class BranchingProd(RangedLearner):
    """A learner whose regret against an expert grows only with the branching of its own lineage.

    Round t keeps a weight W for each expert and each rate eta = 1, 1/2, ... down to about 1/t, and
    plays an expert in proportion to the sum of its eta W. With r the loss paid less the expert's,
    in widths of `loss_range`, each W is multiplied by 1 + eta r and mixed with a share 1/(t+1)^2
    of the uniform weight. A parent then splits its weight equally with its children, so a child's
    own loss in the round of its birth is checked but not used.

    After T rounds the regret is about sqrt(2 T (ln(N T) + B)) widths at most, where B sums
    ln(family size) over the splits of the expert's lineage; `regret_bound` has the exact figure.
    Time and memory grow as N log T. `clip=True` clamps losses to the range.

    Algorithm 2 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts".

    >>> learner = BranchingProd(2)
    >>> learner.update([0.0, 0.4, 0.9], parents=[0])
    0.2
    >>> learner.weights.round(3)
    array([0.295, 0.41 , 0.295])
    """

    def __init__(
        self,
        n_experts: int,
        *,
        loss_range: tuple[float, float] = (0, 1),
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        count = check_n_experts("BranchingProd", n_experts)
        accepted, settings = check_loss_range("BranchingProd", loss_range, clip)
        super().__init__(learners.branching_prod(count, prior, accepted), settings)
