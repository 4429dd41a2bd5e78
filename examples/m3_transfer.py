"""Learn across the M3 competition's monthly series which forecasting method to trust.

A task is a series, with 18 steps. A representation is one of 24 methods, and its predictors
multiply its forecast by one of 7 factors. The loss is the sMAPE of a pair drawn from the weights.
Each outcome is revealed before the next step, so the figures are not competition scores.

The table has columns task, h, y and one for each method, from Hyndman's R package Mcomp.

    python examples/m3_transfer.py m3_monthly.csv
"""

import sys
from functools import partial

import numpy as np
from rich.console import Console
from rich.table import Table

import hedgerow as hr
from hedgerow.tables import read_table

FACTORS = np.array([0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2])
STEPS = 18
KEYS = ("task", "h", "y")
FORGETFUL = partial(hr.MLPoly, forgetting=0.3)
WITHIN = {
    "BranchingHedge": hr.BranchingHedge,
    "AdaHedge": hr.AdaHedge,
    "FollowTheLeader": hr.FollowTheLeader,
    "forgetful MLPoly": FORGETFUL,
}
ACROSS = {"BranchingProd": hr.BranchingProd, "AdaHedge": hr.AdaHedge, "forgetful MLPoly": FORGETFUL}


def read_losses(path):
    """A (series, steps, methods, factors) array of sMAPE."""
    table = read_table(path)
    outcomes = table.numbers([table.find("y")]).reshape(-1, STEPS, 1, 1)
    methods = table.numbers([k for k, name in enumerate(table.names) if name not in KEYS])
    forecasts = methods.reshape(len(outcomes), STEPS, -1, 1) * FACTORS
    return 200 * np.abs(forecasts - outcomes) / (np.abs(forecasts) + np.abs(outcomes))


def lifelong(losses, within, across=hr.BranchingProd):
    life = hr.Lifelong(
        *losses.shape[2:],
        predictor_learner=within,
        representation_learner=across,
        loss_range=(0, 200),
    )
    return np.mean(life.replay(losses))


def afresh(losses, learner):
    """With one representation, all pairs are predictors and nothing is carried over."""
    return lifelong(losses.reshape(len(losses), STEPS, 1, -1), learner)


def restarted(losses, within, across):
    """Two levels, but both begun afresh for each series: this shows what the memory is worth."""
    return np.mean([lifelong(series[np.newaxis], within, across) for series in losses])


def main(path):
    losses = read_losses(path)
    ways = {
        "none: flat, afresh": afresh,
        **{name: partial(lifelong, across=across) for name, across in ACROSS.items()},
        "the same, restarted": partial(restarted, across=FORGETFUL),
    }
    table = Table("over methods", "over factors", "sMAPE paid")
    for across, pay in ways.items():
        for name, within in WITHIN.items():
            table.add_row(across, name, f"{pay(losses, within):.2f}")
        table.add_section()
    Console().print(table)
    print(f"Best uncorrected method: {losses[..., FACTORS == 1].mean(axis=(0, 1)).min():.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
