"""`aggregate` and `Aggregator` beside MLPoly in NumPy and numba, and River's EWARegressor."""

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import base, ensemble

import hedgerow as hr
from hedgerow.forecasting.river import AggregatingRegressor

# (rounds, experts) -> nanoseconds for an expert in a round. opera's are its recorded times.
MLPOLY_BUDGET = {(10_000, 10): 7, (2_000, 1_000): 3}
AUTO_BUDGET = {(10_000, 10): 70, (2_000, 1_000): 90}
SIZES = [(100, 3), (10_000, 10), (3_000, 100), (2_000, 1_000), (100_000, 10), (2_000, 10_000)]


def make_table(rounds, experts):
    rng = np.random.default_rng(0)
    y = rng.normal(size=rounds).cumsum()
    errors = rng.normal(size=(rounds, experts)) * rng.uniform(1, 3, experts)
    forecasts = errors + (y + rng.normal(size=rounds))[:, None]
    return pd.DataFrame(forecasts, columns=[f"m{k}" for k in range(experts)]), pd.Series(y)


def plain_mlpoly(forecasts, y):
    """Square loss, no gaps and no checks: the least that a user would write."""
    weights, predictions = np.empty(forecasts.shape), np.empty(len(y))
    sums, squares, largest = np.zeros(forecasts.shape[1]), np.zeros(forecasts.shape[1]), 1e-300
    for t in range(len(y)):
        masses = np.maximum(sums, 0) / (squares + largest)
        total = masses.sum()
        weights[t] = masses / total if total > 0 else np.full(len(masses), 1 / len(masses))
        predictions[t] = weights[t] @ forecasts[t]
        regrets = 2 * (predictions[t] - y[t]) * (predictions[t] - forecasts[t])
        sums += regrets
        regrets *= regrets
        squares += regrets
        largest = max(largest, regrets.max())
    return predictions, weights


compiled_mlpoly = numba.njit(plain_mlpoly, error_model="numpy")


def on_frames(function, forecasts, y):
    predictions, weights = function(np.ascontiguousarray(forecasts), y.to_numpy())
    index = forecasts.index
    return pd.Series(predictions, index), pd.DataFrame(
        weights, index, forecasts.columns, copy=False
    )


class Column(base.Regressor):
    def __init__(self, name):
        self.name = name

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.name]


def river_ewa(names):
    return ensemble.EWARegressor([Column(name) for name in names], learning_rate=1e-3)


def run_river(model, rows, y):
    for row, outcome in zip(rows, y, strict=True):
        model.predict_one(row)
        model.learn_one(row, outcome)


def ours(forecasts, y, rule, **options):
    result = hr.aggregate(forecasts, y, rule, **options)
    return result.predictions, result.weights


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize(
    ("rule", "kind"), [("mlpoly", "pandas"), ("mlpoly", "Polars"), ("auto", "pandas")]
)
def test_aggregate(race, rule, kind, size):
    forecasts, y = make_table(*size)
    given = (forecasts, y)
    if kind == "Polars":
        given = (
            pl.DataFrame(forecasts.to_numpy(), list(forecasts), orient="row"),
            pl.Series(y.to_numpy()),
        )
    peers = {"numba MLPoly": lambda: on_frames(compiled_mlpoly, forecasts, y)}
    if kind == "pandas" and size[0] <= 10_000:
        peers["NumPy MLPoly"] = lambda: on_frames(plain_mlpoly, forecasts, y)
    if (rule, kind) == ("mlpoly", "pandas") and forecasts.size <= 300_000:
        rows, outcomes = forecasts.to_dict("records"), y.tolist()
        peers["River EWA"] = lambda: run_river(river_ewa(forecasts), rows, outcomes)
    case = f"{size[0]:,} x {size[1]:,}"
    at_least = dict.fromkeys(peers, 2) if rule == "mlpoly" else {}
    seconds = race(
        f"{rule}, {kind} in and out",
        case,
        lambda: ours(*given, rule),
        peers,
        at_least=at_least,
        laps=3,
    )
    if budget := (MLPOLY_BUDGET if rule == "mlpoly" else AUTO_BUDGET).get(size):
        step = 1e9 * seconds["hedgerow"] / forecasts.size
        print(f"\n{rule}, {kind}, {case}: {step:.2f} ns an expert-step, target {budget}")


@pytest.mark.parametrize("experts", [10, 300])
@pytest.mark.parametrize("interface", ["arrays", "dicts", "River regressor"])
def test_streaming(race, interface, experts):
    forecasts, y = make_table(200, experts)
    dicts, outcomes = forecasts.to_dict("records"), y.tolist()
    rows = list(np.ascontiguousarray(forecasts)) if interface == "arrays" else dicts
    live, adapter, peer = hr.Aggregator(forecasts), AggregatingRegressor(), river_ewa(forecasts)

    def stream():
        if interface == "River regressor":
            return run_river(adapter, rows, outcomes)
        for row, outcome in zip(rows, outcomes, strict=True):
            live.predict(row)
            live.update(row, outcome)
        return None

    peers = {"River EWA": lambda: run_river(peer, dicts, outcomes)}
    case = f"{interface}, {experts} experts"
    race("auto, 200 rows one at a time", case, stream, peers, at_least={"River EWA": 2}, laps=3)


def test_many_series(race):
    forecasts, y = make_table(20_000, 24)
    keys = np.arange(20_000) // 20

    def one_by_one(function):
        rows, outcomes = np.ascontiguousarray(forecasts), y.to_numpy()
        return [function(rows[t : t + 20], outcomes[t : t + 20]) for t in range(0, 20_000, 20)]

    peers = {
        "numba MLPoly": lambda: one_by_one(compiled_mlpoly),
        "NumPy MLPoly": lambda: one_by_one(plain_mlpoly),
    }
    race(
        "mlpoly, by=", "1,000 series of 20 x 24", lambda: ours(forecasts, y, "mlpoly", by=keys),
        peers, at_least=dict.fromkeys(peers, 2), laps=3,
    )  # fmt: skip
