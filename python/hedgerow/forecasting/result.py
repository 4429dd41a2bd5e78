"""What `aggregate` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from hedgerow._checks import check_count
from hedgerow._types import Floats
from hedgerow.forecasting.hindsight import Hindsight
from hedgerow.forecasting.inputs import Inputs
from hedgerow.forecasting.summary import Summary, summarise
from hedgerow.learners.losses import Loss

if TYPE_CHECKING:
    from matplotlib.figure import Figure


Live = TypeVar("Live")  # Always Aggregator, whose module imports this one.


class Combined(NamedTuple):
    """What a rule made of each row."""

    predictions: Floats
    offsets: Floats
    losses: Floats
    weights: Floats | None


@dataclass(eq=False, repr=False)
class Aggregation(Generic[Live]):
    """The combined forecasts of a table, in its kind of container and with its index.

    In every row, prediction = sum of weight * forecast + offset. `summary` and `plot` read the
    table again, so do not change it in place before calling them.
    """

    rule: str
    _loss: Loss
    _inputs: Inputs
    _combined: Combined
    _aggregator: Live | None
    repeats_dates: bool = False
    """Whether `replay` was given a date that its aggregator had already learned from."""

    @property
    def names(self) -> list[Any]:
        """The experts, in the order of the columns of `weights`."""
        return list(self._inputs.names)

    @cached_property
    def predictions(self) -> Any:
        """Each row's combined forecast; missing where no expert made one."""
        return self._inputs.frame.wrap_column(self._combined.predictions, "prediction")

    @cached_property
    def offsets(self) -> Any:
        """What "auto" added to the weighted mean. Other rules add 0."""
        return self._inputs.frame.wrap_column(self._combined.offsets, "offset")

    @cached_property
    def losses(self) -> Any:
        """Each prediction's true loss; missing where it or the outcome is."""
        return self._inputs.frame.wrap_column(self._combined.losses, "loss")

    @cached_property
    def weights(self) -> Any:
        """Rounds x experts. A row sums to 1, or is all 0 if no expert made a forecast."""
        if self._combined.weights is None:
            raise ValueError("the weights were not kept: pass keep_weights=True")
        return self._inputs.frame.wrap_table(self._combined.weights, self._inputs.names)

    @property
    def aggregator(self) -> Live:
        """The live `Aggregator` that has learned this table, to carry on with or to save."""
        if self._aggregator is None:
            raise ValueError("with by= there is no single Aggregator: keep one for each series")
        return self._aggregator

    @property
    def mean_loss(self) -> float:
        """The mean true loss, over the rows with a prediction and an outcome."""
        return _known_mean(self._combined.losses)

    @property
    def rmse(self) -> float:
        """The root mean squared error over the same rows, whatever the loss."""
        return math.sqrt(_known_mean((self._combined.predictions - self._inputs.outcomes) ** 2))

    def summary(self, switches: int = 5) -> Summary:
        """The mean loss beside those of the oracles, which are chosen in hindsight.

        They are the uniform mix, the best expert, the best fixed convex mix, and the best sequence
        of experts with at most `switches` changes. With `by=`, each series has its own oracles.
        """
        switches = check_count("summary", "switches", switches, 0, 10**9)
        return summarise(self.rule, self._hindsight(), switches)

    def plot(self, top: int = 8) -> "Figure":
        """The weights, cumulative loss and regret over time, naming the `top` experts."""
        from hedgerow.forecasting.plots import draw

        top = check_count("plot", "top", top, 1, 10)
        return draw(self.rule, self._hindsight(), self._combined.weights, top)

    def _hindsight(self) -> Hindsight:
        return Hindsight(self._inputs, self._loss, self._combined.losses)

    def __repr__(self) -> str:
        rows, experts = self._inputs.forecasts.shape
        return (
            f"<Aggregation: {self.rule}, {rows:,} rows, {experts:,} experts, "
            f"mean {self._loss.name} loss {self.mean_loss:.6g}>"
        )


def _known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan
