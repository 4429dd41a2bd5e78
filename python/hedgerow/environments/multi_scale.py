"""I.i.d. losses whose sizes differ from expert to expert."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from hedgerow.environments._drawing import block_sizes, flip
from hedgerow.environments.protocol import Environment, Round, WeightReader


class MultiScale(Environment):
    """Expert k loses plus or minus ``scales[k]``, by its own coin.

    Parameters
    ----------
    scales
        Each expert's scale, above 0.
    rounds, seed
        As for `Environment`.
    gap
        The tilt of the coins, from 0 to 1. The best expert's mean loss is ``-gap`` times its scale,
        and every other's is ``+gap`` times its own. At 0 all coins are fair, which is the worst
        case for regret.
    best
        The best expert.

    Examples
    --------
    >>> [round_.losses.tolist() for round_ in MultiScale([1, 100], rounds=2, gap=1)]
    [[-1.0, 100.0], [-1.0, 100.0]]
    """

    def __init__(
        self, scales: ArrayLike, rounds: int, *, gap: float = 0.0, best: int = 0, seed: int = 0
    ) -> None:
        self.scales = np.array(scales, dtype=np.float64)
        if self.scales.ndim != 1 or not self.scales.size:
            raise ValueError(
                f"MultiScale: scales needs one number for each expert, received shape "
                f"{self.scales.shape}"
            )
        bad = np.flatnonzero(~(np.isfinite(self.scales) & (self.scales > 0)))
        if len(bad):
            raise ValueError(
                f"MultiScale: the scale of expert {bad[0]} needs a finite value above 0, "
                f"received {self.scales[bad[0]]}"
            )
        super().__init__(len(self.scales), rounds, seed=seed)
        self.gap = self._number("gap", gap, 0, 1)
        self.best = self._count("best", best, 0, self.n_experts - 1)

    def suitable_learner(self) -> str:
        return "Muscada(environment.scales)"

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        tilts = np.full(self.n_experts, self.gap)
        tilts[self.best] = -self.gap
        chances = ((1 + tilts) / 2).astype(np.float32)
        means = tilts * self.scales
        gaps = means - means[self.best]
        for rows in block_sizes(self.rounds, self.n_experts):
            for losses in (2 * flip(rng, rows, chances) - 1) * self.scales:
                yield Round(losses, None, gaps)
