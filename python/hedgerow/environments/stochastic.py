"""Independent, identically distributed losses, with experts that are revealed over time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from hedgerow._types import Ids
from hedgerow.environments._drawing import block_sizes, even_lengths, fair_chances, flip
from hedgerow.environments.protocol import (
    MAX_EXPERTS,
    Environment,
    Reals,
    Round,
    WeightReader,
)


class Stochastic(Environment):
    """I.i.d. losses in [0, 1]; one expert's mean lies `gap` below every other's.

    Each of the first `n_experts` flips its own coin: a fair one, but for the best expert, whom the
    seed picks. Two kinds of child can appear. Both have the same loss distribution before and after
    their birth, and were within `epsilon` of their parent in every earlier round, as Theorems 2 and
    4 of Wu, Hong and Lu assume.

    - At `branchings` evenly spaced steps, an expert other than the best gets `children`. They share
      its coin for ever, and differ from it by noise of width `epsilon`.
    - A *lookalike* loses what the best expert loses, except that it sometimes slips and loses 1. It
      is revealed, as a child of the best expert, by its first visible slip. This is the only way
      that i.i.d. losses let the best expert have a worse child, and it happens within about
      ``ln(lookalikes) / gap`` rounds.

    Parameters
    ----------
    n_experts, rounds, seed
        As for `Environment`.
    gap
        The best mean is ``0.5 - gap`` and every other is 0.5. At most ``(1 - epsilon) / 2``.
    branchings, children
        How many scheduled branching steps there are, and how many experts each adds.
    epsilon
        The weight of each expert's own uniform noise in its loss.
    lookalikes
        How many hidden experts imitate the best one.

    Examples
    --------
    >>> world = Stochastic(4, rounds=100, gap=0.2, branchings=3, children=2, epsilon=0.01)
    >>> [len(round_.losses) for round_ in world if round_.parents is not None]
    [6, 8, 10]
    """

    def __init__(
        self,
        n_experts: int,
        rounds: int,
        *,
        gap: float = 0.1,
        branchings: int = 0,
        children: int = 7,
        epsilon: float = 0.0,
        lookalikes: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(n_experts, rounds, seed=seed)
        self.epsilon = self._number("epsilon", epsilon, 0, 0.5)
        self.gap = self._number("gap", gap, 0, (1 - self.epsilon) / 2)
        self.branchings = self._branchings("branchings", branchings, self.n_experts, self.rounds)
        self.children = self._count("children", children, 1, MAX_EXPERTS // max(1, self.branchings))
        self.lookalikes = self._count("lookalikes", lookalikes, 0)

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        pool = _Pool(self, rng)
        for epoch, length in enumerate(even_lengths(self.rounds, self.branchings + 1)):
            remaining = length
            # Hidden lookalikes can be born in any round, so they rule out drawing in blocks.
            while pool.hidden and remaining > 1:
                yield pool.round_with_births(0)
                remaining -= 1
            for rows in block_sizes(remaining - 1, len(pool.gaps)):
                for losses in pool.losses(flip(rng, rows, pool.chances)):
                    yield Round(losses, None, pool.gaps)
            yield pool.round_with_births(self.children if epoch < self.branchings else 0)


class _Pool:
    """The experts revealed so far in one play of a `Stochastic` environment."""

    def __init__(self, world: Stochastic, rng: np.random.Generator) -> None:
        self.world, self.rng = world, rng
        self.best = int(rng.integers(world.n_experts))
        self.hidden = world.lookalikes
        coin_gap = world.gap / (1 - world.epsilon)
        self.chances = fair_chances(world.n_experts)
        self.chances[self.best] -= coin_gap
        # Slipping this often brings a lookalike's mean back up to that of a fair coin.
        self.slip_chance = coin_gap / (0.5 + coin_gap)
        self.child_coins: Ids = np.empty(0, dtype=np.int64)
        self.gaps: Reals = np.full(world.n_experts, world.gap)
        self.gaps[self.best] = 0

    def losses(self, coins: Reals, first_slips: int = 0) -> Reals:
        """Everyone's losses, from the founders' coins; the last `first_slips` experts slip."""
        table = coins
        if len(self.child_coins):
            inherited = coins[:, self.child_coins]
            if self.world.lookalikes:
                chances = (self.child_coins == self.best) * self.slip_chance
                chances[len(chances) - first_slips :] = 1
                np.maximum(inherited, flip(self.rng, len(coins), chances), out=inherited)
            table = np.concatenate([coins, inherited], axis=1)
        if self.world.epsilon:
            table += self.world.epsilon * (self.rng.random(table.shape, dtype=np.float32) - table)
        return table

    def round_with_births(self, scheduled: int) -> Round:
        """One round, after which `scheduled` children and any lookalikes who slipped are born."""
        gaps = self.gaps
        coins = flip(self.rng, 1, self.chances)
        slips_show = self.hidden and coins[0, self.best] == 0
        revealed = int(self.rng.binomial(self.hidden, self.slip_chance)) if slips_show else 0
        if not scheduled + revealed:
            return Round(self.losses(coins)[0], None, gaps)
        founders = self.world.n_experts
        other = (self.best + self.rng.integers(1, founders)) % founders if scheduled else 0
        parents = np.repeat(np.array([other, self.best], dtype=np.int64), [scheduled, revealed])
        self.hidden -= revealed
        self.child_coins = np.concatenate([self.child_coins, parents])
        self.gaps = np.concatenate([gaps, np.full(len(parents), self.world.gap)])
        return Round(self.losses(coins, first_slips=revealed)[0], parents, gaps)
