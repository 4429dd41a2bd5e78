"""Dates: every way of holding them, and rows that do not follow them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from hedgerow.forecasting.times import read_times
from tests.forecasting.support import frame

X, Y = frame(rounds=40)
DATA = X.assign(y=Y)

DATED = {
    "index": lambda d: d,
    "periods": lambda d: d.to_period("D"),
    "zone": lambda d: d.tz_localize("Europe/Paris"),
    "text index": lambda d: d.set_axis(d.index.strftime("%Y-%m-%d")),
    "level": lambda d: d.assign(site="a").set_index("site", append=True).swaplevel(),
    "column": lambda d: d.reset_index(names="when"),
    "objects": lambda d: d.assign(when=d.index.date).reset_index(drop=True),
    "text": lambda d: d.assign(when=d.index.strftime("%m/%d/%Y")).reset_index(drop=True),
    "numbers": lambda d: d.assign(ds=d.index.day_of_year).reset_index(drop=True),
    "Polars": lambda d: pl.from_pandas(d.reset_index()).cast({"date": pl.Date}),
    "mapping": lambda d: d.reset_index().to_dict("list"),
}


@pytest.mark.parametrize("dated", DATED.values(), ids=DATED)
def test_dates_are_no_expert_and_must_be_in_order(dated):
    expected = hr.aggregate(X.to_numpy(), Y.to_numpy()).predictions
    assert_array_equal(hr.aggregate(dated(DATA), "y").predictions, expected)
    with pytest.raises(ValueError, match="row 21 is dated before"):
        hr.aggregate(dated(DATA.iloc[np.r_[:20, 21, 20, 22:40]]), "y")


def test_each_series_must_be_in_order_and_the_error_names_the_tables_row():
    stacked = pd.concat([DATA.assign(shop="a"), DATA.assign(shop="b")])
    with pytest.raises(ValueError, match=r"row 40 is dated before.*by="):
        hr.aggregate(stacked, "y", experts=list(X))
    mixed = stacked.sort_index(kind="stable")
    with pytest.raises(ValueError, match=r"share their dates.*'shop'"):
        hr.aggregate(mixed, "y", experts=list(X))
    with pytest.raises(ValueError, match="row 3 is dated before"):
        hr.aggregate(mixed.iloc[np.r_[0, 3, 2, 1, 4:80]], "y", by="shop")


def test_a_clock_change_and_a_missing_date_are_not_disorder():
    local = pd.date_range("2024-10-27", periods=40, freq="15min", tz="Europe/Paris")
    times = local.tz_localize(None).where(np.arange(40) != 30)
    assert not times[:30].is_monotonic_increasing
    assert hr.aggregate(DATA.set_axis(times), "y").rmse == hr.aggregate(DATA, "y").rmse
    with pytest.raises(ValueError, match="dated before"):
        hr.aggregate(DATA.set_axis(local[::-1]), "y")


@pytest.mark.parametrize(
    ("text", "moments"),
    [
        ("2024-03-25T14:30:05.5Z", ["2024-03-25T14:30:05.5"]),
        ("2024/3/25 14:30-02:30", ["2024-03-25T17:00"]),
        ("3/25/2024 12:15 AM", ["2024-03-25T00:15"]),
        ("25.03.24", ["2024-03-25"]),
        ("01/02/2024", ["2024-02-01", "2024-01-02"]),
        ("25-Mar-2024", ["2024-03-25"]),
        ("March 25, 2024", ["2024-03-25"]),
        ("2024-03", ["2024-03-01"]),
        ("2024.03", []),
        ("North 2024", []),
    ],
)
def test_dates_as_text(text, moments):
    expected = [[np.nan, pd.Timestamp(moment).timestamp()] for moment in moments]
    assert_array_equal(read_times(["", text]), expected)
