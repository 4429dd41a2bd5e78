"""Mix a million Holt-Winters forecasters online, with no tuning of any of them.

    python examples/co2_forecasters.py                    # weekly CO2 at Mauna Loa
    python examples/co2_forecasters.py --models 10240
    python examples/co2_forecasters.py --csv sales.csv --column units --season 12

The CO2 series is Keeling and Whorf's (Scripps Institution of Oceanography), from statsmodels.
"""

import argparse
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hedgerow as hr
from hedgerow.tables import read_table

Floats = NDArray[np.float64]


class HoltWintersPool:
    """Additive Holt-Winters models with a damped trend, one for each point of a parameter box.

    The box includes unstable models, whose forecasts grow without limit.
    """

    def __init__(self, count: int, warm_up: Floats, season: int, only: Any = slice(None)) -> None:
        unit = np.random.default_rng(0).random((4, count))[:, only]
        count = unit.shape[1]
        self.alpha = unit[0]
        self.beta = 10 ** (-3 * unit[1])
        self.gamma = unit[2]
        self.damping = 0.8 + 0.2 * unit[3]
        first, second = warm_up[:season], warm_up[season:]
        slope = (second.mean() - first.mean()) / season
        line = second.mean() + slope * (np.arange(season) - (season - 1) / 2)
        self.level, self.trend = np.full(count, line[-1]), np.full(count, slope)
        self.seasonal = np.repeat((second - line)[:, None], count, axis=1)
        self.forecasts = self.level + self.seasonal[0]
        self.steps = 0

    def observe(self, outcome: float) -> None:
        """Learn from an outcome, NaN if it is missing, and forecast the next."""
        now, upcoming = (self.seasonal[(self.steps + k) % len(self.seasonal)] for k in (0, 1))
        self.steps += 1
        with np.errstate(over="ignore", invalid="ignore"):
            for first in range(0, len(self.level), 16384):  # Pieces that stay in cache.
                part = slice(first, first + 16384)
                level, trend, forecasts = self.level[part], self.trend[part], self.forecasts[part]
                if not np.isnan(outcome):
                    errors = outcome - forecasts
                    now[part] += self.gamma[part] * errors
                    errors *= self.alpha[part]
                    level += errors
                    trend += self.beta[part] * errors
                trend *= self.damping[part]
                level += trend
                np.add(level, upcoming[part], out=forecasts)


def mix_online(series: Floats, season: int, count: int) -> dict[str, float]:
    known = np.flatnonzero(np.isfinite(series[: 2 * season]))
    if len(known) < 2 or not np.isfinite(series[2 * season :]).any():
        raise ValueError(f"the series needs more than two seasons ({2 * season} values)")
    warm_up = np.interp(np.arange(2 * season), known, series[known])
    pool = HoltWintersPool(count, warm_up, season)

    # Only the warm-up sets the cap, so nothing is learned from the future.
    cap = 4 * np.sqrt(np.mean(np.diff(warm_up) ** 2)) or 1.0
    learner = hr.BranchingHedge(count, loss_range=(0, cap**2), clip=True)
    low, high = warm_up.min(), warm_up.max()
    outcomes = np.where(np.isfinite(series), series, np.nan)[2 * season :]
    errors, seconds = [], 0.0
    for outcome in outcomes:
        if not np.isnan(outcome):
            # A diverged model's tiny weight times its huge forecast would still wreck the mix,
            # so forecasts are held within reach of the values seen so far.
            reach = max(cap, (high - low) / 4)
            started = time.perf_counter()
            errors.append(learner.mix(pool.forecasts, within=(low - reach, high + reach)) - outcome)
            learner.learn(pool.forecasts, outcome)
            seconds += time.perf_counter() - started
            low, high = min(low, outcome), max(high, outcome)
        pool.observe(outcome)

    # Capping only lowers a total, so few models can be the best without it. Those are run again.
    capped = learner.total_paid - learner.regret
    bar = least_total(HoltWintersPool(count, warm_up, season, [capped.argmin()]), outcomes)
    finalists = capped <= max(bar, capped.min())
    best = least_total(HoltWintersPool(count, warm_up, season, finalists), outcomes)
    return {
        "forecasts": len(errors),
        "diverged": int(
            np.sum(~(np.abs(pool.forecasts - (low + high) / 2) < (high - low) / 2 + 100 * cap))
        ),
        "mix": float(np.sqrt(np.mean(np.square(errors)))),
        "best": float(np.sqrt(best / len(errors))),
        "seconds": seconds,
    }


def least_total(pool: HoltWintersPool, outcomes: Floats) -> float:
    """The least sum of squared errors of any model in the pool."""
    totals = np.zeros(len(pool.forecasts))
    for outcome in outcomes:
        with np.errstate(over="ignore", invalid="ignore"):
            totals += 0 if np.isnan(outcome) else (pool.forecasts - outcome) ** 2
        pool.observe(outcome)
    return float(np.nan_to_num(totals, nan=np.inf).min())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--models", type=int, default=1_000_000)
    parser.add_argument("--csv", help="a table to read instead of the CO2 series")
    parser.add_argument("--column", help="its column to forecast (default: the last)")
    parser.add_argument("--season", type=int, default=52, help="the length of a season")
    options = parser.parse_args()
    try:
        if options.models < 1 or options.season < 1:
            raise ValueError("--models and --season must be at least 1")
        if options.csv:
            table = read_table(options.csv)
            column = table.find(options.column) if options.column else len(table.names) - 1
            series = table.numbers([column], allow_missing=True)[:, 0]
        else:
            from statsmodels.datasets import co2

            series = co2.load_pandas().data["co2"].to_numpy()
        result = mix_online(series, options.season, options.models)
    except (ValueError, OSError) as error:
        parser.exit(1, f"{error}\n")
    print(f"{options.models:,} models, of which {result['diverged']:,} diverge")
    print(f"RMSE over {result['forecasts']:,} one-step forecasts")
    print(f"  BranchingHedge, online:  {result['mix']:.4g}")
    print(f"  best model in hindsight: {result['best']:.4g}")
    print(f"The learner took {result['seconds']:.2f} s; the rest went to the models.")


if __name__ == "__main__":
    main()
