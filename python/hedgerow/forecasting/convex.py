"""The best fixed convex mix of forecasts, in hindsight."""

import numpy as np

from hedgerow._types import Floats
from hedgerow.forecasting.losses import CUSTOM, Loss

# A general optimiser takes the cube of this a step.
MOST_EXPERTS_FOR_CUSTOM = 300


def best_convex_weights(forecasts: Floats, outcomes: Floats, loss: Loss) -> Floats | None:
    """Weights that minimise the total loss, or None if they could not be found."""
    if loss.name == CUSTOM:
        weights = _any_loss(forecasts, outcomes, loss)
    else:
        errors = forecasts - outcomes[:, None]
        if loss.name == "percentage":
            errors /= np.abs(outcomes)[:, None]
        # Scaling each expert's errors keeps the solvers accurate when some have diverged.
        sizes = np.abs(errors).max(axis=0)
        if sizes.min() == 0 or len(sizes) == 1:
            return np.asarray(np.arange(len(sizes)) == sizes.argmin(), dtype=float)
        errors /= sizes
        shrink = sizes.min() / sizes
        if loss.name == "square":
            scaled = _least_squares(errors, shrink)
        else:
            scaled = _least_pinball(errors, shrink, loss.quantile or 0.5)
        weights = None if scaled is None else scaled * shrink
    if weights is None or not weights.sum() > 0:
        return None
    return np.asarray(weights / weights.sum())


def _least_squares(errors: Floats, shrink: Floats) -> Floats | None:
    """Minimising |E w|^2 + (sum w - 1)^2 over w >= 0 gives the answer up to its scale."""
    from scipy.optimize import nnls

    system = np.vstack([errors / np.sqrt(len(errors)), shrink])
    target = np.r_[np.zeros(len(errors)), 1.0]
    try:
        return np.asarray(nnls(system, target, maxiter=30 * len(shrink))[0])
    except RuntimeError:
        return None


def _least_pinball(errors: Floats, shrink: Floats, quantile: float) -> Floats | None:
    """The dual linear program has a constraint for each expert, whose multiplier is its weight."""
    from scipy.optimize import linprog

    rounds = len(errors)
    solution = linprog(
        np.r_[np.zeros(rounds), -1.0],
        A_ub=np.c_[-errors.T, shrink],
        b_ub=np.zeros(len(shrink)),
        bounds=[(-quantile, 1 - quantile)] * rounds + [(None, None)],
        method="highs-ipm",
    )
    return np.maximum(-solution["ineqlin"].marginals, 0) if solution.success else None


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
        slopes = [loss._slopes(mixed[t : t + 1], y)[0] for t, y in enumerate(outcomes)]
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
