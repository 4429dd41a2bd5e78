import numpy as np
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
        hr.aggregate(*short_series(alike), rule, by=KEYS, share=s) for s in (False, True)
    )
    assert shared.rmse < most * alone.rmse


@pytest.mark.parametrize(
    ("timing", "first_moved"), [({}, 83), ({"delay": 2}, 85), ({"delay": 50}, 88)]
)
def test_sharing_uses_no_outcome_before_it_is_known(timing, first_moved):
    forecasts, y = table(480)
    before = hr.aggregate(forecasts, y, by=KEYS, share=True, **timing).predictions
    y[82] += 3
    after = hr.aggregate(forecasts, y, by=KEYS, share=True, **timing).predictions
    assert_array_equal(before[:first_moved], after[:first_moved])
    assert before[first_moved] != after[first_moved]


def test_shared_predictions_are_still_weights_and_an_offset():
    forecasts, y = table(480, gaps=0.2)
    y[8:16] = np.nan
    result = hr.aggregate(forecasts, y, by=KEYS, share=True)
    explained = np.nansum(result.weights * forecasts, axis=1) + result.offsets
    assert_allclose(result.predictions, explained)
    assert_allclose(result.losses, (result.predictions - y) ** 2)


def test_interleaved_series_are_refused_since_they_would_see_the_future():
    with pytest.raises(ValueError, match="sort the table by series"):
        hr.aggregate(*table(4), by=[0, 1, 0, 1], share=True)
