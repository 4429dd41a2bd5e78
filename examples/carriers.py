"""Each week, choose between a carrier that takes 2 h +- 10 min and one that takes 2 h +- 30 min.

The example of Koolen's talk "Luckiness in Multi-Scale Online Learning". Muscada's regret against
each carrier follows that carrier's own spread. AdaHedge has one rate for both.

    python examples/carriers.py
"""

import numpy as np
from rich.console import Console
from rich.table import Table

import hedgerow as hr

USUAL, SPREADS = 120, np.array([10, 30])
WEEKS, RUNS = 520, 200
MEAN_DELAYS = {"steady is faster": (-2, 2), "equally fast": (0, 0), "erratic is faster": (2, -6)}
LEARNERS = {
    "Muscada": lambda: hr.Muscada(SPREADS, center=USUAL),
    "AdaHedge": lambda: hr.AdaHedge(2),
}


def travel_times(mean_delays, seed):
    """In minutes. Each week, each carrier is early or late by its whole spread."""
    chance_late = (1 + np.array(mean_delays) / SPREADS) / 2
    late = np.random.default_rng(seed).random((WEEKS, 2)) < chance_late
    return USUAL + np.where(late, SPREADS, -SPREADS)


def regret(learner, times):
    learner.replay(times)
    return learner.regret


def main():
    table = Table("", "learner", "against steady", "against erratic")
    table.title = f"Minutes lost in {WEEKS} weeks: mean (worst of {RUNS} runs)"
    for world, delays in MEAN_DELAYS.items():
        runs = [travel_times(delays, seed) for seed in range(RUNS)]
        for name, make in LEARNERS.items():
            regrets = np.array([regret(make(), times) for times in runs])
            table.add_row(world, name, *(f"{r.mean():.0f} ({r.max():.0f})" for r in regrets.T))
        table.add_section()
    Console().print(table)


if __name__ == "__main__":
    main()
