"""Prints the accuracy of rule="auto" against MLPoly, which is opera's default.

python bench/forecast_accuracy.py [FOLDER]    FOLDER may hold the load and M3 tables
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_tables import competition_tables, package_tables

import hedgerow as hr


def report(label, tables):
    tables = list(tables)
    ratios = np.array([hr.aggregate(*t).rmse / hr.aggregate(*t, "mlpoly").rmse for t in tables])
    rows = sorted(len(y) for _, y in tables)
    span = f"{rows[0]:,}" + f" to {rows[-1]:,}" * (rows[-1] > rows[0])
    print(
        f"| {label} | {len(tables):,} | {span} | {np.exp(np.log(ratios).mean()):.3f} "
        f"| {np.median(ratios):.3f} | {ratios.max():.3f} | {np.sum(ratios > 1.02)} |"
    )


def split(data):
    experts = data.drop(columns=["date", "task", "h", "y"], errors="ignore")
    return experts.to_numpy(), data["y"].to_numpy()


def main():
    print("| tables | count | rows | geometric mean | median | worst | over 1.02 |")
    print("|---" * 7 + "|")
    report("statsmodels and River", package_tables())
    report("Tourism competition", competition_tables("Tourism"))
    report("M1 competition", competition_tables("M1"))
    report("M3 competition", competition_tables("M3"))
    if len(sys.argv) < 2:
        return
    folder = Path(sys.argv[1])
    for name in ("fr_weekly_load", "fr_daily_load", "m3_first_step"):
        report(name, [split(pd.read_csv(folder / f"{name}.csv"))])
    monthly = pd.read_csv(folder / "m3_monthly.csv")
    report("M3 monthly, series by series", (split(part) for _, part in monthly.groupby("task")))

    print("\n| M3 monthly, RMSE | each on its own | share=True |\n|---|---|---|")
    for label, block in (("outcomes row by row", 1), ("outcomes after each series", 18)):
        errors = [
            hr.aggregate(*split(monthly), by=monthly["task"], share=share, block=block).rmse
            for share in (False, True)
        ]
        print(f"| {label} | {errors[0]:.0f} | {errors[1]:.0f} |")


if __name__ == "__main__":
    main()
