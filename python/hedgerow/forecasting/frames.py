"""Tables in, and tables of the same kind out: NumPy, pandas, and whatever Narwhals reads."""

import datetime
import sys
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from hedgerow._arrays import without_tensor
from hedgerow._types import Floats, Ids
from hedgerow.forecasting.labels import DATE_NAMES
from hedgerow.forecasting.times import DAY, read_times


def is_pandas(value: object, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def to_floats(values: Any, what: str) -> Floats:
    """Any array-like as float64, with NaN for whatever its library calls missing."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(float), np.nan)
        array = np.asarray(without_tensor(values))
        if array.dtype == object and "pandas" in sys.modules:
            array = np.where(sys.modules["pandas"].isna(array), np.nan, array)
        if array.dtype.kind not in "fiubO" and not np.can_cast(array.dtype, float):
            raise TypeError(f"found {array.dtype}")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be numbers: {error}") from None


def listing(names: Sequence[Hashable]) -> str:
    return ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")


def check_distinct(names: Sequence[Hashable]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"names must differ, but these are repeated: {listing(repeated)}")


def first_rows(keys: Any) -> Ids:
    """For each row, the first row with the same key."""
    firsts: dict[Any, int] = {}
    array = np.asarray(keys)
    if array.dtype == object:
        found = [-1 if _is_missing(k) else firsts.setdefault(k, i) for i, k in enumerate(array)]
        return np.array(found, dtype=np.int64)
    _, first, inverse = np.unique(array, return_index=True, return_inverse=True)
    return np.where(array == array, first[inverse], -1)


def _is_missing(key: object) -> bool:
    same = key == key
    return key is None or not (isinstance(same, bool | np.bool_) and same)


class Frame:
    """A rounds x columns array. The subclasses have named columns."""

    named = False
    by_columns = False  # Whether `wrap_table` is quicker on an array stored by columns.
    index: Any = None

    def __init__(self, values: Any) -> None:
        self._values = to_floats(values, "forecasts")
        if self._values.ndim != 2:
            raise ValueError(
                f"forecasts must be a table of rounds x experts, not of shape {self._values.shape}"
            )
        self.rows = len(self._values)
        self.names: list[Any] = list(range(self._values.shape[1]))

    def numbers(self, names: list[Any]) -> Floats:
        return self._values if names == self.names else self._values[:, names]

    def column(self, name: Any) -> Any:
        return self._values[:, name]

    def align(self, other: Any, what: str) -> Any:
        """`other` with its rows in this table's order."""
        return other

    def first_rows(self, names: list[Any]) -> Ids:
        """For each row, the first with the same values in these columns; -1 if one is missing."""
        codes = np.array([first_rows(self.column(name)) for name in names])
        joint = np.unique(codes, axis=1, return_inverse=True)[1].ravel()
        return np.where((codes < 0).any(axis=0), -1, first_rows(joint))

    def label_names(self) -> list[Any]:
        """The columns that do not hold numbers, and the levels of the index that are not dates."""
        return []

    def times(self, name: Any) -> list[Floats]:
        """Each way of reading a column as dates."""
        return read_times(self.column(name))

    def dated_columns(self, skipped: list[Any]) -> dict[Any, list[Floats]]:
        """Those of dates, and those of numbers under a name such as "date"."""
        labels = self.label_names()
        dated = {n: times for n in labels if n not in skipped and (times := self.times(n))}
        for name in sorted(DATE_NAMES.intersection(self.names).difference(labels, skipped)):
            dated[name] = [DAY * self.numbers([name])[:, 0]]
        return dated

    def index_times(self, skipped: list[Any]) -> list[Floats]:
        """The dates that the rows have apart from their columns."""
        return []

    def wrap_column(self, values: Floats, name: str) -> Any:
        return values

    def wrap_table(self, values: Floats, names: list[Any]) -> Any:
        return values

    def require(self, names: Sequence[Any]) -> None:
        known = set(self.names)
        if absent := [name for name in names if name not in known]:
            raise ValueError(
                f"the table has no column {listing(absent)}; its columns are {listing(self.names)}"
            )

    def _refuse_column(self, name: Any, dtype: object) -> NoReturn:
        raise ValueError(
            f"column {name!r} holds {dtype}, not numbers: drop it, or name the forecast columns "
            "with experts=[...]"
        )


class PandasFrame(Frame):
    named = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._pandas = sys.modules["pandas"]
        self.index, self.rows, self.names = frame.index, len(frame), frame.columns.tolist()
        dtypes = frame.dtypes.values
        odd = {dtype for dtype in set(dtypes) if dtype.kind not in "fiub"}
        self._odd = [n for n, d in zip(self.names, dtypes, strict=True) if d in odd] if odd else []

    def numbers(self, names: list[Any]) -> Floats:
        run = self._run(names)
        if run is None:
            chosen = self._frame[names]
        else:
            chosen = self._frame if names == self.names else self._frame.iloc[:, run]
        odd = [name for name in self._odd if name in names]
        for name in odd:
            if not self._is_numeric_object(self._frame[name]):
                self._refuse_column(name, self._frame[name].dtype)
        if not odd:
            with suppress(TypeError, ValueError):  # Older pandas cannot make its NA a float.
                return np.asarray(chosen.to_numpy(float))
        return to_floats(chosen.to_numpy(), "forecasts")

    def _run(self, names: list[Any]) -> slice | None:
        """Where `names` are, if side by side: pandas takes a slice without copying."""
        first = self.names.index(names[0]) if names and names[0] in self.names else 0
        run = slice(first, first + len(names))
        return run if self.names[run] == names else None

    def _is_numeric_object(self, column: Any) -> bool:
        kinds = ("empty", "floating", "integer", "mixed-integer-float", "decimal", "boolean")
        return column.isna().all() or self._pandas.api.types.infer_dtype(column) in kinds

    def column(self, name: Any) -> Any:
        return self._frame[name] if name in self.names else self.index.get_level_values(name)

    def label_names(self) -> list[Any]:
        if self.index.nlevels == 1:
            return self._odd
        levels = self.index.levels
        return self._odd + [level.name for level in levels if not self._is_dated(level)]

    def times(self, name: Any) -> list[Floats]:
        return self._times(self._frame[name]) if name in self.names else []

    def index_times(self, skipped: list[Any]) -> list[Floats]:
        for k in range(self.index.nlevels):
            level = self.index.get_level_values(k)
            if level.name not in skipped and (times := self._times(level)):
                return times
        return []

    def _is_dated(self, values: Any) -> bool:
        return values.dtype.kind == "M" or isinstance(values.dtype, self._pandas.PeriodDtype)

    def _times(self, values: Any) -> list[Floats]:
        if isinstance(values.dtype, self._pandas.PeriodDtype):
            values = self._pandas.PeriodIndex(values).to_timestamp()
        if values.dtype.kind == "M":
            moments = self._pandas.DatetimeIndex(values)
            return read_times(moments.tz_convert(None) if moments.tz else moments)
        return [] if values.dtype.kind in "fiub" else read_times(values)

    def align(self, other: Any, what: str) -> Any:
        labelled = is_pandas(other, "Series") or is_pandas(other, "DataFrame")
        if not labelled or other.index.equals(self.index):
            return other
        if other.index.is_unique and self.index.isin(other.index).all():
            return other.reindex(self.index)
        raise ValueError(
            f"{what} and the forecasts have different indexes: reindex {what} to match by label, "
            "or pass its .to_numpy() to match by position"
        )

    def first_rows(self, names: list[Any]) -> Ids:
        groups = self._frame.groupby(names, sort=False, observed=True).ngroup().to_numpy()
        return first_rows(groups)

    def wrap_column(self, values: Floats, name: str) -> Any:
        return self._pandas.Series(values, self.index, name=name, copy=False)

    def wrap_table(self, values: Floats, names: list[Any]) -> Any:
        run = self._run(names)
        columns = names if run is None else self._frame.columns[run]
        return self._pandas.DataFrame(values, self.index, columns, copy=False)

    def require(self, names: Sequence[Any]) -> None:
        super().require([name for name in names if name is None or name not in self.index.names])


class PolarsFrame(Frame):
    """Also any other frame that Narwhals can turn into one. Missing values come back as null."""

    named = by_columns = True

    def __init__(self, frame: Any) -> None:
        import polars as pl

        self._backend = None
        if not isinstance(frame, pl.DataFrame):
            import narwhals as nw

            wrapped = nw.from_native(frame, eager_only=True)
            self._backend, frame = wrapped.implementation, wrapped.to_polars()
        self._frame: pl.DataFrame = frame
        self.rows, self.names = frame.height, frame.columns
        dtypes = frame.dtypes
        kinds: set[Any] = set(map(type, dtypes))
        odd = {kind for kind in kinds if not kind.is_numeric()} - {pl.Boolean, pl.Null}
        pairs = zip(self.names, dtypes, strict=True)
        self._odd = {name: dtype for name, dtype in pairs if type(dtype) in odd} if odd else {}
        self._all_floats = kinds == {pl.Float64}

    def numbers(self, names: list[Any]) -> Floats:
        import polars as pl

        for name, dtype in self._odd.items():
            if name in names:
                self._refuse_column(name, dtype)
        chosen = self._frame if names == self.names else self._frame[names]
        return np.asarray((chosen if self._all_floats else chosen.cast(pl.Float64)).to_numpy())

    def column(self, name: Any) -> Any:
        return self._frame[name]

    def label_names(self) -> list[Any]:
        return list(self._odd)

    def first_rows(self, names: list[Any]) -> Ids:
        import polars as pl

        keys = [str(k) for k in range(len(names))]
        numbered = pl.DataFrame(dict(zip(keys, self._frame[names], strict=True))).with_row_index()
        first = pl.col("index").cast(pl.Int64).min().over(keys)
        known = pl.all_horizontal(pl.col(keys).is_not_null())
        return np.asarray(numbered.select(pl.when(known).then(first).otherwise(-1))).ravel()

    def wrap_column(self, values: Floats, name: str) -> Any:
        import narwhals as nw
        import polars as pl

        column = pl.Series(name, values, nan_to_null=True)
        if self._backend is None:
            return column
        return nw.new_series(name, column.to_arrow(), backend=self._backend).to_native()

    def wrap_table(self, values: Floats, names: list[Any]) -> Any:
        import narwhals as nw
        import polars as pl

        # Slices of one series share its memory, where pl.from_numpy would copy each column.
        cells, rows = pl.Series(values.ravel(order="F")), len(values)
        table = pl.DataFrame(
            [cells.slice(k * rows, rows).alias(str(name)) for k, name in enumerate(names)]
        )
        if self._backend is None:
            return table
        return nw.from_arrow(table, backend=self._backend).to_native()


class ColumnsFrame(Frame):
    """A mapping from names to columns. Results are NumPy arrays."""

    named = True

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        shapes = {np.shape(column) for column in columns.values()}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
            raise ValueError("the columns of forecasts must be sequences of one length")
        self._columns, self.rows, self.names = columns, shape[0], list(columns)

    def numbers(self, names: list[Any]) -> Floats:
        return np.array([to_floats(self.column(name), f"column {name!r}") for name in names]).T

    def column(self, name: Any) -> Any:
        return self._columns[name]

    def label_names(self) -> list[Any]:
        kinds = str | datetime.date | np.datetime64
        firsts = {name: next(iter(column), None) for name, column in self._columns.items()}
        return [name for name, first in firsts.items() if isinstance(first, kinds)]


def as_frame(table: Any) -> Frame:
    if isinstance(table, Frame):
        return table
    if isinstance(table, list | tuple) and table and all(isinstance(r, Mapping) for r in table):
        names = dict.fromkeys(name for row in table for name in row)
        return ColumnsFrame({name: [row.get(name) for row in table] for name in names})
    if isinstance(table, np.ndarray) and table.dtype.names:
        return ColumnsFrame({name: table[name] for name in table.dtype.names})
    if isinstance(table, np.ndarray | list | tuple):
        return Frame(table)
    frame: Frame
    if is_pandas(table, "DataFrame"):
        frame = PandasFrame(table)
    elif isinstance(table, Mapping):
        frame = _from_mapping(table)
    elif hasattr(table, "collect") or (hasattr(table, "columns") and hasattr(table, "compute")):
        raise ValueError("forecasts is a lazy frame: collect or compute it first")
    elif hasattr(table, "columns"):
        frame = PolarsFrame(table)
    else:
        return Frame(table)
    check_distinct(frame.names)
    return frame


def _from_mapping(columns: Mapping[Any, Any]) -> Frame:
    """pandas Series are matched by label, as pandas itself would."""
    if not any(is_pandas(column, "Series") for column in columns.values()):
        return ColumnsFrame(columns)
    return PandasFrame(sys.modules["pandas"].DataFrame(dict(columns)))
