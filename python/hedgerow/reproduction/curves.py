"""A quantity measured over a sweep, and the panels that show it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._types import Floats

_RESAMPLES = 200


@dataclass(frozen=True)
class Curve:
    """A quantity measured at each of `x`, once for each seed: `samples` is (len(x), seeds)."""

    label: str
    x: Floats
    samples: Floats

    @property
    def mean(self) -> Floats:
        """The mean over seeds."""
        return np.asarray(self.samples.mean(axis=1))

    @property
    def error(self) -> Floats:
        """The standard error of `mean`; 0 for a single seed."""
        seeds = self.samples.shape[1]
        return np.asarray(self.samples.std(axis=1, ddof=min(1, seeds - 1)) / math.sqrt(seeds))

    def against(self, x: ArrayLike) -> Curve:
        """This curve with its points placed at other values of x."""
        return Curve(self.label, np.asarray(x, dtype=np.float64), self.samples)

    def divided(self, divisors: ArrayLike) -> Curve:
        """This curve with a known factor of its rate, such as a logarithm, taken out."""
        return Curve(self.label, self.x, self.samples / np.reshape(divisors, (-1, 1)))

    def exponent(self) -> tuple[float, float]:
        """The least-squares slope of ln(mean) on ln(x), and its bootstrap standard error.

        Both are NaN if a mean is not positive.
        """
        if not (self.mean > 0).all():
            return math.nan, math.nan
        centred = np.log(self.x) - np.log(self.x).mean()
        slope_weights = centred / (centred @ centred)
        seeds = self.samples.shape[1]
        picks = np.random.default_rng(0).integers(seeds, size=(_RESAMPLES, seeds))
        resampled = self.samples[:, picks].mean(axis=2)
        resampled = resampled[:, (resampled > 0).all(axis=0)]
        slopes = slope_weights @ np.log(resampled)
        error = slopes.std() * math.sqrt(seeds / max(1, seeds - 1))
        return float(slope_weights @ np.log(self.mean)), float(error)


def sweep(label: str, x: Sequence[Any], measure: Callable[[Any], ArrayLike]) -> Curve:
    """The curve of ``measure(value)``, which gives one figure for each seed."""
    samples = np.array([np.atleast_1d(measure(value)) for value in x], dtype=np.float64)
    return Curve(label, np.array(x, dtype=np.float64), samples)


@dataclass(frozen=True)
class Panel:
    """Curves on log-log axes, beside a guide line for each claimed exponent in `slopes`."""

    x_label: str
    y_label: str
    curves: Sequence[Curve]
    slopes: Sequence[float] = ()
