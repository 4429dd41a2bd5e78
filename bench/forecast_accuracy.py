"""Prints the accuracy of rule="auto" against MLPoly, which is opera's default.

python bench/forecast_accuracy.py [FOLDER]    FOLDER may hold the load and M3 tables
"""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_tables import (
    competition_tables,
    further_series_tables,
    package_tables,
    regression_tables,
    statsmodels_data,
)

import hedgerow as hr

COMPETITIONS = ("Tourism", "M1", "M3")


def heading(title):
    print(f"\n| {title} | Tables | Rows | Geometric mean | Median | Worst | Over 1.02 |")
    print("|---" * 7 + "|")


def ratio(forecasts, y, options):
    ours, plain = (hr.aggregate(forecasts, y, rule, **options) for rule in ("auto", "mlpoly"))
    if plain.mean_loss == ours.mean_loss:
        return 1
    return ours.mean_loss / plain.mean_loss if "loss" in options else ours.rmse / plain.rmse


def report(label, tables, **options):
    tables = list(tables)
    ratios = np.array([ratio(*table, options) for table in tables])
    rows = sorted(len(y) for _, y in tables)
    span = f"{rows[0]:,}" + f" to {rows[-1]:,}" * (rows[-1] > rows[0])
    print(
        f"| {label} | {len(tables):,} | {span} | {np.exp(np.log(ratios).mean()):.3f} "
        f"| {np.median(ratios):.3f} | {ratios.max():.3f} | {np.sum(ratios > 1.02)} |"
    )
    return tables


def split(data):
    experts = data.drop(columns=["date", "task", "h", "y"], errors="ignore")
    return experts.to_numpy(), data["y"].to_numpy()


def report_tuning_tables(folder):
    heading("Used in tuning")
    if folder:
        for name in ("fr_weekly_load", "fr_daily_load", "m3_first_step"):
            report(name, [split(pd.read_csv(folder / f"{name}.csv"))])
        monthly = pd.read_csv(folder / "m3_monthly.csv").groupby("task")
        report("M3 monthly entries", (split(part) for _, part in monthly))
    report("statsmodels and River", package_tables())
    report("Competitions", (table for name in COMPETITIONS for table in competition_tables(name)))


def report_held_out_tables():
    heading("Held out")
    others = (table for name in COMPETITIONS for table in competition_tables(name, slice(150, 450)))
    tables = report("Competitions", others)
    tables += report("Further series", further_series_tables())
    tables += report("Regressions", regression_tables())

    heading("Held out, varied")
    rng = np.random.default_rng(0)

    def near_copies(x):
        return np.c_[x, rng.choice(x.T)[:, None] * rng.normal(1, 1e-4, (len(x), 20))]

    report("First 10 rows", ((x[:10], y[:10]) for x, y in tables))
    for label, change in {
        "Two of the experts": lambda x: rng.permutation(x, axis=1)[:, :2],
        "200 mixes of the experts": lambda x: x @ rng.dirichlet([0.2] * x.shape[1], 200).T,
        "20 near copies of one": near_copies,
        "A fifth of forecasts missing": lambda x: np.where(rng.random(x.shape) < 0.2, np.nan, x),
    }.items():
        report(label, ((change(x), y) for x, y in tables))
    report("`delay=3`", tables, delay=3)
    report("`block=7`", tables, block=7)
    report("Absolute loss", tables, loss="absolute")
    report("Percentage loss", ((x, y) for x, y in tables if y.all()), loss="percentage")
    report("Pinball loss at 0.9", tables, loss="pinball", quantile=0.9)


def report_diverging_pool():
    example = runpy.run_path(Path(__file__).parents[1] / "examples" / "co2_forecasters.py")
    co2 = statsmodels_data("co2").co2
    warm_up, y = co2[:104].interpolate().to_numpy(), co2[104:].to_numpy()
    pool, forecasts = example["HoltWintersPool"](10_240, warm_up, 52), np.empty((len(y), 10_240))
    for t, outcome in enumerate(y):
        forecasts[t] = pool.forecasts
        pool.observe(outcome)
    print()
    for rule in ("auto", "mlpoly"):
        print(f"CO2 pool, {rule}: RMSE {hr.aggregate(forecasts, y, rule).rmse:.3g}")


def report_sharing(folder):
    monthly = pd.read_csv(folder / "m3_monthly.csv")
    print("\n| M3 monthly entries, RMSE | Each on its own | Sharing |\n|---|---|---|")
    for label, data, block in (
        ("One after another", monthly, 1),
        ("One after another, `block=18`", monthly, 18),
        ("Side by side, step by step", monthly.assign(date=monthly["h"]), 1),
    ):
        errors = [
            hr.aggregate(data.drop(columns="h"), "y", by="task", share=share, block=block).rmse
            for share in (False, "date" in data or "in_turn")
        ]
        print(f"| {label} | {errors[0]:,.0f} | {errors[1]:,.0f} |")


if __name__ == "__main__":
    data_folder = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    report_tuning_tables(data_folder)
    report_held_out_tables()
    report_diverging_pool()
    if data_folder:
        report_sharing(data_folder)
