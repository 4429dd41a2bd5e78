"""`Aggregator` as a River regressor. Needs the extra "river"."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from hedgerow._extras import require
from hedgerow.forecasting.aggregator import Aggregator
from hedgerow.learners.losses import LossFunction

if TYPE_CHECKING:
    from river import base
else:
    base = require("river.base", "river")


class AggregatingRegressor(base.Regressor):
    """Combines forecasts online: the features themselves, or what River `models` make of them.

    A feature seen for the first time joins as a new expert, and one that is absent sleeps. With no
    forecast at all, the prediction is the last outcome, or 0. The other arguments are those of
    `hedgerow.aggregate`.

    >>> model = AggregatingRegressor(rule="mlpoly")
    >>> model.learn_one({"gam": 10, "gbm": 14}, 13)
    >>> model.predict_one({"gam": 11, "gbm": 15})
    15.0
    """

    def __init__(
        self,
        models: Sequence[base.Regressor] | None = None,
        rule: str = "auto",
        loss: str | LossFunction = "square",
        gradient: bool | LossFunction = True,
        quantile: float | None = None,
        forgetting: float | None = None,
        eta: float | None = None,
        alpha: float | None = None,
    ) -> None:
        self.models = models
        self.rule = rule
        self.loss = loss
        self.gradient = gradient
        self.quantile = quantile
        self.forgetting = forgetting
        self.eta = eta
        self.alpha = alpha
        self._start([0])  # Refuses bad settings now rather than at the first row.
        self._live: Aggregator | None = None
        self._known: set[Any] = set()
        self._last_outcome = 0.0

    @property
    def weights(self) -> dict[Any, float]:
        """Each feature's weight, or each model's by its position."""
        return {} if self._live is None else self._live.weights

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        if row := self._forecasts(x):
            if self._live is None:
                self._live, self._known = self._start(list(row)), set(row)
            if not self._known.issuperset(row):
                for name in [name for name in row if name not in self._known]:
                    self._live.add(name)
                    self._known.add(name)
            self._live.update(row, y)
        if y is not None and not math.isnan(y):
            self._last_outcome = float(y)
            for model in self.models or ():
                model.learn_one(x, y)

    def predict_one(self, x: dict[Any, Any]) -> float:
        row = self._forecasts(x)
        known = row if self._known.issuperset(row) else {n: row[n] for n in row if n in self._known}
        forecast = self._live.predict(known) if self._live and known else math.nan
        if math.isnan(forecast) and row:
            forecast = self._start(list(row)).predict(row)
        return self._last_outcome if math.isnan(forecast) else float(forecast)

    def _forecasts(self, x: dict[Any, Any]) -> dict[Any, Any]:
        if self.models is None:
            return x
        return {k: model.predict_one(x) for k, model in enumerate(self.models)}

    def _start(self, names: list[Any]) -> Aggregator:
        return Aggregator(
            names, self.rule, self.loss, self.gradient,
            quantile=self.quantile, forgetting=self.forgetting, eta=self.eta, alpha=self.alpha,
        )  # fmt: skip

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> "AggregatingRegressor":
        # River would copy a list of models along with all that they have learned.
        copy = super().clone(new_params, include_attributes)
        if copy.models is not None and not include_attributes:
            copy.models = [model.clone() for model in copy.models]
        return copy

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import linear_model, preprocessing

        yield {}
        yield {"rule": "mlpoly"}
        kinds = (linear_model.LinearRegression, linear_model.PARegressor)
        yield {"models": [preprocessing.StandardScaler() | kind() for kind in kinds]}
