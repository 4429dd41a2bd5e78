import numpy as np
import pytest
from statsmodels.datasets import co2

from examples.co2_forecasters import mix_online


def test_the_mix_beats_the_best_model_though_some_diverge():
    result = mix_online(co2.load_pandas().data["co2"].to_numpy(), season=52, count=2048)
    assert result["diverged"] > 20
    assert result["mix"] < result["best"] < 0.5


def test_a_short_series_is_refused():
    with pytest.raises(ValueError, match="more than two seasons"):
        mix_online(np.arange(20.0), season=12, count=10)
