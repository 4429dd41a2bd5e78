"""Combining forecasts online: `aggregate` for a table, `Aggregator` for a live stream.

`hedgerow.forecasting.river` and `hedgerow.forecasting.sklearn` adapt them to those libraries.
"""

from hedgerow.forecasting.aggregator import Aggregator
from hedgerow.forecasting.batch import aggregate
from hedgerow.forecasting.result import Aggregation
from hedgerow.forecasting.summary import Score, Summary

__all__ = ["Aggregation", "Aggregator", "Score", "Summary", "aggregate"]
