"""What a forecast costs: the built-in losses, and the user's own."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._arrays import as_array, per_expert, without_tensor
from hedgerow._checks import check_flag, refuse
from hedgerow._types import Floats
from hedgerow.errors import BadValue

LossFunction: TypeAlias = Callable[[Any, float], Any]

NAMES = ("square", "absolute", "percentage", "pinball")  # In the order of the core's LossKind.
CUSTOM = "custom"


@dataclass(frozen=True)
class Loss:
    """A loss, and whether rules learn from its gradient.

    A custom loss that came from a file has no `function`, and raises when it is first needed.
    """

    name: str
    quantile: float | None
    gradient: bool
    function: LossFunction | None = None
    derivative: LossFunction | None = None

    @classmethod
    def parse(cls, owner: str, loss: Any, gradient: Any, quantile: object) -> "Loss":
        if not (callable(loss) or (isinstance(loss, str) and loss in NAMES)):
            refuse(owner, "loss", f"one of {', '.join(NAMES)}, or a function", loss)
        if loss != "pinball" and quantile is not None:
            refuse(owner, "quantile", 'loss="pinball"', loss)
        level = None
        if loss == "pinball":
            if not (isinstance(quantile, Real) and 0 < float(quantile) < 1):
                refuse(owner, "the pinball loss", "a quantile between 0 and 1", quantile)
            level = float(quantile)
        if callable(loss) and callable(gradient):
            return cls(CUSTOM, None, True, loss, gradient)
        gradient = check_flag(owner, "gradient", gradient)
        return cls(CUSTOM, None, gradient, loss) if callable(loss) else cls(loss, level, gradient)

    @classmethod
    def for_learning(cls, loss: Any, quantile: Any) -> "Loss":
        """The arguments of `learn`, which come again every round."""
        if type(loss) is str and (quantile is None or type(quantile) is float):
            return _parsed(loss, quantile)
        return cls.parse("learn", loss, False, quantile)

    def teach(
        self,
        learner: _core.Learner,
        forecasts: ArrayLike,
        outcome: Any,
        worst: float | None,
        parents: ArrayLike | None,
        awake: ArrayLike | None,
    ) -> float:
        """Play a round on the losses of these forecasts."""
        if self.function is None:
            return learner.learn(forecasts, self._held, _one(outcome), worst, parents, awake)
        row = per_expert(forecasts, "forecasts")
        return learner.update(self.of(row, outcome, worst), parents, awake)

    def of(self, forecasts: NDArray[Any], outcome: Any, worst: float | None) -> Floats:
        """Each forecast's loss, which is NaN or infinite, or else `worst`, if the forecast is."""
        flat, outcome = forecasts.reshape(-1), _one(outcome)
        if self.function is None:
            return self._held.of(flat, outcome, worst).reshape(forecasts.shape)
        if not math.isfinite(outcome):
            raise BadValue("outcome", None, outcome, "finite")
        losses, finite = np.full(len(flat), np.nan), np.isfinite(flat)
        losses[finite] = _call("loss", self.function, flat[finite].astype(np.float64), outcome)
        return (losses if worst is None else np.fmin(losses, worst)).reshape(forecasts.shape)

    @functools.cached_property
    def _held(self) -> _core.Loss:
        return self.to_core()

    def to_core(self) -> _core.Loss:
        if self.name == CUSTOM:
            return _core.Loss(len(NAMES), 0.5, self._values, self.slopes)
        return _core.Loss(NAMES.index(self.name), self.quantile or 0.5, None, None)

    def score(self, forecasts: Floats, outcomes: Floats) -> Floats:
        """The loss of each forecast, in a vector or a rounds x experts matrix with no gaps."""
        matrix = forecasts[:, None] if forecasts.ndim == 1 else forecasts
        return _core.forecasting.score(self.to_core(), matrix, outcomes).reshape(forecasts.shape)

    def _values(self, forecasts: Floats, outcome: float) -> Floats:
        if self.function is None:
            raise ValueError(
                "this Aggregator was saved with a custom loss, and a file holds no code: "
                "call use_loss(function) before it learns again"
            )
        return _evaluate("loss", self.function, forecasts, outcome)

    def slopes(self, forecasts: Floats, outcome: float) -> Floats:
        if self.derivative is not None:
            return _evaluate("gradient", self.derivative, forecasts, outcome)
        # A central difference that crosses neither the outcome, where losses have their kink, nor
        # 0, where many are undefined.
        distance = np.abs(forecasts - outcome)
        step = 1e-4 * np.where(forecasts == 0, distance, np.minimum(distance, np.abs(forecasts)))
        above, below = forecasts + step, forecasts - step
        rise = np.subtract(*np.split(self._values(np.concatenate([above, below]), outcome), 2))
        return np.asarray(np.divide(rise, above - below, out=step * 0, where=above > below))


def worst_loss(learner: Any) -> float | None:
    """What a forecast that is not finite loses, if the learner clips. It clamps this further."""
    return _core.MAX_LOSS if learner.clip is True else None


@functools.lru_cache(128)
def _parsed(name: str, quantile: float | None) -> Loss:
    return Loss.parse("learn", name, False, quantile)


@functools.lru_cache(8)
def built_in(name: str) -> _core.Loss:
    """The core's form of a loss that takes no quantile."""
    return Loss.for_learning(name, None).to_core()


def _one(outcome: Any) -> float:
    if isinstance(outcome, float):
        return outcome
    if (array := as_array([outcome] if outcome is None else outcome, "the outcome")).size != 1:
        refuse("learn", "outcome", "one number", outcome)
    return float(array.item())


def _call(noun: str, function: LossFunction, forecasts: Floats, outcome: float) -> Floats:
    """Call `function` on the whole array, or on each number if that is all it can take."""
    whole: Any
    try:
        # NumPy before 2.4 lets an array of one pass for a number, with a warning.
        whole = function(forecasts.copy(), outcome) if len(forecasts) > 1 else None
    except (TypeError, ValueError):
        whole = None
    if np.shape(whole) != forecasts.shape:
        whole = [without_tensor(function(forecast, outcome)) for forecast in forecasts]
    values = np.asarray(without_tensor(whole), dtype=float)
    if values.shape != forecasts.shape:
        raise ValueError(f"the {noun} must return one number for each forecast")
    return values


def _evaluate(noun: str, function: LossFunction, forecasts: Floats, outcome: float) -> Floats:
    values = _call(noun, function, forecasts, outcome)
    if not np.abs(values).max() <= 1e200:
        first = np.argmin(np.abs(values) <= 1e200)
        raise ValueError(
            f"the {noun} of forecast {forecasts[first]} for outcome {outcome} is {values[first]}, "
            "but it must be within +-1e200"
        )
    return values
