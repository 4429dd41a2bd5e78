"""The answers are equilibria, and the certificate is true."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import hedgerow as hr
from tests.games import zoo

seeds, sizes = st.integers(0, 2**32 - 1), st.integers(1, 45)


def assert_certified(matrix, s):
    assert s.converged
    assert s.gap <= s.tol
    for mix in s.row, s.column:
        assert mix.min() >= 0
        assert mix.sum() == pytest.approx(1, abs=1e-13)
    rounding = 1e-13 * abs(matrix).max()
    assert s.gap == pytest.approx(zoo.gap_of(matrix, s.row, s.column), abs=rounding)
    assert s.value == pytest.approx(s.row @ matrix @ s.column, abs=rounding)


def assert_agrees_with_highs(matrix, s):
    assert_certified(matrix, s)
    unit = abs(matrix).max() or 1  # HiGHS takes entries below 1e-9 for zeros.
    assert s.value == pytest.approx(unit * zoo.highs(matrix / unit).fun, abs=s.gap + 1e-7 * unit)


def exact_gap(matrix, s):
    exact = np.vectorize(Fraction, otypes=[object])
    row, column = exact(s.row), exact(s.column)
    return float(zoo.gap_of(exact(matrix), row / row.sum(), column / column.sum()))


@pytest.mark.parametrize("family", zoo.DENSE)
@given(seed=seeds, m=sizes, n=sizes)
def test_small_games(family, seed, m, n):
    matrix = family(np.random.default_rng(seed), m, n)
    assert_agrees_with_highs(matrix, hr.solve_game(matrix))


@settings(max_examples=200)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(-2, 2)))
def test_degenerate_games(matrix):
    s = hr.solve_game(matrix)
    assert_agrees_with_highs(matrix, s)
    assert s.gap < 1e-12


@pytest.mark.parametrize("family", zoo.DENSE)
@pytest.mark.parametrize("shape", [(403, 350), (3001, 13), (70, 1500)])
def test_large_games(rng, family, shape):
    matrix = family(rng, *shape)
    assert_certified(matrix, hr.solve_game(matrix))


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-12])
def test_tolerance_is_absolute(rng, tol):
    matrix = 5 * zoo.uniform(rng, 500, 600)
    s = hr.solve_game(matrix, tol)
    assert_certified(matrix, s)
    assert s.tol == tol


def test_blotto_is_fair():
    matrix = zoo.blotto(12, 4)
    s = hr.solve_game(matrix)
    assert_certified(matrix, s)
    assert abs(s.value) <= s.gap + 1e-15


def test_known_answers():
    s = hr.solve_game([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])
    np.testing.assert_allclose([s.row, s.column], 1 / 3, rtol=1e-14)
    s = hr.solve_game([[10, 90], [0, -10]])
    assert (s.row_support, s.column_support, s.value, s.gap) == ({1: 1}, {0: 1}, 0, 0)
    assert hr.solve_game(np.full((40, 50), 7.5)).value == 7.5
    assert hr.solve_game([[3, 9, 1]]).column_support == {1: 1}
    assert hr.solve_game([[3], [9], [1]]).row_support == {2: 1}
    assert hr.solve_game([[3, 9, 1]], maximize=True).column_support == {2: 1}
    costs = np.arange(1.0, 301)
    s = hr.solve_game(np.diag(costs), 1e-12)
    np.testing.assert_allclose(s.row, 1 / costs / (1 / costs).sum(), rtol=1e-6)


@given(seed=seeds, m=sizes, n=sizes)
def test_a_pure_saddle_point_needs_no_iteration(seed, m, n):
    rng = np.random.default_rng(seed)
    matrix, i, j = zoo.uniform(rng, m, n), rng.integers(m), rng.integers(n)
    matrix[i], matrix[:, j] = -rng.random(n), rng.random(m)
    matrix[i, j] = 0
    s = hr.solve_game(matrix)
    assert (s.row[i], s.column[j], s.gap, s.iterations) == (1, 1, 0, 0)


@pytest.mark.parametrize("size", [12, 300])
@pytest.mark.parametrize("offset", [1e6, -1e12])
def test_an_offset_costs_no_accuracy(rng, size, offset):
    shifted = zoo.uniform(rng, size, size) + offset
    s, plain = hr.solve_game(shifted), hr.solve_game(shifted - offset)
    assert s.converged
    assert s.tol == pytest.approx(plain.tol, rel=0.05)
    assert zoo.gap_of(shifted - offset, s.row, s.column) == pytest.approx(s.gap, abs=1e-13)


@pytest.mark.parametrize("size", [12, 300])
@pytest.mark.parametrize("unit", [1e-290, 1e-9, 1e9, 1e299])
def test_the_default_tolerance_follows_the_unit(rng, size, unit):
    matrix = zoo.uniform(rng, size, size)
    s, plain = hr.solve_game(matrix * unit), hr.solve_game(matrix)
    assert_certified(matrix * unit, s)
    assert s.tol / unit == pytest.approx(plain.tol, rel=0.05)


@pytest.mark.parametrize("size", [3, 20, 200])
@pytest.mark.parametrize("huge", [1e3, 1e9, 1e30, 1e299])
def test_unplayed_entries_do_not_loosen_the_default(rng, size, huge):
    core = zoo.uniform(rng, size, size)
    s = hr.solve_game(zoo.with_unplayed(rng, core, huge))
    assert s.converged
    assert s.tol < 2e-6
    assert s.value == pytest.approx(zoo.highs(core).fun, abs=2e-6)


def test_huge_entries_that_cancel_do_not_pass_for_an_equilibrium():
    matrix = [[1, -1, -1, -1], [-1, 1, -1, -1], [1, 1, 1e9, -1e9], [1, 1, -1e9, 1e9]]
    s = hr.solve_game(matrix, start=([0, 0, 1, 1], [0, 0, 1, 1]))
    assert s.gap < 2e-6


@pytest.mark.parametrize("penalty", [1e9, 1e18, 1e30])
@given(seed=seeds)
def test_forbidden_moves(penalty, seed):
    rng = np.random.default_rng(seed)
    matrix = np.where(rng.random((20, 20)) < 0.03, penalty, zoo.uniform(rng, 20, 20))
    s = hr.solve_game(matrix, 1e-6)
    assert s.converged
    assert exact_gap(matrix, s) <= 1.001e-6


@pytest.mark.parametrize("penalty", [1e12, 1e30, 1e100])
def test_a_forbidden_move_in_nearly_every_row(rng, penalty):
    """The answer is then almost pure, so its default tolerance is very small."""
    for _ in range(60):
        matrix = np.where(rng.random((25, 25)) < 0.12, penalty, zoo.uniform(rng, 25, 25))
        s = hr.solve_game(matrix)
        assert s.converged
        assert exact_gap(matrix, s) <= 2 * s.tol


@given(seed=seeds, m=st.integers(2, 20), n=st.integers(2, 20), span=st.sampled_from([12, 24]))
@example(seed=341357804, m=19, n=19, span=24)  # Rounding hides the best reply.
def test_entries_over_many_decades_in_exact_arithmetic(seed, m, n, span):
    matrix = zoo.decades(np.random.default_rng(seed), m, n, span)
    s = hr.solve_game(matrix)
    assert s.converged
    assert exact_gap(matrix, s) <= 2 * s.tol


@pytest.mark.parametrize(
    "build",
    [
        lambda rng: zoo.random_sparse(rng, 300, 15),
        lambda rng: zoo.on_graph(rng, zoo.path(1500)),
        lambda rng: -zoo.on_graph(rng, zoo.grid(25)),
        lambda rng: zoo.on_graph(rng, zoo.random_links(rng, 600)),
        lambda rng: -zoo.on_graph(rng, zoo.random_links(rng, 2000)),
        lambda rng: zoo.on_graph(rng, zoo.path(900))[:, ::2],
        lambda rng: sp.vstack([zoo.on_graph(rng, zoo.path(900)), np.full((1, 900), 0.0027)]),
        lambda rng: sp.block_diag([sp.coo_array(rng.random((3, 4))) for _ in range(200)]),
        lambda rng: sp.csr_array((200, 300)),
    ],
    ids=["random", "path", "grid", "links", "more links", "tall", "full row", "blocks", "zeros"],
)
def test_sparse_games(rng, build):
    matrix = sp.csr_array(build(rng))
    assert_agrees_with_highs(matrix, hr.solve_game(matrix))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("span", [3, 6, 12])
def test_sparse_games_over_many_decades_take_few_iterations(rng, sign, span):
    matrix = zoo.on_graph(rng, zoo.random_links(rng, 1500))
    matrix.data *= sign * 10 ** (span / 2 * rng.uniform(-1, 1, matrix.nnz))
    assert_agrees_with_highs(matrix, hr.solve_game(matrix, max_iterations=400))


def test_games_on_long_paths_take_few_iterations(rng):
    matrix = zoo.on_graph(rng, zoo.path(20_000))
    s = hr.solve_game(matrix, max_iterations=1000)
    assert_certified(matrix, s)
    assert s.tol < 1e-5 * s.value  # The value is tiny beside the entries.


def test_gradient_steps_alone_solve_a_game_too_large_to_factor(rng):
    matrix = zoo.random_sparse(rng, 14_000, 20)
    assert_certified(matrix, hr.solve_game(matrix, 2e-5, max_iterations=5000))


def test_threads_do_not_change_the_bits(rng):
    for matrix in zoo.uniform(rng, 800, 700), zoo.on_graph(rng, zoo.random_links(rng, 1200)):
        answers = set()
        for threads in 1, 3:
            hr.set_threads(threads)
            s = hr.solve_game(matrix)
            answers.add((s.row.tobytes(), s.column.tobytes(), s.gap, s.iterations))
        assert len(answers) == 1
