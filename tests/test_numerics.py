import mpmath
import numpy as np
import pytest
from scipy.special import logsumexp

import hedgerow as hr
from hedgerow._core import numerics


def test_the_build_in_use_is_the_one_named():
    lanes = {"baseline": 2, "neon": 2, "avx2": 4, "avx512": 8}
    assert numerics.vector_lanes() == lanes[hr.build_info()["simd"]]


def exp_arguments(rng):
    """Evenly over the range, evenly over the bit patterns in it, and at the edges of the steps."""
    patterns = rng.integers(np.float64(708.04).view(np.int64), size=200_000).view(np.float64)
    edges = (np.arange(-16340, 16370) + 0.5) * np.log(2) / 16
    return np.concatenate([np.linspace(-708.04, 709.43, 1_000_003), patterns, -patterns, edges])


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
def test_exp_is_within_its_stated_error_over_its_whole_range(rng):
    x = exp_arguments(rng)
    exact = np.exp(x.astype(np.longdouble))
    assert np.max(np.abs(numerics.exp(x) - exact) / np.spacing(exact.astype(float))) <= 1.5


def test_exp_agrees_with_mpmath(rng):
    x = rng.choice(exp_arguments(rng), 500)
    with mpmath.workdps(40):
        for argument, ours in zip(x, numerics.exp(x), strict=True):
            assert abs(mpmath.exp(argument) - ours) <= 1.5 * np.spacing(ours)


def test_exp_outside_its_range():
    x = [0.0, -709.1, -1e300, -np.inf, 709.44, 1e300, np.inf]
    assert numerics.exp(x).tolist() == [1, 0, 0, 0, np.inf, np.inf, np.inf]
    assert np.isnan(numerics.exp([np.nan])).all()
    sliver = numerics.exp(np.linspace(-709.1, -708.04, 1001))
    assert np.all((sliver >= 0) & (sliver < 3.3e-308))


@pytest.mark.parametrize("size", [1, 7, 4096, 50_001])
@pytest.mark.parametrize(
    ("spread", "rate"), [(1, 0), (1, 1), (1e4, 3), (1e200, 1e-199), (1, 1e300)]
)
def test_log_sum_exp(rng, size, spread, rate):
    values = rng.normal(0, spread, size)
    assert numerics.log_sum_exp(values, rate) == pytest.approx(logsumexp(-rate * values), rel=1e-13)


def test_weights_are_accurate_down_to_underflow():
    totals = np.linspace(0, 800, 100_001)
    learner = hr.Hedge(len(totals), eta=1.0, loss_range=None)
    learner.update(totals)
    exact = np.exp(-totals)
    np.testing.assert_allclose(learner.weights, exact / exact.sum(), rtol=2e-13, atol=1e-307)
