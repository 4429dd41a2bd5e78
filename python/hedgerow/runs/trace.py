"""What a run leaves behind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import hedgerow.runs.plots as plots
from hedgerow._checks import refuse
from hedgerow.runs.curves import Curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Curves):
    """A learner's progress through an environment, at checkpoints that include the last round.

    For a lifelong learner, "expert" below means representation.

    Attributes
    ----------
    learner, environment
        Their names.
    rounds
        The number of rounds played at each checkpoint. The next five arrays line up with it.
    paid
        The learner's total expected loss.
    regret
        `paid` minus the total of the best expert so far, with inherited losses.
    pseudo_regret
        The same with every loss replaced by its mean. None if the means are not known.
    bound
        The learner's proved bound on its regret against that expert; inf where it has none.
    n_experts
        How many experts have been born.
    leaders, leader_weights
        (checkpoints, 12): the heaviest experts for the next round, padded with -1 and 0.
    parents, born
        For each expert, its parent and the round after which it was born; -1 and 0 for a founder.
    best
        The best expert at the end.
    """

    def __repr__(self) -> str:
        facts = [f"regret {self.regret[-1]:.4g}"]
        if self.pseudo_regret is not None:
            facts.append(f"pseudo-regret {self.pseudo_regret[-1]:.4g}")
        if np.isfinite(self.bound[-1]):
            facts.append(f"bound {self.bound[-1]:.4g}")
        size = f"{self.rounds[-1]:,} rounds and {self.n_experts[-1]:,} experts"
        return f"<Trace of {self.learner} after {size}: {', '.join(facts)}>"

    def to_dict(self) -> dict[str, Any]:
        """The curves, by column name. Pseudo-regret is NaN if the means are not known."""
        unknown = np.full(len(self.rounds), np.nan)
        return {
            "round": self.rounds,
            "paid": self.paid,
            "regret": self.regret,
            "pseudo_regret": unknown if self.pseudo_regret is None else self.pseudo_regret,
            "bound": self.bound,
            "n_experts": self.n_experts,
        }

    def to_frame(self, backend: str = "polars") -> Any:
        """The curves as a dataframe of `backend`: "polars", "pandas" or "pyarrow"."""
        return frame(self.to_dict(), backend)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the regret, the pseudo-regret and the bound against the rounds."""
        return plots.regret(self, ax)

    def plot_weights(self, ax: Axes | None = None) -> Axes:
        """Draw how the weight moves between the experts who ever held much of it."""
        return plots.weights(self, ax)

    def plot_tree(self, ax: Axes | None = None, *, max_experts: int = 150) -> Axes:
        """Draw who branched from whom and when, with the best expert's line picked out.

        A larger tree is thinned to about `max_experts`, keeping the lines that lead to the best
        and the heaviest experts.
        """
        return plots.tree(self, ax, max_experts)


def frame(columns: dict[str, Any], backend: str) -> Any:
    """The columns as a dataframe of the named library."""
    import narwhals

    if backend not in ("polars", "pandas", "pyarrow"):
        refuse("to_frame", "backend", '"polars", "pandas" or "pyarrow"', backend)
    return narwhals.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]
