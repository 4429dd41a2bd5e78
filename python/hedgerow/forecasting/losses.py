"""What a forecast costs: the built-in losses, and the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from hedgerow._checks import check_flag, refuse
from hedgerow._core import forecasting as core
from hedgerow._types import Floats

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

    def to_core(self) -> core.Loss:
        if self.name == CUSTOM:
            return core.Loss(len(NAMES), 0.5, self._values, self._slopes)
        return core.Loss(NAMES.index(self.name), self.quantile or 0.5, None, None)

    def score(self, forecasts: Floats, outcomes: Floats) -> Floats:
        """The loss of each forecast, in a vector or a rounds x experts matrix with no gaps."""
        matrix = forecasts[:, None] if forecasts.ndim == 1 else forecasts
        return core.score(self.to_core(), matrix, outcomes).reshape(forecasts.shape)

    def _values(self, forecasts: Floats, outcome: float) -> Floats:
        if self.function is None:
            raise ValueError(
                "this Aggregator was saved with a custom loss, and a file holds no code: "
                "call use_loss(function) before it learns again"
            )
        return _evaluate("loss", self.function, forecasts, outcome)

    def _slopes(self, forecasts: Floats, outcome: float) -> Floats:
        if self.derivative is not None:
            return _evaluate("gradient", self.derivative, forecasts, outcome)
        # A central difference that crosses neither the outcome, where losses have their kink, nor
        # 0, where many are undefined.
        distance = np.abs(forecasts - outcome)
        step = 1e-4 * np.where(forecasts == 0, distance, np.minimum(distance, np.abs(forecasts)))
        above, below = forecasts + step, forecasts - step
        rise = np.subtract(*np.split(self._values(np.concatenate([above, below]), outcome), 2))
        return np.asarray(np.divide(rise, above - below, out=step * 0, where=above > below))


def _evaluate(noun: str, function: LossFunction, forecasts: Floats, outcome: float) -> Floats:
    """Call `function` on the whole array, or on each number if that is all it can take."""
    whole: Any
    try:
        # NumPy before 2.4 lets an array of one pass for a number, with a warning.
        whole = function(forecasts.copy(), outcome) if len(forecasts) > 1 else None
    except (TypeError, ValueError):
        whole = None
    if np.shape(whole) != forecasts.shape:
        whole = [function(forecast, outcome) for forecast in forecasts]
    values = np.asarray(whole, dtype=float)
    if values.shape != forecasts.shape:
        raise ValueError(f"the {noun} must return one number for each forecast")
    if not np.abs(values).max() <= 1e200:
        first = np.argmin(np.abs(values) <= 1e200)
        raise ValueError(
            f"the {noun} of forecast {forecasts[first]} for outcome {outcome} is {values[first]}, "
            "but it must be within +-1e200"
        )
    return values
