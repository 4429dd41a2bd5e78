"""Learners for experts whose losses differ in scale."""

from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._checks import check_count, check_flag, refuse
from hedgerow._core import learners
from hedgerow._ownership import overrides, own_class
from hedgerow._types import Floats, Interval, Settings
from hedgerow.learners.base import derived
from hedgerow.learners.compiled import CompiledLearner

_MAX_HORIZON = 10**15


def _check_center(owner: str, value: object) -> float:
    limit = _core.MAX_LOSS
    if isinstance(value, Real) and not isinstance(value, bool):
        number = value if isinstance(value, int) else float(value)  # A huge int has no float.
        if abs(number) <= limit:
            return float(number)
    return refuse(owner, "center", f"one number for all experts, within +-{limit:g}", value)


class MultiScale(CompiledLearner):
    """Plays w_k = u_k exp(-eta_k (L_k + mu_k + h_k + lambda)), with a rate for each expert."""

    _core: learners.MultiScale

    @classmethod
    def for_range(cls, n_experts: int, loss_range: Interval | None, /, **settings: Any) -> Self:
        """A learner for losses in this range, which gives every expert's scale and the centre."""
        if overrides(cls, "__init__"):
            return super().for_range(n_experts, loss_range, **settings)
        if "scales" not in settings:
            if loss_range is None:
                raise ValueError("it needs a loss_range")
            low, high = loss_range
            settings |= {"scales": np.full(n_experts, (high - low) / 2), "center": (low + high) / 2}
        return cls(**settings)

    @derived
    def loss_range(self) -> Interval | None:
        """The losses that every expert may have: those within the smallest scale of `center`."""
        scale = float(self.scales.min())
        return self.center - scale, self.center + scale

    def set_hint(self, guess: ArrayLike | None) -> None:
        """Guess the coming round's losses, in their own terms. None withdraws the guess.

        The weights lean on the guess, and it lasts for that one round. Like a loss, each entry
        must lie within its expert's scale of `center`.
        """
        self._core.set_hint(guess)

    @property
    def center(self) -> float:
        """The value that every expert's range is centred on. It may be set between rounds."""
        return self._core.center()

    @center.setter
    def center(self, value: float) -> None:
        self._core.set_center(_check_center(type(self).__name__, value))

    @property
    def scales(self) -> Floats:
        """Each expert's scale s, with zeros raised and children included."""
        return self._core.scales()

    @property
    def eta(self) -> Floats:
        """Each expert's rate in the coming round, per unit of loss."""
        return self._core.rates()

    @property
    def lambda_(self) -> float:
        """The lambda at which the coming round's weights sum to 1. L is taken from `center`."""
        return self._core.shift()

    def _payment(self, played: Any, losses: Any, awake: Floats) -> float:
        scales = self.scales[: len(losses)]
        return float(
            played.mix(losses.clip(self.center - scales, self.center + scales), None, awake)
        )

    def _start_blank(self, settings: Settings) -> None:
        own_class(type(self)).__init__(self, [1.0], **settings)  # type: ignore[misc]


class Muscada(MultiScale):
    """Regret against each expert at that expert's own scale, however large the others are.

    Expert k's losses lie within `scales[k]` of `center`; `clip=True` clamps them to that instead
    of refusing them. A scale of 0 is raised to the smallest positive one. The weights are

        w_k = u_k exp(-eta_k (L_k + mu_k + h_k + lambda)),    u_k = prior_k min(s) / s_k,

    where L is the total loss, h the hint (see `set_hint`) and lambda makes them sum to 1. A clock
    `v` advances by what each round cost; it lowers the rates `eta` and raises the margins `mu`.
    For any losses and hints, the regret against k is at most `regret_bound()[k]`, which without
    branching is O(s_k sqrt(v c_k) + s_k c_k) with c_k = 1 + ln(1 / u_k). Without hints v grows by
    at most 0.78 a round, and on i.i.d. losses with one best expert it stops. A child shares its
    parent's u and inherits the rest, the parent's loss in that round included.

    `prior` is scaled to sum to 1; it is uniform by default. Large experts start light, so if one of
    them is likely to be best, give them more. Experts can retire, but not sleep.

    After Koolen's talk "Luckiness in Multi-Scale Online Learning", with a start and a clock for
    which the bound can be proved. `tuning="closed_form"` is the talk's own slide: it has no bound,
    and takes no prior or hints.

    >>> learner = Muscada([1, 10, 100])
    >>> learner.weights.round(3)
    array([0.96 , 0.037, 0.003])
    >>> round(learner.update([1, -10, 100]), 3)
    0.926
    >>> bool(all(learner.regret <= learner.regret_bound()))
    True
    """

    _core: learners.Muscada | learners.ClosedFormMuscada

    def __init__(
        self,
        scales: ArrayLike,
        prior: ArrayLike | None = None,
        center: float = 0,
        *,
        tuning: Literal["proved", "closed_form"] = "proved",
        clip: bool = False,
    ) -> None:
        center = _check_center("Muscada", center)
        clip = check_flag("Muscada", "clip", clip)
        core: _core.Learner
        if tuning == "proved":
            core = learners.Muscada(scales, prior, center, clip)
        elif tuning != "closed_form":
            refuse("Muscada", "tuning", '"proved" or "closed_form"', tuning)
        elif prior is not None:
            refuse("Muscada", "a prior", 'tuning="proved"', tuning)
        else:
            core = learners.ClosedFormMuscada(scales, None, center, clip)
        super().__init__(core, {"tuning": tuning, "clip": clip})

    @property
    def v(self) -> float:
        """The clock: how hard the rounds so far have been. It has no unit."""
        return self._core.clock()

    @property
    def mu(self) -> Floats:
        """Each expert's margin: what the clock has added to its total loss."""
        return self._core.margins()


class MultiScaleHedge(MultiScale):
    """Hedge with a fixed rate for each expert's scale, tuned for `horizon` rounds.

    The weights are w_k = exp(-eta_k (L_k + h_k + lambda)) / K, with eta_k = sqrt(2 ln K / horizon)
    / s_k for the K >= 2 experts at the start. Play may go on past the horizon. Scales, hints and
    children work as in `Muscada`. The uniform start can cost a large expert's scale, so no bound
    is claimed: prefer `Muscada`.

    The follow-the-regularised-leader slide of Koolen's talk "Luckiness in Multi-Scale Online
    Learning", which credits Bubeck, Devanur, Huang and Niazadeh.

    >>> learner = MultiScaleHedge([1, 10, 100], horizon=100)
    >>> round(learner.update([1, -10, 100]), 3)
    30.333
    >>> learner.weights.round(2)
    array([0.32, 0.39, 0.29])
    """

    def __init__(
        self,
        scales: ArrayLike,
        horizon: int,
        center: float = 0,
        *,
        clip: bool = False,
        prior: ArrayLike | None = None,
    ) -> None:
        horizon = check_count("MultiScaleHedge", "horizon", horizon, 1, _MAX_HORIZON)
        center = _check_center("MultiScaleHedge", center)
        clip = check_flag("MultiScaleHedge", "clip", clip)
        core = learners.MultiScaleHedge(scales, prior, horizon, center, clip)
        super().__init__(core, {"horizon": horizon, "clip": clip})
