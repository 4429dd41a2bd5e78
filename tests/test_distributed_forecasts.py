import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import hedgerow as hr


@pytest.fixture
def table(rng):
    y = rng.normal(10, 1, 300)
    frame = pd.DataFrame({name: y + rng.normal(k, 1, 300) for k, name in enumerate("abc")})
    frame = frame.assign(y=y, shop=rng.choice(list("pqrstuv"), 300))
    frame.loc[5, "a"] = frame.loc[9, "y"] = np.nan
    return frame.set_axis(pd.date_range("2024-01-01", periods=300, name="day"))


@pytest.mark.parametrize("partitions", [1, 4, 12])
@pytest.mark.parametrize("options", [{}, {"rule": "mlpoly", "loss": "absolute", "delay": 2}])
def test_equals_one_process(table, partitions, options):
    expected = hr.aggregate(table, "y", by="shop", **options)
    spread = dd.from_pandas(table, partitions)
    lazy = hr.aggregate(spread, "y", by="shop", **options).persist()
    for name in ("predictions", "offsets", "losses"):
        ours = getattr(lazy, name).compute()
        pd.testing.assert_series_equal(ours, getattr(expected, name), rtol=1e-12, check_freq=False)
    pd.testing.assert_frame_equal(
        lazy.weights.compute(), expected.weights, rtol=1e-12, check_freq=False
    )
    assert (lazy.rmse, lazy.mean_loss) == pytest.approx((expected.rmse, expected.mean_loss))
    assert lazy.predictions.divisions == spread.divisions


def test_dates_as_text_are_not_experts(table, tmp_path):
    table.to_csv(tmp_path / "sales.csv")
    spread = dd.read_csv(tmp_path / "sales.csv", blocksize=8000)
    spread = spread[spread["day"] > "2024-05-01"]  # Empties the first partition.
    expected = hr.aggregate(spread.compute(), "y", by="shop").weights
    lazy = hr.aggregate(spread, "y", by="shop")
    pd.testing.assert_frame_equal(lazy.weights.compute(), expected, rtol=1e-12)


@pytest.mark.parametrize("append", [False, True])
def test_the_key_may_be_in_the_index(table, append):
    spread = dd.from_pandas(table, 3).map_partitions(pd.DataFrame.set_index, "shop", append=append)
    expected = hr.aggregate(spread.compute(), "y", by="shop").predictions
    lazy = hr.aggregate(spread.clear_divisions(), "y", by="shop")
    pd.testing.assert_series_equal(lazy.predictions.compute(), expected, rtol=1e-12)


def test_a_bad_row_is_named_by_its_place_in_the_input(table):
    table.loc[table.index[277], "y"] = np.inf
    with pytest.raises(ValueError, match="row 77 of partition 2: the outcome is inf"):
        hr.aggregate(dd.from_pandas(table, 3), "y", by="shop").persist()


def test_rows_keep_their_order_whatever_the_index(table):
    table = table.set_axis(np.arange(300)[::-1] % 7)
    lazy = hr.aggregate(dd.from_pandas(table, 5, sort=False), "y", by=["shop"], keep_weights=False)
    expected = hr.aggregate(table, "y", by="shop").predictions
    pd.testing.assert_series_equal(lazy.predictions.compute(), expected, rtol=1e-12)
    with pytest.raises(ValueError, match="not kept"):
        _ = lazy.weights


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "must name its columns"),
        ({"by": "town"}, "must name its columns"),
        ({"by": "shop", "share": True}, "neither share"),
        ({"by": "shop", "rule": "oracle"}, "oracle"),
    ],
)
def test_bad_settings_are_refused_before_computing(table, options, message):
    with pytest.raises(ValueError, match=message):
        hr.aggregate(dd.from_pandas(table, 3), "y", **options)
