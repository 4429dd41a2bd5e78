"""Measurements, the rates fitted to them, and verdicts on claims."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from hedgerow._types import Floats, PathLike
from hedgerow.reproduction.figure import draw, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Relation = Literal["<=", ">=", "="]

# A factor of sqrt(ln T) adds 0.07 to an exponent fitted at these horizons, and a lower-order term
# can add as much. The rates that the claims tell apart lie 0.5 from each other.
EXPONENT_TOLERANCE = 0.1
_HALF_A_PRINTED_DIGIT = 0.005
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
class Check:
    """One claim set against one measurement.

    `erratum` marks a claim that we know to be misstated in its source, and says why.
    """

    quantity: str
    relation: Relation
    claimed: float
    measured: float
    error: float = 0.0
    tolerance: float = 0.0
    erratum: str = ""
    seeds: int = 1

    @property
    def verdict(self) -> Literal["holds", "near", "unclear", "fails"]:
        """It holds if it agrees with the claim, and is near if it misses by at most `tolerance`.

        Unclear is a further miss within the 95% confidence interval. A NaN fails.
        """
        excess = self.measured - self.claimed
        miss = {"<=": excess, ">=": -excess, "=": abs(excess)}[self.relation]
        if miss <= min(self.tolerance, _HALF_A_PRINTED_DIGIT):
            return "holds"
        if miss <= self.tolerance:
            return "near"
        # Student's t, since the error of a quick run rests on few seeds.
        interval = stdtrit(self.seeds - 1, 0.975) * self.error
        return "unclear" if miss <= self.tolerance + interval else "fails"


def exponent_check(
    x_label: str, y_label: str, curve: Curve, relation: Relation, claimed: float
) -> Check:
    """Hold the exponent fitted to `curve` against a claimed one."""
    quantity = f"exponent of {x_label} in {y_label} ({curve.label})"
    return Check(
        quantity,
        relation,
        claimed,
        *curve.exponent(),
        tolerance=EXPONENT_TOLERANCE,
        seeds=curve.samples.shape[1],
    )


@dataclass(frozen=True)
class Panel:
    """Curves on log-log axes, beside a guide line for each claimed exponent in `slopes`."""

    x_label: str
    y_label: str
    curves: Sequence[Curve]
    slopes: Sequence[float] = ()


@dataclass
class Evidence:
    """What an experiment gathers: rows for its table and panels for its figure."""

    checks: list[Check] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)

    def rate(
        self,
        x_label: str,
        y_label: str,
        curves: Sequence[Curve],
        relation: Relation,
        claimed: float,
        beside: Sequence[Curve] = (),
    ) -> None:
        """Claim of each curve that y grows as ``x ** claimed``, and draw it by those `beside`."""
        self.panels.append(Panel(x_label, y_label, [*curves, *beside], [claimed]))
        self.checks += [exponent_check(x_label, y_label, c, relation, claimed) for c in curves]

    def within_bound(self, shares: ArrayLike) -> None:
        """Claim that no regret, given as a share of the learner's proved bound, passes it."""
        largest = float(np.max(shares))
        self.checks.append(Check("largest regret / regret_bound()", "<=", 1, largest))


@dataclass(frozen=True)
class Finding:
    """The outcome of one experiment."""

    name: str
    claim: str
    checks: list[Check]
    panels: list[Panel] = field(repr=False)

    @property
    def failed(self) -> bool:
        """Whether any check fails, other than a known erratum."""
        return any(check.verdict == "fails" and not check.erratum for check in self.checks)

    def figure(self) -> Figure:
        """The curves behind the checks, as a Matplotlib figure."""
        return draw(self)

    def save_figure(self, path: PathLike) -> None:
        """Write that figure as a small PNG."""
        save(self, path)
