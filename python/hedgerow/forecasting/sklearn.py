"""`Aggregator` as a scikit-learn estimator. Needs the extra "sklearn"."""

from typing import Any, Self

import numpy as np

from hedgerow._extras import require
from hedgerow._types import Floats
from hedgerow.forecasting.aggregator import Aggregator
from hedgerow.forecasting.rules import Rule
from hedgerow.learners.losses import LossFunction

_base = require("sklearn.base", "sklearn")
_validation = require("sklearn.utils.validation", "sklearn")


class AggregatingRegressor(_base.RegressorMixin, _base.BaseEstimator):  # type: ignore[misc,name-defined]
    """Combines the columns of X, which are forecasts of y, learning from the rows in order.

    `predict` treats every row alike, as scikit-learn requires, so it leaves out the part of the
    offset that follows recent errors. The arguments are those of `hedgerow.aggregate`; for a
    fixed rate, pass a rule such as `functools.partial(hedgerow.FixedShare, eta=0.1)`.

    After fitting, `weights_` has a weight for each column, `online_predictions_` the forecasts made
    on the way through the last call's rows, and `aggregator_` the live `Aggregator`.

    >>> model = AggregatingRegressor(rule="mlpoly").fit([[10, 14]], [13])
    >>> model.predict([[11, 15]])
    array([15.])
    """

    def __init__(
        self,
        rule: Rule = "auto",
        loss: str | LossFunction = "square",
        gradient: bool | LossFunction = True,
        *,
        quantile: float | None = None,
        prior: Any = None,
        forgetting: float | None = None,
    ) -> None:
        self.rule = rule
        self.loss = loss
        self.gradient = gradient
        self.quantile = quantile
        self.prior = prior
        self.forgetting = forgetting

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn from each row in turn."""
        return self._learn(X, y, afresh=True)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Carry on from the rows already learned."""
        return self._learn(X, y, afresh=not hasattr(self, "aggregator_"))

    def predict(self, X: Any) -> Floats:
        """Combine each row with the weights as they stand."""
        _validation.check_is_fitted(self, "aggregator_")
        return self.aggregator_.predict_apart(self._validate(X, reset=False))

    def _learn(self, X: Any, y: Any, *, afresh: bool) -> Self:
        X, y = self._validate(X, y, reset=afresh, y_numeric=True)
        if afresh:
            names = getattr(self, "feature_names_in_", range(X.shape[1]))
            self.aggregator_: Aggregator = Aggregator(names, **self.get_params(deep=False))
        self.online_predictions_ = self.aggregator_.replay(X, y, keep_weights=False).predictions
        self.weights_ = np.array(list(self.aggregator_.weights.values()))
        return self

    def _validate(self, *arrays: Any, **options: Any) -> Any:
        return _validation.validate_data(
            self, *arrays, dtype=np.float64, ensure_all_finite="allow-nan", **options
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.regressor_tags.poor_score = True  # The checks' features are not forecasts of y.
        return tags
