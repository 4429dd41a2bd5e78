"""`solve_game` beside LP solvers. Every answer of ours is checked after it is timed."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp

import hedgerow as hr
from bench.peers import games as peers
from tests.games import zoo
from tests.games.memory import extra_copies

TOL = 1e-6

STRUCTURED = {
    "Blotto, 30 soldiers on 3 fields, 496 x 496": lambda rng: zoo.blotto(30, 3),
    "rank 10, 1000 x 1000": lambda rng: zoo.low_rank(rng, 1000, 1000, 10),
    "rank 5 and noise, 400 x 400": lambda rng: zoo.noisy_low_rank(rng, 400, 400),
    "multi-scale, 400 x 400": lambda rng: zoo.multi_scale(rng, 400, 400),
    "smooth hide-and-seek, 500 x 500": lambda rng: zoo.hide_and_seek(rng, 500, 500),
    "tall, 50,000 x 10": lambda rng: zoo.uniform(rng, 50_000, 10),
}
SPARSE = {
    "random, 20 a row, 1000 x 1000": lambda rng: zoo.random_sparse(rng, 1000, 20),
    "search on a path, 10,000 nodes": lambda rng: zoo.on_graph(rng, zoo.path(10_000)),
    "search on a grid, 3,600 nodes": lambda rng: zoo.on_graph(rng, zoo.grid(60)),
    "search on a random graph, 3,000 nodes": lambda rng: zoo.on_graph(
        rng, zoo.random_links(rng, 3000)
    ),
    "the same, 2,000 nodes, over six decades": lambda rng: (
        zoo.on_graph(rng, zoo.random_links(rng, 2000)) * 10 ** (3 * zoo.uniform(rng, 2000, 2000))
    ),
}


@pytest.fixture
def rng():
    return np.random.default_rng(77)


def compete(race, table, case, matrix, tol, others, at_least=None, laps=1):
    entrants = {
        "HiGHS simplex": partial(peers.highs_simplex, matrix),
        "HiGHS IPM": partial(peers.highs_interior, matrix),
        **others,
    }
    targets = {"HiGHS simplex": 1, "HiGHS IPM": 1} | (at_least or {})
    solve = partial(hr.solve_game, matrix, tol)
    for warm_up in partial(hr.solve_game, np.eye(2)), partial(peers.pdlp, np.eye(2), 1):
        warm_up()  # Imports are no part of anyone's time.
    race(table, case, solve, entrants, at_least=targets, laps=laps)
    s = solve()
    assert zoo.gap_of(matrix, s.row, s.column) <= s.tol


@pytest.mark.parametrize("n", [2, 10, 50, 200, 1000])
def test_random(race, rng, n):
    matrix = zoo.uniform(rng, n, n) if n > 2 else np.array([[3.0, -1], [-2, 1]])
    others = {"PDLP": partial(peers.pdlp, matrix, TOL)}
    others["NumPy"] = partial(peers.numpy_pdhg, matrix, TOL)
    others["nashpy"] = partial(peers.nashpy, matrix)
    targets = {"HiGHS simplex": 25, "HiGHS IPM": 25, "NumPy": 3} if n == 1000 else None
    laps = 1 if n == 1000 else 2
    compete(race, "Random games, gap 1e-6", f"{n} x {n}", matrix, TOL, others, targets, laps)


@pytest.mark.parametrize("case", STRUCTURED)
def test_structured(race, rng, case):
    matrix = STRUCTURED[case](rng)
    others = {"PDLP": partial(peers.pdlp, matrix, TOL)}
    compete(race, "Structured games, gap 1e-6", case, matrix, TOL, others)


@pytest.mark.parametrize("case", SPARSE)
def test_sparse(race, rng, case):
    matrix = sp.csr_array(SPARSE[case](rng))
    others = {"PDLP": partial(peers.pdlp, matrix, hr.solve_game(matrix).tol)}
    compete(race, "Sparse games, default tolerance", case, matrix, None, others)


@pytest.mark.parametrize(("n", "tol"), [(2000, 1e-6), (10_000, 1e-4)])
def test_large(race, rng, n, tol):
    matrix = zoo.uniform(rng, n, n)
    solve = partial(hr.solve_game, matrix, tol)
    others = {"NumPy": partial(peers.numpy_pdhg, matrix, tol)}
    race("Large random games", f"{n:,} x {n:,}, gap {tol:g}", solve, others, laps=1)
    s = solve()
    assert zoo.gap_of(matrix, s.row, s.column) <= tol


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_memory(dtype, capsys):
    copies = extra_copies(10_000, dtype)
    with capsys.disabled():
        print(f"\n10,000 x 10,000 {dtype}, gap 1e-4: {copies:.2f} more copies (target: at most 1)")
