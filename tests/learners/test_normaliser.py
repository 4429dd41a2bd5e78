"""The solver for lambda, against mpmath."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow._core.learners import solve_normaliser

mp = mpmath.mp.clone()
mp.dps = 80


def exact_weights(problem, shift):
    return [mp.exp(b - eta * (total + shift)) for b, eta, total in zip(*problem, strict=True)]


def exact_root(problem):
    shift = max(b / eta - total for b, eta, total in zip(*problem, strict=True))
    for _ in range(400):
        weights = exact_weights(problem, shift)
        mass = mp.fsum(weights)
        if abs(mass - 1) < 1e-40:
            return shift
        shift += mp.log(mass) * mass / mp.fdot(weights, problem[1])
    raise AssertionError("mpmath did not converge")


def assert_solved(log_priors, rates, totals, guess=0.0):
    """Every weight is within 1e-12 of the true one. Returns the passes taken."""
    base, offset, passes = solve_normaliser(log_priors, rates, totals, guess)
    problem = [[mp.mpf(float(x)) for x in column] for column in (log_priors, rates, totals)]
    found = exact_weights(problem, mp.mpf(base) + mp.mpf(offset))
    wanted = exact_weights(problem, exact_root(problem))
    assert mp.fsum(abs(a - b) for a, b in zip(found, wanted, strict=True)) <= 1e-12
    return passes


@given(
    seed=st.integers(0, 2**32),
    n_experts=st.integers(1, 19),
    decades=st.sampled_from([0, 3, 12, 30]),
    rounds=st.sampled_from([0, 1, 100, 1e9]),
    guess=st.sampled_from([0, 1e-9, -1e-9, 1, -1, 1e25, -1e25]),
)
def test_converges_from_any_guess(seed, n_experts, decades, rounds, guess):
    rng = np.random.default_rng(seed)
    scales = 10 ** rng.uniform(-decades / 2, decades / 2, n_experts)
    log_priors = np.log(scales.min() / scales / n_experts)
    totals = rounds * scales * rng.uniform(-1, 1, n_experts)
    assert assert_solved(log_priors, 0.5 / scales, totals, guess) <= 80


def test_one_expert():
    base, offset, _ = solve_normaliser([-3.0], [0.25], [5.0], 0.0)
    assert base + offset == pytest.approx(-17, rel=1e-14)


@pytest.mark.parametrize("n_experts", [2, 8, 1001])
def test_ties(n_experts):
    ones = np.ones(n_experts)
    base, offset, _ = solve_normaliser(0 * ones, 4 * ones, 7 * ones, 0.0)
    assert base + offset == pytest.approx(np.log(n_experts) / 4 - 7, rel=1e-13)


@pytest.mark.parametrize("left", [1e-3, 1e-7, 1e-11])
def test_a_tiny_expert_takes_only_what_a_large_one_leaves(left):
    """Newton's slowest case: the slope belongs to an expert with almost no weight."""
    assert assert_solved([0, np.log1p(-left)], [1e12, 1], [0, 0]) <= 40


def test_an_underflowed_expert_just_left_of_the_guess_is_noticed():
    """Its weight at the guess is exp(-1000), and the others' root lies 1e-3 beyond it."""
    assert_solved([0, -1e-3], [1e12, 1], [1e-9, 0])


def test_totals_too_large_for_one_double_to_place_lambda():
    assert_solved([-1, -2, -3], [0.5, 0.3, 0.1], [1e13, 1e13 + 1, 1e13 - 4], guess=-1e13)


@pytest.mark.parametrize("miss", [0, 1e-9, 0.05, -0.05])
def test_a_warm_start_needs_one_pass(rng, miss):
    scales = 10 ** rng.uniform(0, 12, 40)
    scales /= scales.min()
    problem = -np.log(40 * scales), 1 / scales, scales * rng.uniform(0, 1, 40) * (scales > 1)
    base, offset, cold_passes = solve_normaliser(*problem, 1e3)
    assert assert_solved(*problem, base + offset + miss) == 1 < cold_passes
