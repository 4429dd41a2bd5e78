"""A finite pool of parameters that stands in for a whole box of them."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._arrays import without_tensor
from hedgerow._checks import check_count, check_positive, refuse
from hedgerow._types import Floats, Ids, Seed
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import MemoryBudget, as_losses, check_epsilon

LossFunction = Callable[[Floats, Any], ArrayLike]

_RADIUS_TOLERANCE = 1.05
_PROBES_PER_POINT = 32
_LEAST_PROBES = 1 << 14


class BoxPool:
    """Points spread over a box of parameters, each an expert whose loss a function gives.

    `bounds` has a pair (low, high) for each of d parameters. `loss(points, observation)` takes an
    (n, d) array and one round's data, whatever that is, and returns n losses. The pool has at most
    `size` points: the centres of a `"grid"` of near-cubic cells, or a power of two of SciPy's
    scrambled `"sobol"` points, drawn with `rng`.

    If no round's loss changes by more than `lipschitz` times the distance between two parameters,
    measured in the `norm` 1, 2 or infinity, then `box_epsilon` extends a cover's guarantee from
    the pool to the whole box.

    >>> pool = BoxPool([(0, 1)], lambda points, y: abs(points[:, 0] - y), 5, lipschitz=1)
    >>> pool.losses(0.3).round(2)
    array([0.2, 0. , 0.2, 0.4, 0.6])
    >>> pool.box_epsilon(0.1)
    0.2
    """

    def __init__(
        self,
        bounds: ArrayLike,
        loss: LossFunction,
        size: int,
        *,
        method: Literal["grid", "sobol"] = "grid",
        lipschitz: float | None = None,
        norm: float = 2,
        rng: Seed = 0,
    ) -> None:
        self.bounds = _check_bounds(bounds)
        if not callable(loss):
            refuse("BoxPool", "loss", "a function of (points, observation)", loss)
        size = check_count("BoxPool", "size", size, 1, _core.MAX_EXPERTS)
        if norm not in (1, 2, math.inf):
            refuse("BoxPool", "norm", "1, 2 or infinity", norm)
        if method not in ("grid", "sobol"):
            refuse("BoxPool", "method", "'grid' or 'sobol'", method)
        if 24 * size * len(self.bounds) > MemoryBudget("BoxPool", None).limit:
            raise MemoryError(f"BoxPool: {size:,} points need more than half the machine's memory")
        self.loss = loss
        self.lipschitz = (
            None if lipschitz is None else check_positive("BoxPool", "lipschitz", lipschitz)
        )
        self.norm = norm
        low, widths = self.bounds[:, 0], self.bounds[:, 1] - self.bounds[:, 0]
        self._grid_shape = _grid_shape(widths, size) if method == "grid" else None
        unit = _sobol(len(low), size, rng) if self._grid_shape is None else _grid(self._grid_shape)
        # Column-major, since a loss function reads one parameter of all points at a time.
        self.points: Floats = np.asfortranarray(low + unit * widths)
        self.points.flags.writeable = False

    def __len__(self) -> int:
        return len(self.points)

    def losses(self, observation: Any, candidates: Ids | None = None) -> NDArray[Any]:
        """One round's loss for every point, or for the given ones."""
        points = self.points if candidates is None else self.points[candidates]
        losses = as_losses("BoxPool", self.loss(points, observation))
        if losses.shape != (len(points),):
            refuse("BoxPool", "loss", f"to return shape ({len(points)},)", losses.shape)
        if not np.isfinite(losses).all():
            point = np.flatnonzero(~np.isfinite(losses))[0]
            wanted = f"to be finite all over the box, so also at {points[point].tolist()}"
            refuse("BoxPool", "loss", wanted, float(losses[point]))
        return losses

    def history(self, observations: Sequence[Any]) -> HistoryFunction:
        """A cover's `history`, which recomputes from `observations`. That list may keep growing."""
        return functools.partial(self._recompute, observations)

    def _recompute(self, observations: Sequence[Any], rounds: Ids, candidates: Ids) -> Floats:
        if rounds.max(initial=-1) >= len(observations):
            raise ValueError(
                f"BoxPool: the history has {len(observations):,} observations, but the cover has "
                f"seen {rounds.max() + 1:,} rounds: add each round's observation to that list"
            )
        points = np.asfortranarray(self.points[candidates])
        return np.array(
            [without_tensor(self.loss(points, observations[t])) for t in rounds.tolist()]
        )

    @functools.cached_property
    def radius(self) -> float:
        """No parameter in the box is further than this from the pool.

        For a grid it is exact. For Sobol points it is a proved bound, within 5% of the truth
        unless the dimension is high.
        """
        if self._grid_shape is None:
            return _covering_radius(self.points, self.bounds, self.norm)
        cell = (self.bounds[:, 1] - self.bounds[:, 0]) / self._grid_shape
        return float(np.linalg.norm(cell / 2, self.norm))

    def box_epsilon(self, epsilon: float) -> float:
        """How closely a cover of the pool with this `epsilon` covers the whole box."""
        if self.lipschitz is None:
            refuse("BoxPool", "box_epsilon", "the pool to have a lipschitz constant", None)
        return check_epsilon("BoxPool", "epsilon", epsilon) + self.lipschitz * self.radius

    def __repr__(self) -> str:
        return f"<BoxPool: {len(self):,} points in {len(self.bounds)} dimensions>"


def _check_bounds(bounds: ArrayLike) -> Floats:
    try:
        array = np.array(bounds, np.float64, ndmin=2)
    except (TypeError, ValueError):
        array = np.empty(0)
    if (
        array.shape[1:] != (2,)
        or not array.size
        or not all(0 < high - low < math.inf for low, high in array.tolist())
    ):
        refuse("BoxPool", "bounds", "a finite pair (low, high), low < high, per parameter", bounds)
    return array


def _grid_shape(widths: Floats, size: int) -> Ids:
    """At most `size` cells, as close to cubes as whole numbers allow."""
    shape = np.ones(len(widths), np.int64)
    order = np.argsort(widths, kind="stable")
    for rank, axis in enumerate(order):  # Narrow sides first: what they leave goes to the others.
        logs = np.log(widths[order[rank:]])
        ideal = math.exp(logs[0] + (math.log(size) - logs.sum()) / len(logs))
        shape[axis] = size if len(logs) == 1 else min(size, max(1, int(ideal * (1 + 1e-12))))
        size //= int(shape[axis])
    return shape


def _grid(shape: Ids) -> Floats:
    strides = shape[::-1].cumprod()[::-1] // shape
    cells: Ids = np.arange(shape.prod())[:, np.newaxis] // strides % shape
    return (cells + 0.5) / shape


def _sobol(dimensions: int, size: int, rng: Seed) -> Floats:
    from scipy.stats import qmc  # Slow to import.

    sampler = qmc.Sobol(dimensions, seed=np.random.default_rng(rng))
    return sampler.random_base2(size.bit_length() - 1)


def _covering_radius(points: Floats, bounds: Floats, norm: float) -> float:
    """Branch and bound: nothing in a cell is further from the pool than its centre is, plus the
    cell's own radius. Cells are halved while that could much exceed the worst distance seen."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    centres, half = bounds.mean(axis=1)[np.newaxis], (bounds[:, 1] - bounds[:, 0]) / 2
    probes = max(_LEAST_PROBES, _PROBES_PER_POINT * len(points))
    worst_seen = settled = 0.0
    while True:
        distances = np.asarray(tree.query(centres, p=norm)[0])
        probes -= len(centres)
        worst_seen = max(worst_seen, distances.max())
        ceilings = distances + np.linalg.norm(half, norm)
        is_open = ceilings > _RADIUS_TOLERANCE * worst_seen
        if not is_open.any() or 2 * is_open.sum() > probes:
            return float(max(settled, ceilings.max()))
        settled = max(settled, ceilings[~is_open].max(initial=0))
        axis = half.argmax()
        half[axis] /= 2
        step = np.where(np.arange(len(half)) == axis, half, 0)
        centres = np.concatenate([centres[is_open] - step, centres[is_open] + step])
