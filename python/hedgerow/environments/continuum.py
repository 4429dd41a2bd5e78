"""A Lipschitz class of experts, as finely sampled as one likes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from hedgerow.environments._drawing import block_sizes
from hedgerow.environments.protocol import Environment, Reals, Round, WeightReader

# Targets fall on this many sites, so that every expert's mean loss is a short exact sum.
_SITES = 129


class Continuum(Environment):
    """The experts are evenly spaced points of [0, 1]; each loses by its distance to a target.

    The loss of x is ``min(1, lipschitz * |x - y|)``, with targets y drawn i.i.d. from a bell around
    a point that the seed picks. However many experts there are, about ``lipschitz / epsilon`` of
    them cover the rest to within epsilon, which is the setting of Corollary 7 of Wu, Hong and Lu.

    Parameters
    ----------
    n_experts, rounds, seed
        As for `Environment`.
    lipschitz
        How fast the loss grows with distance. The higher it is, the less of the interval one round
        tells apart, and the more gradually a cover grows.
    spread
        The standard deviation of the bell.

    Examples
    --------
    >>> losses = next(iter(Continuum(1001, rounds=1, lipschitz=4))).losses
    >>> round(float(np.abs(np.diff(losses)).max()), 6)
    0.004
    """

    def __init__(
        self,
        n_experts: int,
        rounds: int,
        *,
        lipschitz: float = 4.0,
        spread: float = 0.15,
        seed: int = 0,
    ) -> None:
        super().__init__(n_experts, rounds, seed=seed)
        self.lipschitz = self._number("lipschitz", lipschitz, 0, 1e9)
        self.spread = self._number("spread", spread, 1e-3, 1e3)

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        points, sites = np.linspace(0, 1, self.n_experts), np.linspace(0, 1, _SITES)
        chances = np.exp(-0.5 * ((sites - rng.uniform(0.25, 0.75)) / self.spread) ** 2)
        chances /= chances.sum()
        gaps = np.zeros(self.n_experts)
        for chance, site in zip(chances, sites, strict=True):
            gaps += chance * self._losses(points - site)
        gaps -= gaps.min()
        cumulative = chances.cumsum()[:-1]
        for rows in block_sizes(self.rounds, self.n_experts):
            targets = sites[cumulative.searchsorted(rng.random(rows))]
            for losses in self._losses(points - targets[:, None]):
                yield Round(losses, None, gaps)

    def _losses(self, offsets: Reals) -> Reals:
        np.abs(offsets, out=offsets)
        offsets *= self.lipschitz
        np.minimum(offsets, 1, out=offsets)
        return offsets
