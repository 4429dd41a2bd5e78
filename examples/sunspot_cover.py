"""Forecast sunspots with a continuous class of models, behind a cover and without one.

The class is every autoregression y[t] = a y[t-1] + b y[t-2] + c with (a, b, c) in a box. A grid
stands in for the box, and a cover activates only the models that the data has told apart.

The yearly sunspot numbers are statsmodels' copy of the US National Geophysical Data Center's.

    python examples/sunspot_cover.py
"""

import time

import numpy as np
from rich.console import Console
from rich.table import Table
from statsmodels.datasets import sunspots

import hedgerow as hr

BOX = [(0, 2), (-1, 0), (0, 40)]
SIZE = 64_000
EPSILONS = (40, 20, 10)  # In sunspots.
SCALE = 100  # The offset is held in hundreds, so that all three parameters matter about equally.


def absolute_errors(parameters, year):
    (last, earlier, scale), outcome = year
    a, b, c = parameters.T
    # A matrix product rounds differently on different processors, which would reorder near ties.
    return np.abs(a * last + b * earlier + c * scale - outcome)


def mean_paid(pool, years, candidates=None):
    """AdaHedge over the whole pool, or over a fixed subset of it."""
    learner = hr.AdaHedge(len(pool if candidates is None else candidates))
    return np.mean([learner.update(pool.losses(year, candidates)) for year in years])


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), f"{time.perf_counter() - start:.2f}"


def main():
    series = sunspots.load_pandas().data["SUNACTIVITY"].to_numpy()
    features = np.column_stack([series[1:-1], series[:-2], np.full(len(series) - 2, SCALE)])
    years = list(zip(features, series[2:], strict=True))
    box = np.divide(BOX, [[1], [1], [SCALE]])
    lipschitz = np.linalg.norm(features, axis=1).max()
    pool = hr.BoxPool(box, absolute_errors, SIZE, lipschitz=lipschitz)

    table = Table("AdaHedge over", "experts", "box epsilon", "mean error", "seconds")
    errors = {}

    def report(name, experts, box_epsilon, error, seconds):
        errors[name] = error
        table.add_row(name, f"{experts:,}", box_epsilon, f"{error:.2f}", seconds)

    whole = timed(mean_paid, pool, years)
    report("the whole pool", len(pool), f"{pool.box_epsilon(0):.1f}", *whole)
    rng = np.random.default_rng(0)
    for epsilon in EPSILONS:
        run, seconds = timed(hr.run_covered, hr.AdaHedge, pool, epsilon, years)
        size = run.covered.n_active
        report(
            f"a cover, epsilon {epsilon}", size, f"{run.box_epsilon:.1f}", run.paid.mean(), seconds
        )
        subsets = [rng.choice(len(pool), size, replace=False) for _ in range(10)]
        error = np.mean([mean_paid(pool, years, subset) for subset in subsets])
        report(f"{size:,} at random (mean of 10)", size, "", error, "")
    Console().print(table)
    print(f"Best model in hindsight: {run.paid.mean() - run.regret / len(years):.2f}")
    print("Least error online:", min(errors, key=errors.get))


if __name__ == "__main__":
    main()
