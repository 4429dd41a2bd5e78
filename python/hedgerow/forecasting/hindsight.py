"""The rows that can be scored, and what each expert and the uniform mix lost on them."""

import numpy as np
from numpy.typing import NDArray

from hedgerow._types import Floats, Ids
from hedgerow.forecasting.inputs import Inputs
from hedgerow.learners.losses import Loss

MAX_VALUE = 1e100  # As in the core, which takes a larger forecast for a missing one.


class Hindsight:
    def __init__(self, inputs: Inputs, loss: Loss, own_losses: Floats) -> None:
        self.inputs, self.loss = inputs, loss
        self.rows: Ids = np.flatnonzero(~np.isnan(own_losses))
        if not len(self.rows):
            raise ValueError("no row has both a forecast and an outcome, so nothing can be scored")
        self.own_losses = own_losses[self.rows]
        self.outcomes = inputs.outcomes[self.rows]

        forecasts = inputs.forecasts[self.rows]
        self.awake = np.abs(forecasts) <= MAX_VALUE
        if inputs.awake is None:
            activity = self.awake
        else:
            self.awake &= inputs.awake[self.rows] > 0
            activity = np.where(self.awake, inputs.awake[self.rows], 0)
        forecasts[~self.awake] = 0
        uniform = np.einsum("tk,tk->t", forecasts, activity) / activity.sum(axis=1)

        # A gap is filled with the uniform mix, which any loss can score.
        np.copyto(forecasts, uniform[:, None], where=~self.awake)
        self.forecasts = forecasts
        self.uniform_losses = loss.score(uniform, self.outcomes)
        self.expert_losses = loss.score(forecasts, self.outcomes)

    def series(self) -> list[Ids] | list[slice]:
        """Positions among the scored rows, for each series."""
        if self.inputs.series is None:
            return [slice(None)]
        keys = self.inputs.series[self.rows]
        order = np.argsort(keys, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)

    def regulars(self, rows: Ids | slice) -> NDArray[np.bool_]:
        """The experts with so few gaps that, once those are filled, the record is their own."""
        counts = self.awake[rows].sum(axis=0)
        return np.asarray(counts >= 0.9 * counts.max())
