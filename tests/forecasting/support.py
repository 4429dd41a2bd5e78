import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT

RULES = ["auto", "mlpoly", "mlprod", "boa", "fixedshare", "hedge", "adahedge"]
every_rule = pytest.mark.parametrize("rule", RULES)


def table(rounds=120, n_experts=4, seed=0, gaps=0.0):
    """Biased, noisy experts that share a persistent error, and outcomes near 100."""
    rng = np.random.default_rng(seed)
    y = 100 + rng.normal(size=rounds).cumsum()
    common = np.convolve(rng.normal(size=rounds + 9), 0.7 ** np.arange(10), "valid")
    own = rng.normal(size=(rounds, n_experts)) * rng.uniform(0.5, 2, n_experts)
    forecasts = (y + common)[:, None] + own + rng.normal(size=n_experts)
    missing = rng.random(forecasts.shape) < gaps
    missing[np.arange(rounds), rng.integers(n_experts, size=rounds)] = False
    forecasts[missing] = np.nan
    return forecasts, y


def frame(**options):
    forecasts, y = table(**options)
    index = pd.date_range("2024-01-01", periods=len(y), name="date")
    names = [f"m{k}" for k in range(forecasts.shape[1])]
    return pd.DataFrame(forecasts, index, names), pd.Series(y, index, name="y")


def stream(live, forecasts, y):
    predictions = []
    for row, outcome in zip(forecasts, y, strict=True):
        predictions.append(live.predict(row))
        live.update(row, outcome)
    return np.array(predictions)


def rmse(predictions, y):
    return np.sqrt(np.mean((predictions - y) ** 2))


def real_file(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not redistributed")
    return path


def real_table(name):
    data = pd.read_csv(real_file(f"{name}.csv")).drop(columns="date", errors="ignore")
    return data.drop(columns="y").to_numpy(), data["y"].to_numpy()
