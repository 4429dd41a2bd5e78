"""The best fixed convex mix of forecasts, in hindsight."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hedgerow._types import Floats
from hedgerow.learners.losses import CUSTOM, Loss

# A general optimiser takes the cube of this a step.
MOST_EXPERTS_FOR_CUSTOM = 300

_BATCH = 48

# The weights, and the dual solution: a price for each round, and the level that they must reach.
_Solution: TypeAlias = tuple[Floats, Floats, float] | None


def best_convex_weights(forecasts: Floats, outcomes: Floats, loss: Loss) -> Floats | None:
    """Weights that minimise the total loss, or None if they could not be found."""
    if loss.name == CUSTOM:
        weights = _any_loss(forecasts, outcomes, loss)
    else:
        errors = forecasts - outcomes[:, None]
        if loss.name == "percentage":
            errors /= np.abs(outcomes)[:, None]
        # Scaling each expert's errors keeps the solvers accurate when some have diverged.
        sizes = np.maximum(errors.max(axis=0), -errors.min(axis=0))
        if sizes.min() == 0 or len(sizes) == 1:
            return np.asarray(np.arange(len(sizes)) == sizes.argmin(), dtype=float)
        errors /= sizes
        shrink = sizes.min() / sizes
        if loss.name == "square" and len(errors) > 4 * len(sizes):
            errors = _condensed(errors)
        pinball = partial(_least_pinball, quantile=loss.quantile or 0.5)
        scaled = _in_batches(_least_squares if loss.name == "square" else pinball, errors, shrink)
        weights = None if scaled is None else scaled * shrink
    if weights is None or not weights.sum() > 0:
        return None
    return np.asarray(weights / weights.sum())


def _condensed(errors: Floats) -> Floats:
    """A square matrix under which every mix has the same mean squared error."""
    values, vectors = np.linalg.eigh(errors.T @ errors / len(errors))
    return np.asarray(np.sqrt(np.maximum(values, 0) * len(values))[:, None] * vectors.T)


def _in_batches(
    solve: Callable[[Floats, Floats], _Solution], errors: Floats, shrink: Floats
) -> Floats | None:
    """Solve for a few experts, then bring in those that the prices say would help.

    The best mix uses few of a large pool, so this is far quicker than solving for all at once.
    """
    chosen = np.argsort(-shrink, kind="stable")[:_BATCH]
    entries = np.zeros(len(shrink))
    while (solution := solve(errors[:, chosen], shrink[chosen])) is not None:
        weights, prices, level = solution
        promise = level * shrink - prices @ errors
        promise[chosen] = 0
        entering = np.argsort(-promise)[:_BATCH]
        entering = entering[promise[entering] > 1e-9 * abs(level)]
        if not len(entering):
            return np.bincount(chosen, weights, len(shrink)).astype(float)
        # An expert that keeps coming back stays, so that the loop must end.
        entries[entering] += 1
        chosen = np.r_[chosen[(weights > 0) | (entries[chosen] > 2)], entering]
    return None


def _least_squares(errors: Floats, shrink: Floats) -> _Solution:
    """Minimising |E w|^2 + (sum w - 1)^2 over w >= 0 gives the answer up to its scale."""
    from scipy.optimize import nnls

    system = np.vstack([errors / np.sqrt(len(errors)), shrink])
    target = np.r_[np.zeros(len(errors)), 1.0]
    try:
        weights = nnls(system, target, maxiter=30 * len(shrink))[0]
    except RuntimeError:
        return None
    return weights, errors @ weights / len(errors), float(1 - shrink @ weights)


def _least_pinball(errors: Floats, shrink: Floats, quantile: float) -> _Solution:
    """The dual linear program has a constraint for each expert, whose multiplier is its weight."""
    from scipy.optimize import linprog

    rounds = len(errors)
    solution: Any = linprog(
        np.r_[np.zeros(rounds), -1.0],
        A_ub=np.c_[-errors.T, shrink],
        b_ub=np.zeros(len(shrink)),
        bounds=[(-quantile, 1 - quantile)] * rounds + [(None, None)],
        method="highs-ipm",
    )
    if not solution.success:
        return None
    return np.maximum(-solution.ineqlin.marginals, 0), solution.x[:-1], solution.x[-1]


def _any_loss(forecasts: Floats, outcomes: Floats, loss: Loss) -> Floats | None:
    """A local search, which finds the best mix if the loss is convex."""
    from scipy.optimize import LinearConstraint, minimize

    experts = forecasts.shape[1]
    if experts > MOST_EXPERTS_FOR_CUSTOM:
        return None
    uniform = np.full(experts, 1 / experts)
    centre = forecasts @ uniform
    departures = forecasts - centre[:, None]
    unit = np.abs(loss.score(centre, outcomes)).sum() or 1.0

    def cost(weights: Floats) -> tuple[float, Floats]:
        mixed = centre + departures @ (weights / weights.sum())
        slopes = [loss.slopes(mixed[t : t + 1], y)[0] for t, y in enumerate(outcomes)]
        return loss.score(mixed, outcomes).sum() / unit, slopes @ departures / unit

    solution = minimize(
        cost,
        uniform,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * experts,
        constraints=LinearConstraint(np.ones((1, experts)), 1, 1),
        options={"ftol": 1e-9, "maxiter": 200},
    )
    return np.asarray(np.maximum(solution.x, 0))
