"""What `run` adds to a bare loop that draws the same losses and updates."""

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.environments import Adversarial, MultiScale, Stochastic

N, ROUNDS = 10**5, 2000
SCALES = np.logspace(-3, 0, N)
SETTINGS = {
    "Adversarial": (lambda: hr.BranchingHedge(N), Adversarial(N, ROUNDS), True),
    "Stochastic, pseudo_regret=False": (lambda: hr.BranchingHedge(N), Stochastic(N, ROUNDS), False),
    "Stochastic": (lambda: hr.BranchingHedge(N), Stochastic(N, ROUNDS), True),
    "MultiScale, Muscada": (lambda: hr.Muscada(SCALES), MultiScale(SCALES, ROUNDS, gap=0.1), True),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_overhead(race, name):
    make, world, pseudo_regret = SETTINGS[name]

    def bare_loop():
        learner = make()
        for round_ in world:
            learner.update(round_.losses, round_.parents)

    race(
        f"{ROUNDS:,} rounds of {N:,} experts",
        name,
        lambda: hr.run(make(), world, pseudo_regret=pseudo_regret),
        {"bare loop": bare_loop},
        at_most={"bare loop": 1.1},
        laps=4,
    )
