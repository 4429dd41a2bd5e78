"""Measurements, the rates fitted to them, and verdicts on claims."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from hedgerow._types import PathLike
from hedgerow.reproduction.curves import Curve, Panel
from hedgerow.reproduction.figure import draw, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Relation = Literal["<=", ">=", "="]

# A factor of sqrt(ln T) adds 0.07 to an exponent fitted at these horizons, and a lower-order term
# can add as much. The rates that the claims tell apart lie 0.5 from each other.
EXPONENT_TOLERANCE = 0.1
_HALF_A_PRINTED_DIGIT = 0.005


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
        return draw(f"{self.name}: {self.claim}", self.panels)

    def save_figure(self, path: PathLike) -> None:
        """Write that figure as a small PNG."""
        save(self.figure(), path)
