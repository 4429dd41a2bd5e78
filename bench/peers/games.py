"""What else a user could solve a game with."""

import numpy as np
import scipy.sparse as sp

from tests.games.zoo import gap_of, highs

PATIENCE = 5  # Seconds after which PDLP is stopped. HiGHS always runs to the end.


def highs_simplex(matrix):
    return highs(matrix, "highs-ds")


def highs_interior(matrix):
    return highs(matrix, "highs-ipm")


def nashpy(matrix):
    import nashpy

    return nashpy.Game(-matrix).linear_program()


def pdlp(matrix, tol):
    """Stops when its own residuals are below `tol`; the gap may be larger."""
    from ortools.pdlp import solvers_pb2
    from ortools.pdlp.python import pdlp

    m, n = matrix.shape
    program = pdlp.QuadraticProgram()
    program.objective_vector = np.r_[np.zeros(m), 1]
    program.constraint_matrix = sp.bmat(
        [[sp.coo_matrix(matrix.T), -np.ones((n, 1))], [np.ones((1, m)), None]], format="csc"
    )
    program.constraint_lower_bounds = np.r_[np.full(n, -np.inf), 1]
    program.constraint_upper_bounds = np.r_[np.zeros(n), 1]
    program.variable_lower_bounds = np.r_[np.zeros(m), -np.inf]
    program.variable_upper_bounds = np.full(m + 1, np.inf)
    settings = solvers_pb2.PrimalDualHybridGradientParams(num_threads=2 if m * n > 1e5 else 1)
    stop = settings.termination_criteria
    stop.time_sec_limit = PATIENCE
    stop.optimality_norm = solvers_pb2.OPTIMALITY_NORM_L_INF
    stop.simple_optimality_criteria.eps_optimal_absolute = tol
    stop.simple_optimality_criteria.eps_optimal_relative = 0
    return pdlp.primal_dual_hybrid_gradient(program, settings)


def numpy_pdhg(matrix, tol):
    """hedgerow's gradient method: restarted Halpern PDHG in float32 on the promising strategies."""
    p, q = (np.full(count, 1 / count) for count in matrix.shape)
    steps = 0
    while (gap := gap_of(matrix, p, q)) > tol:
        losses, gains = matrix @ q, p @ matrix
        rows, columns = _promising(p, losses, gap), _promising(q, -gains, gap)
        packed = matrix.take(rows, 0).take(columns, 1).astype(np.float32)
        length = 30 + steps // 2
        start = p[rows], q[columns], losses[rows], gains[columns]
        p[rows], q[columns] = _halpern(packed, *start, length)
        steps += length
    return p, q


def _promising(weights, losses, gap):
    played = weights > 0
    near = np.quantile(losses, min(1, 1.125 * played.mean()))
    return np.flatnonzero(played | (losses <= max(near, losses.min() + 2 * gap)))


def _halpern(packed, x0, y0, losses, gains, length):
    """Steps from an anchor whose products are known, so float32 only multiplies differences."""
    probe = np.random.default_rng(0).standard_normal(len(y0), dtype=np.float32)
    for _ in range(12):
        image = packed @ (probe - probe.mean())
        probe = (image - image.mean()) @ packed
        square = np.linalg.norm(probe - probe.mean())
        probe /= square
    step = 0.95 / np.sqrt(square)
    dx, dy = np.zeros_like(x0), np.zeros_like(y0)
    x_base, y_base = x0 - step * losses, y0 + step * gains
    x_cut = y_cut = -np.inf
    for k in range(1, length + 1):
        x, x_cut = _project(x_base + dx - step * (packed @ dy.astype(np.float32)), x_cut)
        dx = 2 * (x - x0) - dx
        y, y_cut = _project(y_base + dy + step * (dx.astype(np.float32) @ packed), y_cut)
        dx *= k / (k + 1)
        dy = (2 * (y - y0) - dy) * (k / (k + 1))
    return x, y


def _project(point, cut):
    """On the simplex, by Newton's method from the last cut."""
    active, count = point > cut, -1
    if not active.any():
        active[:] = True
    while count != (count := np.count_nonzero(active)):
        cut = (point @ active - 1) / count
        active = point > cut
    return (point - cut) * active, cut
