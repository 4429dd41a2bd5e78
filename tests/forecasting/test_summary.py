"""The oracles, and the figure."""

import io
import itertools

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import hedgerow as hr
from tests.forecasting.support import frame, real_table, table
from tests.reference.forecasting import LOSSES

matplotlib.use("agg")


@pytest.mark.parametrize("name", [*LOSSES, "custom"])
def test_oracles_equal_a_search_of_everything(name):
    forecasts, y = table(7, 3, seed=3)
    value = LOSSES[name][0] if name in LOSSES else lambda e, y: abs(e) ** 3
    loss = name if name in LOSSES else lambda f, outcome: value(f - outcome, outcome)
    quantile = 0.9 if name == "pinball" else None
    summary = hr.aggregate(forecasts, y, loss=loss, quantile=quantile).summary(switches=2)

    losses = value(forecasts - y[:, None], y[:, None])
    paths = np.array(list(itertools.product(range(3), repeat=7)))
    paths = paths[(np.diff(paths) != 0).sum(axis=1) <= 2]
    grid = np.array([(a, b, 200 - a - b) for a in range(201) for b in range(201 - a)]) / 200
    on_grid = value(grid @ forecasts.T - y, y).mean(axis=1).min()
    found = {key: summary[key].mean_loss for key in summary}
    assert found["uniform"] == pytest.approx(value(forecasts.mean(axis=1) - y, y).mean())
    assert found["best_expert"] == pytest.approx(losses.mean(axis=0).min())
    assert found["best_switching"] == pytest.approx(losses[range(7), paths].mean(axis=1).min())
    assert 0.99 * on_grid < found["best_convex"] <= on_grid * (1 + 1e-7)
    assert summary.best_expert == losses.sum(axis=0).argmin()
    assert summary["uniform"].regret == pytest.approx(7 * (found["aggregate"] - found["uniform"]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fr_weekly_load", [1560.17, 1479.80, 1442.43]),
        ("fr_daily_load", [1773.58, 1476.45, 1259.61]),
        ("m3_first_step", [789.74, 750.54]),
    ],
)
def test_oracles_on_real_tables(name, expected):
    summary = hr.aggregate(*real_table(name)).summary()
    found = [summary[key].rmse for key in ("uniform", "best_expert", "best_convex")]
    assert found[: len(expected)] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_a_diverged_expert_does_not_upset_the_convex_oracle(loss):
    forecasts, y = table()
    alone = hr.aggregate(forecasts, y, loss=loss).summary()["best_convex"].mean_loss
    polluted = np.c_[forecasts, (-3.0) ** np.arange(120)]
    found = hr.aggregate(polluted, y, loss=loss).summary()["best_convex"].mean_loss
    assert 0.97 * alone < found <= alone * (1 + 1e-7)


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_the_convex_oracle_of_a_large_pool_equals_one_solve(loss, monkeypatch):
    result = hr.aggregate(*table(80, 200), loss=loss)
    in_batches = result.summary()["best_convex"].mean_loss
    monkeypatch.setattr("hedgerow.forecasting.convex._BATCH", 200)
    assert in_batches == pytest.approx(result.summary()["best_convex"].mean_loss, rel=1e-7)


def test_an_expert_cannot_be_best_by_skipping_the_hard_rows():
    summary = hr.aggregate({"shy": [0, None, 0], "bold": [1, 5, 1]}, [0, 0, 0]).summary()
    assert summary.best_expert == "bold"
    assert "best expert (bold)" in str(summary)


def test_a_few_gaps_do_not_keep_an_expert_from_the_oracles():
    forecasts = np.tile([1.0, 4, 0], (20, 1))
    forecasts[0, 0] = forecasts[:10, 2] = np.nan
    summary = hr.aggregate(forecasts, np.zeros(20)).summary(switches=1)
    assert summary.best_expert == 0
    assert summary["best_expert"].mean_loss == (16 + 19) / 20
    assert summary["best_switching"].mean_loss == (16 + 9) / 20
    assert summary["best_convex"].mean_loss < summary["uniform"].mean_loss


def test_each_series_has_its_own_oracles():
    result = hr.aggregate([[1, 5], [5, 2], [1, 5], [5, 2]], np.zeros(4), by=[0, 1, 0, 1])
    assert result.summary()["best_expert"].mean_loss == 2.5


def test_nothing_to_score():
    with pytest.raises(ValueError, match="nothing can be scored"):
        hr.aggregate([[1, 2]], [np.nan]).summary()


@pytest.mark.parametrize("keep_weights", [True, False])
def test_the_figure_shows_true_totals_and_names_as_text(keep_weights):
    forecasts, y = frame(gaps=0.1)
    forecasts.columns = names = ["_hidden", r"$\frac$", "c", "wild"]
    forecasts["wild"] *= 1e6
    result = hr.aggregate(forecasts, y, keep_weights=keep_weights)
    figure = result.plot()
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    pyplot.close(figure)
    assert len(figure.axes) == 2 + keep_weights
    assert {text.get_text() for text in figure.legends[0].get_texts()} >= set(names)
    losses = figure.axes[-2]
    assert losses.lines[0].get_ydata()[-1] == pytest.approx(result.losses.sum())
    assert losses.get_ylim()[1] < 30 * result.losses.sum()
