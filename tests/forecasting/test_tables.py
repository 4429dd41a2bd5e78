"""Containers in and out, many series, and bad arguments."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.forecasting.support import every_rule, frame, table


@pytest.mark.parametrize(("rounds", "n_experts"), [(1, 1), (5, 3), (67, 9), (135, 70)])
def test_every_container_gives_the_same_numbers(rounds, n_experts):
    forecasts, y = frame(rounds=rounds, n_experts=n_experts, gaps=0.1)
    values = np.ascontiguousarray(forecasts)
    expected = hr.aggregate(values, y.to_numpy())
    containers = [
        forecasts,
        forecasts.astype("Float64"),
        forecasts.astype(object),
        pl.DataFrame(values, list(forecasts), orient="row").fill_nan(None),
        forecasts.to_dict("list"),
        forecasts.to_dict("records"),
        values.tolist(),
        np.asfortranarray(values),
        np.asfortranarray(values[:, ::-1])[:, ::-1],
        np.ma.masked_array(np.nan_to_num(values), np.isnan(values)),
    ]
    for container in containers:
        result = hr.aggregate(container, y.to_numpy())
        assert_array_equal(result.predictions, expected.predictions)
        assert_array_equal(result.weights, expected.weights)


def test_pandas_keeps_its_index_and_aligns_by_label():
    forecasts, y = frame()
    awake = (forecasts % 1 > 0.2) | (forecasts.columns == "m0")
    result = hr.aggregate(forecasts, y[::-1], awake=awake.iloc[::-1, ::-1])
    assert result.predictions.index.equals(forecasts.index)
    assert result.weights.columns.equals(forecasts.columns)
    assert result.weights.equals(hr.aggregate(forecasts.where(awake).assign(y=y), "y").weights)


def test_polars_gives_polars_with_nulls():
    data = pl.DataFrame({"day": ["a", "b"], "p": [1, None], "q": [3.0, None], "y": [2, 2]})
    result = hr.aggregate(data, "y", "mlpoly", experts=["q", "p"])
    assert result.predictions.to_list() == [2, None]
    assert result.weights.to_dict(as_series=False) == {"q": [0.5, 0], "p": [0.5, 0]}


def test_arrow_gives_arrow():
    arrow = pytest.importorskip("pyarrow")
    result = hr.aggregate(arrow.table({"p": [1], "q": [3], "y": [2]}), "y", "mlpoly")
    assert result.predictions.to_pylist() == [2]
    assert result.weights.to_pydict() == {"p": [0.5], "q": [0.5]}


def test_an_empty_table():
    result = hr.aggregate(np.empty((0, 3)), [], delay=1, by=[])
    assert result.weights.shape == (0, 3)
    assert np.isnan(result.rmse)


def panel(interleaved):
    parts = []
    for seed, (shop, item) in enumerate([("b", 1), ("a", 1), ("b", 2)]):
        forecasts, y = frame(rounds=30 + seed, seed=seed)
        parts.append(forecasts.assign(y=y, shop=shop, item=item))
    whole = pd.concat(parts)
    return whole.sort_index(kind="stable") if interleaved else whole


@every_rule
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("timing", [{}, {"delay": 2, "block": 4}])
def test_each_series_is_combined_on_its_own(rule, interleaved, timing):
    data = panel(interleaved).reset_index(drop=True)
    result = hr.aggregate(data, "y", rule, by=["shop", "item"], **timing)
    for _, part in data.groupby(["shop", "item"]):
        alone = hr.aggregate(part.drop(columns=["shop", "item"]), "y", rule, **timing)
        assert result.predictions[part.index].equals(alone.predictions)
        assert result.weights.loc[part.index].equals(alone.weights)


def test_every_way_of_giving_keys():
    data = panel(interleaved=True)
    keys, experts = ["shop", "item"], ["m0", "m1", "m2", "m3"]
    expected = hr.aggregate(data, "y", by=keys).weights
    joined = data.shop + data.item.astype(str)
    for forecasts, by in [
        (pl.DataFrame(data.to_dict("list")), keys),
        (data.to_dict("list"), keys),
        (data.set_index(keys), keys),
        (data, joined),
        (data, joined.tolist()),
    ]:
        assert_array_equal(hr.aggregate(forecasts, "y", by=by, experts=experts).weights, expected)


def test_an_error_in_a_later_series_names_the_tables_row():
    data = panel(interleaved=True)
    data.iloc[4, 2] = np.inf
    with pytest.raises(ValueError, match="row 4: the forecast of 'm2' is inf"):
        hr.aggregate(data, "y", "mlpoly", by=["shop", "item"])


X, Y = frame(rounds=6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"forecasts": X.assign(year=2024)}, "column 'year' looks like a label"),
        ({"forecasts": X.assign(store_id=[7, 3] * 3)}, "column 'store_id' looks like a label"),
        ({"forecasts": X.assign(h=[1, 2, 3] * 2)}, "column 'h' looks like a label"),
        ({"forecasts": X.assign(note="1")}, "column 'note' holds"),
        ({"forecasts": pl.DataFrame({"a": ["1"] * 6})}, "column 'a' holds String"),
        ({"forecasts": pl.LazyFrame({"a": [1]})}, "lazy"),
        ({"forecasts": X.assign(y=Y)}, "outcome is among the forecasts"),
        ({"forecasts": X.assign(y=Y), "y": Y.to_numpy()}, "outcome is among the forecasts"),
        ({"forecasts": (held := X.assign(load=Y + 0)), "y": held.load.to_numpy()}, "y='load'"),
        ({"awake": [1, 0, 1, 1]}, "awake must be a table"),
        ({"forecasts": X.set_axis(list("abca"), axis=1)}, "repeated: 'a'"),
        ({"forecasts": X[::-1]}, "row 1 is dated before"),
        ({"forecasts": X.m0}, "rounds x experts"),
        ({"forecasts": X[[]]}, "no column of forecasts"),
        ({"y": Y.reset_index(drop=True)}, "different indexes"),
        ({"y": [1, 2]}, "each of the 6 rows"),
        ({"y": "load"}, "no column 'load'"),
        ({"y": Y * 0, "loss": "percentage"}, "row 0: the outcome is 0"),
        ({"rule": "best"}, "rule needs one of auto"),
        ({"rule": hr.MLPoly(3)}, "learner of 4 experts"),
        ({"forgetting": 0.1}, "forgetting needs one of the rules mlpoly"),
        ({"rule": "boa", "forgetting": 1}, "forgetting needs a value from 0"),
        ({"loss": "huber"}, "loss needs one of"),
        ({"loss": "pinball"}, "a quantile between"),
        ({"quantile": 0.9}, "pinball"),
        ({"prior": [1, 1, 1, 0]}, "above 0"),
        ({"prior": {"m0": 1}}, "a weight for each"),
        ({"awake": np.ones((6, 3))}, "shape"),
        ({"delay": -1}, "delay needs"),
        ({"delay": [0, 1, 0.5, 0, 0, 0]}, "whole numbers"),
        ({"block": 0}, "block needs"),
        ({"by": ["a", "a", None, "b", "b", "b"]}, "row 2: the key"),
        ({"by": [1, 1, np.nan, 2, 2, 2]}, "row 2: the key"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        hr.aggregate(**{"forecasts": X, "y": Y, **arguments})


def test_inputs_are_not_changed():
    forecasts, y = table(gaps=0.2)
    forecasts.flags.writeable = y.flags.writeable = False
    assert hr.aggregate(forecasts, y).summary().rounds == 120
    assert_array_equal(forecasts, table(gaps=0.2)[0])


def test_a_forecast_may_be_named_like_a_label():
    forecasts, y = frame()
    forecasts.columns = names = ["day", "week", "h", "t"]
    assert hr.aggregate(forecasts, y).names == hr.aggregate(forecasts.round(), y).names == names


def test_a_column_passed_as_key_or_delay_is_not_an_expert():
    data = X.assign(y=Y, region=[1, 2] * 3, lag=1)
    assert hr.aggregate(data, "y", by=data.region, delay=data.lag).names == list(X)


@pytest.mark.parametrize("keys", [[(1, "a"), (2, "a")], [np.int64(1), np.int64(2)], [1, "1"]])
def test_keys_of_any_kind(keys):
    assert hr.aggregate(X, Y, by=keys * 3).summary().n_series == 2


def test_other_ways_to_hold_a_table():
    expected = hr.aggregate(X, Y).predictions
    numbered = pd.DataFrame(np.c_[Y, X])
    for forecasts, y in [
        ({name: X[name][:: (-1) ** k] for k, name in enumerate(X)}, Y),
        (X.assign(y=Y).to_records(), "y"),
        (numbered, 0),
        (X.map(Decimal), Y),
        (X.convert_dtypes(dtype_backend="pyarrow"), Y),
    ]:
        assert_array_equal(hr.aggregate(forecasts, y).predictions, expected)


def test_a_result_keeps_its_outcomes():
    forecasts, y = table()
    result = hr.aggregate(forecasts, y)
    before, y[:] = result.rmse, 0
    assert result.rmse == before
