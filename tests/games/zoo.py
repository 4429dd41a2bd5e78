"""Families of games, and HiGHS as their referee. The benchmarks use them too."""

import itertools

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog


def highs(matrix, method="highs", **options):
    """SciPy's result for the row player's program: its `fun` is the value."""
    m, n = matrix.shape
    stack = sp.hstack if sp.issparse(matrix) else np.hstack
    return linprog(
        np.r_[np.zeros(m), 1],
        A_ub=stack([matrix.T, -np.ones((n, 1))]),
        b_ub=np.zeros(n),
        A_eq=np.r_[np.ones(m), 0][None],
        b_eq=[1],
        bounds=[(0, None)] * m + [(None, None)],
        method=method,
        options=options,
    )


def gap_of(matrix, row, column):
    return (row @ matrix).max() - (matrix @ column).min()


def uniform(rng, m, n):
    return rng.uniform(-1, 1, (m, n))


def ternary(rng, m, n):
    return rng.integers(-1, 2, (m, n)).astype(float)


def low_rank(rng, m, n, rank=3):
    return uniform(rng, m, rank) @ uniform(rng, rank, n)


def noisy_low_rank(rng, m, n):
    return low_rank(rng, m, n, 5) + 0.01 * uniform(rng, m, n)


def duplicated(rng, m, n):
    base = uniform(rng, m // 2 + 1, n // 2 + 1)
    return base[rng.integers(len(base), size=m)][:, rng.integers(base.shape[1], size=n)]


def nearly_duplicated(rng, m, n):
    return duplicated(rng, m, n) + 10 ** rng.uniform(-16, -5) * uniform(rng, m, n)


def dominated(rng, m, n):
    base = uniform(rng, m, n)
    return rng.permutation(np.vstack([base, base + rng.integers(2, size=(m, n))]))


def decades(rng, m, n, span=6):
    return np.sign(uniform(rng, m, n)) * 10 ** (span / 2 * uniform(rng, m, n))


def multi_scale(rng, m, n, span=3):
    """Each row and each column has its own scale, from `span` decades."""
    rows, columns = (10 ** (span / 2 * uniform(rng, *shape)) for shape in [(m, 1), (1, n)])
    return rows * uniform(rng, m, n) * columns


def mostly_zero(rng, m, n):
    return uniform(rng, m, n) * (rng.random((m, n)) < 4 / max(m, n))


def hide_and_seek(rng, m, n):
    """The chance of a find falls smoothly with distance, so neighbouring rows are nearly equal."""
    hider, seeker = np.sort(rng.random(m)), np.sort(rng.random(n))
    return np.exp(-100 * (hider[:, None] - seeker) ** 2)


def with_unplayed(rng, core, huge):
    """`core` beside as many dominated rows and columns, whose entries are of size `huge`."""
    size = lambda: huge * rng.uniform(0.5, 1, core.shape)  # noqa: E731
    return np.block([[core, -size()], [size(), huge * uniform(rng, *core.shape) / 4]])


def blotto(soldiers, fields):
    """Both sides spread their soldiers over the fields; a field goes to the larger force."""
    cuts = np.array(list(itertools.combinations(range(soldiers + fields - 1), fields - 1)))
    plans = np.diff(cuts, prepend=-1, append=soldiers + fields - 1) - 1
    return np.sign(plans[None] - plans[:, None]).sum(axis=2).astype(float)


def random_sparse(rng, n, per_row):
    rows, columns = np.repeat(np.arange(n), per_row), rng.integers(n, size=n * per_row)
    return sp.csr_array((rng.uniform(-1, 1, n * per_row), (rows, columns)), shape=(n, n))


def on_graph(rng, links):
    """The row player hides at a node; a seeker there or next to it may find them."""
    game = sp.csr_array(links + sp.eye_array(links.shape[0]))
    game.data = rng.uniform(0.5, 1, game.nnz)
    return game


def path(n):
    return sp.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1])


def grid(side):
    return sp.kronsum(path(side), path(side))


def random_links(rng, n):
    return abs(random_sparse(rng, n, 3))


DENSE = [
    uniform,
    ternary,
    low_rank,
    noisy_low_rank,
    duplicated,
    nearly_duplicated,
    dominated,
    decades,
    multi_scale,
    mostly_zero,
    hide_and_seek,
]
