"""What `solve_game` returns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from hedgerow._types import Floats


@dataclass(frozen=True, eq=False)
class GameSolution:
    """A mixed strategy for each player, and the proof of how good they are.

    Attributes
    ----------
    row, column : ndarray
        The probabilities p and q.
    value : float
        p'Mq. The game's value is within `gap` of it.
    gap : float
        What the two players together could gain by changing strategy, worked out in float64 from
        `row` and `column`. If rows minimise, it is max_j (p'M)_j - min_i (Mq)_i.
    tol : float
        The tolerance that `gap` was held to.
    status : str
        "converged", or why the solve stopped short: "max_iterations", "time_limit", "interrupted",
        or "stalled" when the gap would fall no further.
    iterations : int
        Pivots and gradient steps, or rounds of self-play.
    history : list of (int, float)
        The iterations and the gap of every pair that was certified, in order.
    row_labels, column_labels : list or None
        The strategies' names, if the matrix was a dataframe.
    """

    row: Floats
    column: Floats
    value: float
    gap: float
    tol: float
    status: str
    iterations: int
    history: list[tuple[int, float]] = field(repr=False)
    row_labels: Sequence[Hashable] | None = field(default=None, repr=False)
    column_labels: Sequence[Hashable] | None = field(default=None, repr=False)

    @property
    def converged(self) -> bool:
        """Whether `gap` is at most `tol`."""
        return self.status == "converged"

    @property
    def row_support(self) -> dict[Hashable, float]:
        """The probability of each row that is played, by label or position, heaviest first."""
        return _support(self.row, self.row_labels)

    @property
    def column_support(self) -> dict[Hashable, float]:
        """The probability of each column that is played, by label or position, heaviest first."""
        return _support(self.column, self.column_labels)


def _support(weights: Floats, labels: Sequence[Hashable] | None) -> dict[Hashable, float]:
    support: dict[Hashable, float] = {}
    for position in np.flatnonzero(weights).tolist():
        name = position if labels is None else labels[position]
        support[name] = support.get(name, 0.0) + float(weights[position])
    # Rounding must not shuffle equal probabilities.
    return dict(sorted(support.items(), key=lambda item: -float(f"{item[1]:.9g}")))


class SolveInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped `solve_game`. `solution` holds the best pair found."""

    def __init__(self, solution: GameSolution) -> None:
        super().__init__(solution)
        self.solution = solution

    def __str__(self) -> str:
        return f"stopped at a gap of {self.solution.gap:.3g}; `solution` holds the best pair"


class UnfinishedWarning(RuntimeWarning):
    """`solve_game` stopped above its tolerance, and not at a limit that the caller set."""
