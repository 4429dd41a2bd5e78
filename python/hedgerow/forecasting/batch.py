"""Combining a whole table of forecasts."""

from collections.abc import Sequence
from typing import Any, Literal, cast

from hedgerow._checks import check_flag
from hedgerow.forecasting.aggregator import Aggregator, play
from hedgerow.forecasting.inputs import read_inputs, refuse_labels
from hedgerow.forecasting.result import Aggregation
from hedgerow.forecasting.rules import Rule
from hedgerow.forecasting.schedule import plan, pooled
from hedgerow.learners.losses import LossFunction


def aggregate(
    forecasts: Any,
    y: Any,
    rule: Rule = "auto",
    loss: str | LossFunction = "square",
    gradient: bool | LossFunction = True,
    *,
    quantile: float | None = None,
    experts: Sequence[Any] | None = None,
    awake: Any = None,
    prior: Any = None,
    forgetting: float | None = None,
    eta: float | None = None,
    alpha: float | None = None,
    delay: Any = 0,
    block: int = 1,
    by: Any = None,
    share: bool | Literal["in_turn"] = False,
    keep_weights: bool = True,
    progress: bool = False,
) -> Aggregation[Aggregator]:
    """Combine each row's forecasts into one, using only the outcomes known before that row.

    - `forecasts`: rounds x experts, oldest first, as a pandas or Polars frame, a mapping of
      columns or an array. Results are of the same kind. A missing forecast sleeps for that round.
    - `y`: the outcomes, or the name of their column. A row without one is still forecast.
    - `rule`: "auto", "mlpoly", "mlprod", "boa", "fixedshare", "hedge" or "adahedge"; or a learner,
      yours or hedgerow's, which is copied; or a function from the number of experts to a learner.
    - `loss`: "square", "absolute", "percentage", "pinball" with a `quantile`, or a function of
      (forecast, outcome).
    - `gradient`: learn from the loss's slope, and so compete with the best mix of experts and not
      only the best one. For a custom loss it may be the derivative; otherwise that is estimated.
    - `experts`: the columns to combine; by default, all but dates and those that other
      arguments name.
    - `awake`: each forecast's activity in [0, 1], which multiplies its weight and its regret.
    - `prior`: a positive weight for each expert, by name or in order, that multiplies the rule's.
    - `forgetting`, `eta`, `alpha`: passed to the rule's learner. "auto" takes none.
    - `delay`: how many more rows are forecast before an outcome is known: a number, one for each
      row, or a column's name. `block`: outcomes arrive together, after each run of so many rows.
    - `by`: a column, several, or a key for each row. Each series is then combined on its own,
      and `forecasts` may be a Dask dataframe (see docs/distributed.md).
    - `share`: with `by`, let each series also learn from the others' earlier dates. In a table
      without dates, "in_turn" says that each series ends before the next begins.
    - `keep_weights`: whether to keep the weights of every round.

    >>> table = {"low": [9, 10, 11, 12], "high": [13, 14, 15, 16], "y": [10, 11, 12, None]}
    >>> result = aggregate(table, "y", rule="mlpoly")
    >>> result.predictions.round(2)
    array([11.  , 10.  , 12.43, 12.63])
    """
    if hasattr(type(forecasts), "__dask_graph__") and hasattr(forecasts, "columns"):
        from hedgerow.forecasting.partitions import aggregate_partitions

        options = {
            "rule": rule, "loss": loss, "gradient": gradient, "quantile": quantile,
            "experts": experts, "awake": awake, "prior": prior, "forgetting": forgetting,
            "eta": eta, "alpha": alpha, "delay": delay, "block": block, "by": by, "share": share,
            "keep_weights": keep_weights, "progress": progress,
        }  # fmt: skip
        # Its lazy result has the same columns, but no summary, plot or aggregator.
        return cast(Aggregation[Aggregator], aggregate_partitions(aggregate, forecasts, y, options))

    inputs = read_inputs(forecasts, y, experts=experts, awake=awake, by=by, delay=delay)
    if experts is None:
        refuse_labels(inputs)
    schedule = plan("aggregate", inputs, delay, block)
    live = Aggregator(
        inputs.names, rule, loss, gradient,
        quantile=quantile, prior=prior, forgetting=forgetting, eta=eta, alpha=alpha,
    )  # fmt: skip
    if share != "in_turn" and not check_flag("aggregate", "share", share):
        return play(live, inputs, schedule, None, keep_weights, progress)
    if by is None:
        raise ValueError("share needs by, to tell the series apart")
    together = pooled(schedule, share == "in_turn")
    return play(live, inputs, schedule, together, keep_weights, progress)
