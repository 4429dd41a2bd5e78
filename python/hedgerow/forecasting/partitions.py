"""`aggregate(by=)` over a Dask dataframe."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd

from hedgerow.errors import BadValue
from hedgerow.forecasting.errors import RowError
from hedgerow.forecasting.inputs import read_inputs, refuse_labels

_PARTITION, _POSITION, _INDEX, _ERROR = (
    f"_hedgerow_{name}" for name in ("partition", "position", "index", "error")
)
_RESULTS = ("prediction", "offset", "loss")


@dataclass(frozen=True, eq=False)
class LazyAggregation:
    """Like `Aggregation`, as Dask collections with the input's index, order and partitions."""

    names: list[Any]
    """The experts, in the order of the columns of `weights`."""
    _frame: Any = field(repr=False)

    @property
    def predictions(self) -> Any:
        """Each row's combined forecast."""
        return self._frame["prediction"]

    @property
    def offsets(self) -> Any:
        """What "auto" added to the weighted mean."""
        return self._frame["offset"]

    @property
    def losses(self) -> Any:
        """Each prediction's true loss."""
        return self._frame["loss"]

    @property
    def weights(self) -> Any:
        """Rounds x experts."""
        names = dict(zip(_weight_columns(self.names), self.names, strict=True))
        if not set(names) <= set(self._frame.columns):
            raise ValueError("the weights were not kept: pass keep_weights=True")
        return self._frame[list(names)].rename(columns=names)

    @property
    def mean_loss(self) -> float:
        """Computes the mean true loss."""
        return float(self.losses.mean().compute())

    @property
    def rmse(self) -> float:
        """Computes the root mean squared error."""
        return math.sqrt((self._frame[_ERROR] ** 2).mean().compute())

    def persist(self) -> "LazyAggregation":
        """Compute now and hold the result, so that reading several parts computes it once."""
        return LazyAggregation(self.names, self._frame.persist())


def aggregate_partitions(
    aggregate: Callable[..., Any], table: Any, y: Any, options: dict[str, Any]
) -> LazyAggregation:
    """Bring each series' rows together, in order; `aggregate` them; and send the results back."""
    by, levels = options["by"], list(table._meta.index.names)
    keys = list(by) if isinstance(by, list | tuple) else [by]
    known = {*table.columns, *levels}
    if by is None or not all(np.isscalar(name) and name in known for name in [y, *keys]):
        raise ValueError(
            "aggregate: with a Dask dataframe, y and by must name its columns; "
            "for one series, pass frame.compute()"
        )
    if options["share"] or options["awake"] is not None or not np.isscalar(options["delay"]):
        raise ValueError(
            "aggregate: a Dask dataframe takes neither share nor awake (mark a sleeping expert "
            "with a missing forecast), and its delay must be a number or a column's name"
        )
    options = {**options, "progress": False}
    if options["experts"] is None:
        options["experts"] = _find_experts(table, y, by, options["delay"])
    # Refuses bad settings now, and not once for each partition.
    names = aggregate(table._meta, y, **options).names

    numbered = table.map_partitions(_number_rows, meta=_number_rows(table._meta, {"number": 0}))
    index_columns = dict(zip(levels, _index_columns(levels), strict=True))
    gathered = numbered.shuffle(on=[k if k in table.columns else index_columns[k] for k in keys])
    meta = _combine(gathered._meta, aggregate, y, options, levels)
    combined = gathered.map_partitions(_combine, aggregate, y, options, levels, meta=meta)
    homes = [*range(table.npartitions), table.npartitions - 1]
    returned = combined.set_index(_PARTITION, divisions=homes)
    meta = _restore_rows(returned._meta, levels)
    parts = returned.map_partitions(_restore_rows, levels, meta=meta).to_delayed()
    divisions = table.divisions if table.known_divisions else None
    return LazyAggregation(names, dd.from_delayed(parts, meta, divisions, verify_meta=False))


def _find_experts(table: Any, y: Any, by: Any, delay: Any) -> list[Any]:
    """From the first partition with rows: only values tell text dates and labels from forecasts."""
    parts = (table.partitions[k].compute() for k in range(table.npartitions))
    inputs = read_inputs(next(filter(len, parts), table._meta), y, by=by, delay=delay)
    refuse_labels(inputs)
    return inputs.names


def _weight_columns(names: list[Any]) -> list[str]:
    return [f"weight {position}" for position in range(len(names))]


def _index_columns(levels: list[Any]) -> list[str]:
    return [f"{_INDEX}_{position}" for position in range(len(levels))]


def _number_rows(part: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
    place = {_PARTITION: partition_info["number"], _POSITION: np.arange(len(part))}
    for level, name in enumerate(_index_columns(list(part.index.names))):
        place[name] = part.index.get_level_values(level)
    return part.assign(**place)


def _combine(
    part: pd.DataFrame,
    aggregate: Callable[..., Any],
    y: Any,
    options: dict[str, Any],
    levels: list[Any],
) -> pd.DataFrame:
    part = part.sort_values([_PARTITION, _POSITION])
    places = part[[_PARTITION, _POSITION, *_index_columns(levels)]].reset_index(drop=True)

    def place(row: int) -> str:
        partition, position = places[[_PARTITION, _POSITION]].iloc[row]
        return f"row {position} of partition {partition}"

    try:
        result = aggregate(part.drop(columns=places.columns), y, **options)
    except RowError as error:
        raise ValueError(place(error.args[0]) + error.args[1]) from None
    except BadValue as bad:
        if bad.row is None:
            raise
        raise bad.replace(row=int(places[_POSITION].iloc[bad.row]), place=place(bad.row)) from None
    found = (result.predictions, result.offsets, result.losses)
    columns = {name: column.to_numpy() for name, column in zip(_RESULTS, found, strict=True)}
    columns[_ERROR] = columns["prediction"] - part[y].to_numpy(float, na_value=np.nan)
    if options["keep_weights"]:
        columns.update(zip(_weight_columns(result.names), result.weights.to_numpy().T, strict=True))
    return pd.concat([places, pd.DataFrame(columns)], axis=1)


def _restore_rows(part: pd.DataFrame, levels: list[Any]) -> pd.DataFrame:
    ordered = part.sort_values(_POSITION).drop(columns=_POSITION)
    return ordered.set_index(_index_columns(levels)).rename_axis(levels)
