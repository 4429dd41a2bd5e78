"""Sell at a posted price, learning which of 41 prices from 1 to 10,000 earns most.

Each buyer buys if their value reaches the price, and then reveals the value, so the seller knows
what every price would have earned. A price earns at most itself: that is its scale.

    python examples/posted_prices.py
"""

import numpy as np
from rich.console import Console
from rich.table import Table

import hedgerow as hr

PRICES = np.logspace(0, 4, 41)
BUYERS, SEEDS = 5000, 20


def ordinary_values(rng):
    """Pareto(1.5) from the lowest price, which is then the best one."""
    return PRICES[0] * (1 + rng.pareto(1.5, BUYERS))


def values_with_rare_high_buyers(rng):
    """One buyer in twenty would pay 5,000, and they bring nearly all the revenue."""
    return np.where(rng.random(BUYERS) < 0.05, 5000, ordinary_values(rng))


def with_prior(shares):
    return hr.Muscada(PRICES, prior=shares / shares.sum())


MARKETS = {"ordinary buyers": ordinary_values, "rare high buyers": values_with_rare_high_buyers}
SELLERS = {
    "AdaHedge": lambda: hr.AdaHedge(len(PRICES)),
    "Muscada": lambda: hr.Muscada(PRICES),
    "prior ~ 1 / price^2": lambda: with_prior(PRICES**-2),
    "prior ~ price": lambda: with_prior(PRICES),
    "prior peaked at 4,000": lambda: with_prior(np.exp(-(np.log(PRICES / 4000) ** 2))),
    # Overstating the small scales gives up their protection for a heavier start on the large.
    "scales of at least 10": lambda: hr.Muscada(np.maximum(PRICES, 10)),
    "scales of at least 100": lambda: hr.Muscada(np.maximum(PRICES, 100)),
}


def percent_of_best(seller, values):
    """The seller's expected revenue, against that of the best price in hindsight."""
    revenues = PRICES * (values[:, None] >= PRICES)
    seller.replay(-revenues)
    return 100 * -seller.total_paid / revenues.sum(axis=0).max()


def shares(seller, market):
    draws = (MARKETS[market](np.random.default_rng(seed)) for seed in range(SEEDS))
    return np.array([percent_of_best(SELLERS[seller](), values) for values in draws])


def main():
    table = Table("seller", *MARKETS)
    table.title = f"% of the best price's revenue: mean (worst of {SEEDS} seeds)"
    table.caption = "The rows below Muscada are Muscada with that change."
    for seller in SELLERS:
        results = (shares(seller, market) for market in MARKETS)
        table.add_row(seller, *(f"{result.mean():.1f} ({result.min():.1f})" for result in results))
    Console().print(table)


if __name__ == "__main__":
    main()
