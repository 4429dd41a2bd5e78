"""Cover's universal portfolio, as a Bayes mixture of a million constantly rebalanced portfolios.

    python examples/universal_portfolio.py                # a simulated market of three stocks
    python examples/universal_portfolio.py --csv relatives.csv --stocks s06 s23

A table has a column for each stock and a row for each day, with the day's closing price divided by
the one before. A portfolio's gain on a day plays the part of its likelihood. So the posterior mean
is the portfolio to hold, and the evidence is the wealth that holding it earns.
"""

import argparse
import time

import numpy as np
from numpy.typing import NDArray

import hedgerow as hr
from hedgerow.tables import read_table

Floats = NDArray[np.float64]


def simulated_market(days: int = 2000) -> Floats:
    """Three volatile stocks, each of which ends where it began."""
    swings = np.random.default_rng(0).normal(0, [0.03, 0.05, 0.08], (days, 3))
    return np.exp(swings - swings.mean(axis=0))


def invest(relatives: Floats, count: int) -> dict[str, float]:
    """The final wealth of several strategies, each from 1."""
    if not (relatives > 0).all():
        raise ValueError("every price relative must be above 0")
    # By columns, the product with a day's relatives reads memory in long runs.
    portfolios = np.random.default_rng(0).dirichlet(np.ones(relatives.shape[1]), count).copy("F")
    bayes, wealth = hr.Bayes(count), 1.0
    for day in relatives:
        wealth *= bayes.mix(portfolios) @ day
        bayes.observe(portfolios @ day)
    best = bayes.regret.argmax()
    return {
        "universal portfolio": wealth,
        "its evidence": np.exp(bayes.log_evidence),
        "its guarantee": np.exp(
            bayes.log_evidence + bayes.regret[best] - bayes.regret_bound()[best]
        ),
        "best of the portfolios": np.exp(bayes.log_evidence + bayes.regret[best]),
        "equal shares, rebalanced": relatives.mean(axis=1).prod(),
        "best stock": relatives.prod(axis=0).max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--portfolios", type=int, default=1_000_000)
    parser.add_argument("--csv", help="a table of price relatives")
    parser.add_argument("--stocks", nargs="+", help="its columns to use (default: all of numbers)")
    options = parser.parse_args()
    try:
        relatives = simulated_market()
        if options.csv:
            table = read_table(options.csv)
            numeric = sorted({*range(len(table.names))} - {*table.label_columns()})
            relatives = table.numbers([*map(table.find, options.stocks or [])] or numeric)
        started = time.perf_counter()
        wealth = invest(relatives, options.portfolios)
    except (ValueError, OSError) as error:
        parser.exit(1, f"{error}\n")
    days, stocks = relatives.shape
    print(f"{options.portfolios:,} portfolios of {stocks} stocks; wealth after {days:,} days")
    for name, value in wealth.items():
        print(f"  {name:<26}{value:.4g}")
    print(f"That took {time.perf_counter() - started:.1f} s.")


if __name__ == "__main__":
    main()
