"""Cases in which aggregation tends to go wrong without a word."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.forecasting.support import RULES, every_rule, frame, rmse, stream, table


@every_rule
def test_one_expert(rule):
    forecasts, y = table(n_experts=1)
    result = hr.aggregate(forecasts, y, rule)
    assert_array_equal(result.predictions, forecasts[:, 0])
    assert_allclose(result.weights, 1)


@every_rule
def test_two_experts_that_both_say_ten(rule):
    assert_array_equal(hr.aggregate(np.full((50, 2), 10), np.full(50, 12), rule).predictions, 10)


@every_rule
def test_a_row_with_no_forecast(rule):
    forecasts, y = table()
    forecasts[40] = np.nan
    result = hr.aggregate(forecasts, y, rule)
    assert np.flatnonzero(np.isnan(result.predictions)).tolist() == [40]
    without = hr.aggregate(np.delete(forecasts, 40, axis=0), np.delete(y, 40), rule)
    assert_array_equal(np.delete(result.weights, 40, axis=0), without.weights)
    assert not result.weights[40].any()


@every_rule
def test_a_missing_outcome(rule):
    forecasts, y = table()
    y[40] = np.nan
    result = hr.aggregate(forecasts, y, rule)
    assert np.isfinite(result.predictions).all()
    assert_array_equal(result.weights[40], result.weights[41])
    assert result.aggregator.rounds == result.summary().rounds == 119


@every_rule
@pytest.mark.parametrize("unit", [1e-9, 1e9, 1e-80, 1e80])
@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_the_unit_does_not_matter(rule, unit, loss):
    forecasts, y = table(gaps=0.1)
    scaled = hr.aggregate(forecasts * unit, y * unit, rule, loss).predictions
    assert_allclose(scaled / unit, hr.aggregate(forecasts, y, rule, loss).predictions, rtol=1e-9)


@every_rule
def test_reordered_columns(rule):
    forecasts, y = frame(n_experts=11, gaps=0.1)
    backwards = forecasts[forecasts.columns[::-1]]
    whole = hr.aggregate(forecasts, y, rule)
    assert_allclose(hr.aggregate(backwards, y, rule).predictions, whole.predictions, rtol=1e-10)

    live = hr.aggregate(forecasts[:60], y[:60], rule).aggregator
    assert live.predict(backwards.iloc[60]) == whole.predictions.iloc[60]
    assert live.predict(next(backwards[60:].itertuples())) == whole.predictions.iloc[60]
    rest = live.replay(backwards[60:], y[60:])
    assert_array_equal(rest.weights[forecasts.columns], whole.weights[60:])


@pytest.mark.parametrize("rule", RULES[:5])
def test_an_expert_that_sleeps_twenty_rows_and_wakes(rule):
    rng = np.random.default_rng(0)
    forecasts, y = rng.normal(size=(300, 4)) * [0.2, 1, 1, 1], np.zeros(300)
    forecasts[:20, 0] = np.nan
    weights = hr.aggregate(forecasts, y, rule).weights[:, 0]
    assert not weights[:20].any()
    assert weights[20] < 0.75, "sleeping earned it nearly all the weight"
    assert weights[-50:].mean() > 0.6


@every_rule
@pytest.mark.parametrize("where", ["outcome", "expert", "everything"])
@pytest.mark.parametrize("row", [0, 1, 50])
def test_one_row_of_1e10(rule, where, row):
    forecasts, y = table(200)
    clean = rmse(hr.aggregate(forecasts, y, rule).predictions[60:], y[60:])
    if where == "everything":
        forecasts[row] *= 1e8
    if where == "expert":
        forecasts[row, 1] = 1e10
    else:
        y[row] = 1e10
    result = hr.aggregate(forecasts, y, rule)
    assert_allclose(result.weights.sum(axis=1), 1)
    worst_expert = max(rmse(column[60:], y[60:]) for column in forecasts.T)
    allowed = 1.25 * clean if rule == "auto" else 1.001 * worst_expert
    assert rmse(result.predictions[60:], y[60:]) <= allowed
    if rule == "auto" and where == "expert":
        assert abs(result.predictions[row] - y[row]) < 10


@every_rule
def test_predicting_twice(rule):
    forecasts, y = table()
    live = hr.Aggregator(4, rule)
    predictions = []
    for row, outcome in zip(forecasts, y, strict=True):
        predictions.append(live.predict(row))
        live.predict(row + 1)
        assert live.predict(row) == predictions[-1]
        live.update(row, outcome)
    assert_array_equal(predictions, stream(hr.Aggregator(4, rule), forecasts, y))


@every_rule
@pytest.mark.parametrize(
    ("timing", "first_moved"), [({}, 51), ({"delay": 4}, 55), ({"block": 12}, 60)]
)
def test_changing_an_outcome_moves_nothing_until_it_is_known(rule, timing, first_moved):
    forecasts, y = table()
    before = hr.aggregate(forecasts, y, rule, **timing)
    y[50] += 5
    after = hr.aggregate(forecasts, y, rule, **timing)
    assert np.argmax(before.predictions != after.predictions) == first_moved
    assert_array_equal(before.weights[:first_moved], after.weights[:first_moved])


@every_rule
def test_reported_losses_are_the_true_ones(rule):
    forecasts, y = table()
    result = hr.aggregate(forecasts, y, rule, gradient=True, delay=2)
    losses = (result.predictions - y) ** 2
    assert_allclose(result.losses, losses)
    reported = [
        result.mean_loss,
        result.aggregator.mean_loss,
        result.summary()["aggregate"].mean_loss,
    ]
    assert_allclose(reported, losses.mean())


@settings(max_examples=300)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 25), st.integers(2, 11)),
        elements=st.floats(-1e100, 1e100) | st.sampled_from([np.nan, 0.0, 1.0, 1e-300, 2.0]),
    ),
    st.sampled_from(RULES),
    st.sampled_from(["square", "absolute"]),
    st.booleans(),
)
def test_any_numbers_give_finite_predictions_and_weights(cells, rule, loss, gradient):
    result = hr.aggregate(cells[:, 1:], cells[:, 0], rule, loss, gradient)
    forecast = ~np.isnan(cells[:, 1:]).all(axis=1)
    assert_array_equal(np.isfinite(result.predictions), forecast)
    assert_allclose(result.weights.sum(axis=1), forecast * 1.0)
    assert result.weights.min() >= 0
