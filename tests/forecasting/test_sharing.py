import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.forecasting.support import table

KEYS = np.repeat(np.arange(60), 8)


def short_series(alike):
    """Expert 0 is the good one in every series, or each series has its own."""
    rng = np.random.default_rng(0)
    best = np.zeros(60, int) if alike else rng.integers(10, size=60)
    noise = np.where(np.arange(10) == best[KEYS, None], 0.1, 3)
    y = rng.normal(size=480)
    return y[:, None] + noise * rng.normal(size=(480, 10)), y


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
@pytest.mark.parametrize(("alike", "most"), [(True, 0.6), (False, 1.03)])
def test_sharing_helps_like_series_and_barely_harms_unlike_ones(rule, alike, most):
    alone, shared = (
        hr.aggregate(*short_series(alike), rule, by=KEYS, share=s) for s in (False, "in_turn")
    )
    assert shared.rmse < most * alone.rmse


@pytest.mark.parametrize(
    ("timing", "first_moved"), [({}, 83), ({"delay": 2}, 85), ({"delay": 50}, 88)]
)
def test_sharing_uses_no_outcome_before_it_is_known(timing, first_moved):
    forecasts, y = table(480)
    before = hr.aggregate(forecasts, y, by=KEYS, share="in_turn", **timing).predictions
    y[82] += 3
    after = hr.aggregate(forecasts, y, by=KEYS, share="in_turn", **timing).predictions
    assert_array_equal(before[:first_moved], after[:first_moved])
    assert before[first_moved] != after[first_moved]


def test_shared_predictions_are_still_weights_and_an_offset():
    forecasts, y = table(480, gaps=0.2)
    y[8:16] = np.nan
    result = hr.aggregate(forecasts, y, by=KEYS, share="in_turn")
    explained = np.nansum(result.weights * forecasts, axis=1) + result.offsets
    assert_allclose(result.predictions, explained)
    assert_allclose(result.losses, (result.predictions - y) ** 2)


def test_without_dates_the_order_of_the_series_is_never_assumed():
    with pytest.raises(ValueError, match="which rows come first"):
        hr.aggregate(*table(4), by=[0, 0, 1, 1], share=True)
    with pytest.raises(ValueError, match="rows together"):
        hr.aggregate(*table(4), by=[0, 1, 0, 1], share="in_turn")


def panel(forecasts, y, interleaved=False):
    """The 60 series over the same 8 days."""
    days = np.tile(pd.date_range("2024-01-01", periods=8), 60)
    data = pd.DataFrame(forecasts).assign(y=y, shop=KEYS, date=days)
    return data.sort_values("date", kind="stable") if interleaved else data


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(("timing", "day"), [({}, 4), ({"delay": 2}, 6), ({"block": 5}, 6)])
def test_no_series_sees_an_outcome_of_its_own_date_or_later(interleaved, timing, day):
    data = panel(*table(480), interleaved)
    before = hr.aggregate(data, "y", by="shop", share=True, **timing).predictions
    data.loc[82, "y"] += 3  # Shop 10, on the third day.
    after = hr.aggregate(data, "y", by="shop", share=True, **timing).predictions
    moved = data[before != after]
    assert moved.date.min().day == day
    assert {0, 59} <= set(moved.shop)


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
@pytest.mark.parametrize(("alike", "most"), [(True, 0.8), (False, 1.03)])
def test_sharing_side_by_side(rule, alike, most):
    data = panel(*short_series(alike))
    alone, shared = (hr.aggregate(data, "y", rule, by="shop", share=s) for s in (False, True))
    assert shared.rmse < most * alone.rmse
    assert_allclose(
        (shared.weights * data[shared.names]).sum(axis=1) + shared.offsets, shared.predictions
    )
