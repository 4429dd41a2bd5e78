"""A round of each rival learner beside the same in NumPy, in place and in cache-sized chunks."""

import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding

CHUNK = 32768
ETA = 0.01  # Low, so that no weight underflows: we would skip those, and NumPy would slow down.


def chunks(n):
    return [slice(start, start + CHUNK) for start in range(0, n, CHUNK)]


def check(losses):
    if not (losses.min() >= 0 and losses.max() <= 1):
        raise ValueError("losses must be in [0, 1]")


class NumpyHedge:
    """Between branching steps, restarting and splitting are both just this."""

    def __init__(self, n):
        self.totals, self.least = np.zeros(n), 0.0
        self.scratch, self.chunks = np.empty(min(n, CHUNK)), chunks(n)

    def masses(self, totals):
        masses = np.subtract(self.least, totals, out=self.scratch[: len(totals)])
        masses *= ETA
        return np.exp(masses, out=masses)

    def sums(self, totals, losses):
        masses = self.masses(totals)
        return masses.sum(), masses @ losses

    def update(self, losses):
        check(losses)
        mass, weighted, least = 0.0, 0.0, np.inf
        for chunk in self.chunks:
            totals = self.totals[chunk]
            chunk_mass, chunk_weighted = self.sums(totals, losses[chunk])
            mass, weighted = mass + chunk_mass, weighted + chunk_weighted
            totals += losses[chunk]
            least = min(least, totals.min())
        self.least = least
        return weighted / mass


class NumpyLeader(NumpyHedge):
    def sums(self, totals, losses):
        of_leaders = losses[totals == self.least]
        return len(of_leaders), of_leaders.sum()


class NumpyAdaNormal:
    """Without logarithms, which spares it a pass but can overflow."""

    def __init__(self, n, copies=1):
        self.regrets, self.magnitudes = np.zeros((2, copies, n))
        self.priors = 1 / np.arange(1, copies + 1) ** 2
        self.scratch, self.chunks = np.empty((4, min(n, CHUNK))), chunks(n)

    def update(self, losses):
        check(losses)
        mass, weighted = 0.0, 0.0
        for chunk in self.chunks:
            high, low, scale, _ = self.scratch[:, : len(losses[chunk])]
            for copy, prior in enumerate(self.priors):
                np.add(self.magnitudes[copy, chunk], 1, out=scale)
                np.divide(1 / 3, scale, out=scale)
                for potential, step in ((high, 1), (low, -1)):
                    np.add(self.regrets[copy, chunk], step, out=potential)
                    np.maximum(potential, 0, out=potential)
                    potential *= potential
                    potential *= scale
                    np.exp(potential, out=potential)
                high -= low
                mass, weighted = (
                    mass + prior * high.sum(),
                    weighted + prior * (high @ losses[chunk]),
                )
        paid = weighted / mass
        for chunk in self.chunks:
            instant = np.subtract(paid, losses[chunk], out=self.scratch[3, : len(losses[chunk])])
            self.regrets[:, chunk] += instant
            self.magnitudes[:, chunk] += np.abs(instant, out=instant)
        return paid


RIVALS = {
    "FollowTheLeader": (hr.FollowTheLeader, NumpyLeader),
    "RestartHedge": (lambda n: hr.RestartHedge(n, ETA), NumpyHedge),
    "SplitHedge": (lambda n: hr.SplitHedge(n, ETA), NumpyHedge),
    "AdaNormalHedge": (hr.AdaNormalHedge, NumpyAdaNormal),
}


@pytest.mark.parametrize("n", [10, 1000, 10**6, 10**7])
@pytest.mark.parametrize("name", RIVALS)
def test_round(race, name, n):
    pool = np.random.default_rng(0).random((max(2, min(1000, 16 * 10**6 // n)), n))
    ours, theirs = (feeding(make(n).update, pool) for make in RIVALS[name])
    for _ in range(2):
        assert ours() == pytest.approx(theirs())
    target = {"NumPy": 4 if n == 10**6 else 2}
    race(
        "A round of a rival", f"{name}, N = {n:,}", ours, {"NumPy": theirs}, at_least=target, laps=5
    )


def test_tracking(race):
    """The first rounds from scratch, since a round's cost depends on its number."""
    n, rounds = 10**6, 16
    pool = np.random.default_rng(0).random((rounds, n))

    def ours():
        learner = hr.AdaNormalHedge(n, tracking=True)
        return [learner.update(row) for row in pool]

    def theirs():
        learner = NumpyAdaNormal(n, rounds)
        regrets, magnitudes, priors = learner.regrets, learner.magnitudes, learner.priors
        paid = []
        for t, row in enumerate(pool, start=1):
            learner.regrets, learner.magnitudes = regrets[:t], magnitudes[:t]
            learner.priors = priors[:t]
            paid.append(learner.update(row))
        return paid

    assert ours() == pytest.approx(theirs())
    case = f"AdaNormalHedge tracking, N = {n:,}, first {rounds} rounds"
    race("A round of a rival", case, ours, {"NumPy": theirs}, at_least={"NumPy": 4}, laps=2)
