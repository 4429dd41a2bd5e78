"""Worlds in which each epoch's leader splits, and only its family stays in the race."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._types import Floats, Ids
from hedgerow.environments._drawing import block_sizes, even_lengths, fair_chances, flip
from hedgerow.environments.protocol import (
    Environment,
    Reals,
    Round,
    WeightReader,
)


class Adversarial(Environment):
    """The lower-bound world for branching experts: no learner does well here.

    The rounds are cut into ``M = branchings + 1`` equal epochs. In each, a family of
    ``k = n_experts`` flips fair coins and everyone else loses 1. The epoch's winner then gets
    ``k - 1`` children, exact copies so far, and with them forms the next family. Any learner pays
    at least 1/2 a round in expectation, while the line of winners gains about
    ``sqrt(T ln(k) / (2 M))`` an epoch: a regret of order ``sqrt(T M ln k)``.

    This is the rate of Theorem 8 of Wu, Hong and Lu. The construction is ours, designed from the
    theorem's statement and not taken from the paper's appendix.

    Parameters
    ----------
    n_experts, rounds, seed
        As for `Environment`. `n_experts` is also the size of each family.
    branchings
        How many times the leader splits.
    decoys
        How many further branching steps each add one expert who always loses 1. They raise the
        number of branching steps, M, but not the number on the best expert's line.

    Examples
    --------
    >>> world = Adversarial(4, rounds=90, branchings=2)
    >>> [len(round_.losses) for round_ in world if round_.parents is not None]
    [7, 10]
    """

    def __init__(
        self, n_experts: int, rounds: int, *, branchings: int = 0, decoys: int = 0, seed: int = 0
    ) -> None:
        super().__init__(n_experts, rounds, seed=seed)
        self.branchings = self._branchings("branchings", branchings, self.n_experts, self.rounds)
        self.decoys = self._count("decoys", decoys, 0, self.rounds - 1 - self.branchings)

    def play(self, rng: np.random.Generator, weights: WeightReader) -> Iterator[Round]:
        n, decoy_parent, decoys_left = self.n_experts, 0, self.decoys
        family = np.arange(n, dtype=np.int64)
        for epoch, length in enumerate(even_lengths(self.rounds, self.branchings + 1)):
            totals = np.zeros(self.n_experts)
            draws = self._family_losses(rng, length, family, weights)
            for step, drawn in enumerate(draws, start=1):
                if self.branchings:
                    totals += drawn
                losses = drawn if n == self.n_experts else _ones_outside(family, drawn, n)
                if step == length and epoch < self.branchings:
                    leader = family[totals.argmin()]
                    parents = np.full(self.n_experts - 1, leader)
                    family = np.concatenate([[leader], np.arange(n, n + len(parents))])
                    yield Round(np.concatenate([losses, losses[parents]]), parents)
                    n += len(parents)
                elif decoys_left:
                    yield Round(np.concatenate([losses, [1.0]]), np.array([decoy_parent], np.int64))
                    n, decoy_parent, decoys_left = n + 1, n, decoys_left - 1
                else:
                    yield Round(losses)

    def _family_losses(
        self, rng: np.random.Generator, length: int, family: Ids, weights: WeightReader
    ) -> Iterator[Reals]:
        chances = fair_chances(len(family))
        for rows in block_sizes(length, len(family)):
            yield from flip(rng, rows, chances)


def _ones_outside(family: Ids, drawn: Reals, n: int) -> Reals:
    losses = np.ones(n, dtype=drawn.dtype)
    losses[family] = drawn
    return losses


def _hit_leader(weights: Floats) -> Reals:
    losses = np.zeros(len(weights))
    losses[weights.argmax()] = 1
    return losses


def _hit_heavy_half(weights: Floats) -> Reals:
    order = (-weights).argsort(kind="stable")
    mass = weights[order].cumsum()
    losses = np.zeros(len(weights))
    # The slack keeps an exact half from depending on the last bit of the weights.
    losses[order[: mass.searchsorted(mass[-1] * (0.5 - 1e-9)) + 1]] = 1
    return losses


_STRATEGIES: dict[str, Callable[[Floats], ArrayLike]] = {
    "half": _hit_heavy_half,
    "leader": _hit_leader,
}


class Adaptive(Adversarial):
    """An adversary that looks at the learner's weights before it sets the losses.

    The epochs, families and decoys are those of `Adversarial`; a strategy replaces the coins.
    Following the leader has linear regret here, and a rate that is too high is punished.

    Parameters
    ----------
    n_experts, rounds, branchings, decoys, seed
        As for `Adversarial`.
    strategy
        ``"half"`` gives loss 1 to the heaviest experts that together hold half of the family's
        weight, and 0 to the rest. ``"leader"`` gives it to the heaviest alone. Or pass a function
        from the family's weights to its losses.

    Examples
    --------
    >>> import hedgerow as hr
    >>> float(hr.run(hr.FollowTheLeader(2), Adaptive(2, rounds=100)).regret[-1])
    25.0
    """

    def __init__(
        self,
        n_experts: int,
        rounds: int,
        *,
        strategy: str | Callable[[Floats], ArrayLike] = "half",
        branchings: int = 0,
        decoys: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__(n_experts, rounds, branchings=branchings, decoys=decoys, seed=seed)
        if not (callable(strategy) or (isinstance(strategy, str) and strategy in _STRATEGIES)):
            raise ValueError(
                f"Adaptive: strategy needs one of {', '.join(map(repr, _STRATEGIES))} or a "
                f"function from weights to losses, received {strategy!r}"
            )
        self.strategy = strategy

    def _family_losses(
        self, rng: np.random.Generator, length: int, family: Ids, weights: WeightReader
    ) -> Iterator[Reals]:
        respond = self.strategy if callable(self.strategy) else _STRATEGIES[self.strategy]
        for _ in range(length):
            losses = np.asarray(respond(weights()[family]), dtype=np.float64)
            if losses.shape != family.shape:
                raise ValueError(
                    f"Adaptive: the strategy needs to return {len(family)} losses, one for each "
                    f"weight, but returned shape {losses.shape}"
                )
            yield losses
