import pytest
from numpy.testing import assert_allclose, assert_array_equal
from river import checks, linear_model
from sklearn.utils.estimator_checks import check_estimator

import hedgerow as hr
from hedgerow.forecasting import river, sklearn
from tests.forecasting.support import frame


@pytest.mark.parametrize("parameters", list(river.AggregatingRegressor._unit_test_params()))
def test_rivers_own_checks(parameters):
    checks.check_estimator(river.AggregatingRegressor(**parameters))


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
def test_scikit_learns_own_checks(rule):
    results = check_estimator(sklearn.AggregatingRegressor(rule), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_river_equals_aggregate():
    forecasts, y = frame(gaps=0.1)
    model, predictions = river.AggregatingRegressor(), []
    for row, outcome in zip(forecasts.to_dict("records"), y, strict=True):
        predictions.append(model.predict_one(row))
        model.learn_one(row, outcome)
    assert_array_equal(predictions, hr.aggregate(forecasts, y).predictions)


def test_river_takes_in_new_features():
    model = river.AggregatingRegressor()
    assert model.predict_one({}) == 0
    for t in range(50):
        model.learn_one({"old": t + 3} | ({"new": t} if t > 5 else {}), t)
    assert model.weights["new"] > 0.9
    assert model.predict_one({"unseen": 7}) == 7


def test_a_river_clone_has_learned_nothing():
    model = river.AggregatingRegressor([linear_model.LinearRegression()])
    model.learn_one({"x": 1}, 5)
    assert model.clone().predict_one({"x": 1}) == 0 != model.predict_one({"x": 1})


def test_scikit_learn_equals_aggregate():
    forecasts, y = frame(gaps=0.1)
    result = hr.aggregate(forecasts, y, "mlpoly")
    model = sklearn.AggregatingRegressor("mlpoly").fit(forecasts[:50], y[:50])
    model.partial_fit(forecasts[50:-1], y[50:-1])
    assert_array_equal(model.online_predictions_, result.predictions[50:-1])
    assert_allclose(model.predict(forecasts[-1:]), result.predictions[-1:])
