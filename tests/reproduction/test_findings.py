"""Rates are fitted, and verdicts reached, from the numbers alone."""

import numpy as np
import pytest

from hedgerow.reproduction.curves import Curve, sweep
from hedgerow.reproduction.findings import Check, exponent_check

X = (10, 100, 1000)


@pytest.mark.parametrize("power", [-1, 0, 0.5, 1])
def test_the_exponent_of_a_power_law(power):
    slope, error = sweep("", X, lambda x: np.array([2, 3]) * float(x) ** power).exponent()
    assert slope == pytest.approx(power, abs=1e-12)
    assert error == pytest.approx(0, abs=1e-12)


def test_the_error_of_an_exponent_is_its_spread_over_repeats(rng):
    curves = [sweep("", X, lambda x: rng.exponential(x**0.5, 40)) for _ in range(200)]
    slopes, errors = np.array([curve.exponent() for curve in curves]).T
    assert errors.mean() == pytest.approx(slopes.std(), rel=0.15)


@pytest.mark.parametrize(
    ("relation", "measured", "verdict"),
    [
        ("<=", 0.0, "holds"),
        ("<=", 0.504, "holds"),
        ("<=", 0.51, "near"),
        ("<=", 0.59, "near"),
        ("<=", 0.65, "unclear"),
        ("<=", 0.75, "fails"),
        (">=", 1.0, "holds"),
        (">=", 0.25, "fails"),
        ("=", 0.45, "near"),
        ("=", 0.25, "fails"),
        ("=", 0.75, "fails"),
        ("<=", np.nan, "fails"),
    ],
)
def test_verdicts(relation, measured, verdict):
    assert (
        Check("", relation, 0.5, measured, error=0.05, tolerance=0.1, seeds=30).verdict == verdict
    )


def test_a_bound_gets_no_allowance():
    assert Check("", "<=", 1, 1.001).verdict == "fails"


def test_a_curve_with_no_logarithm_supports_no_claim():
    curve = Curve("", np.array([1.0, 2.0]), np.array([[1.0], [-1.0]]))
    assert exponent_check("T", "regret", curve, "<=", 0.5).verdict == "fails"
