"""Tables in, and tables of the same kind out: NumPy, pandas, and whatever Narwhals reads."""

import sys
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from hedgerow._types import Floats, Ids


def is_pandas(value: object, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def to_floats(values: Any, what: str) -> Floats:
    """Any array-like as float64, with NaN for whatever its library calls missing."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(float), np.nan)
        array = np.asarray(values)
        if array.dtype == object and "pandas" in sys.modules:
            array = np.where(sys.modules["pandas"].isna(array), np.nan, array)
        if array.dtype.kind not in "fiubO":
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
    return key is None or (key == key) is not True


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

    def numbers(self, names: list[Any]) -> Floats:
        run = self._run(names)
        if run is None:
            chosen = self._frame[names]
        else:
            chosen = self._frame if names == self.names else self._frame.iloc[:, run]
        values = chosen.to_numpy()
        if values.dtype.kind not in "fiub":
            for name, column in chosen.infer_objects().items():
                if column.dtype.kind not in "fiub" and not self._is_numeric_object(column):
                    self._refuse_column(name, column.dtype)
        return to_floats(values, "forecasts")

    def _run(self, names: list[Any]) -> slice | None:
        """Where `names` are, if side by side: pandas takes a slice without copying."""
        first = self.names.index(names[0]) if names and names[0] in self.names else 0
        run = slice(first, first + len(names))
        return run if self.names[run] == names else None

    def _is_numeric_object(self, column: Any) -> bool:
        kinds = ("empty", "floating", "integer", "mixed-integer-float", "decimal")
        return column.isna().all() or self._pandas.api.types.infer_dtype(column) in kinds

    def column(self, name: Any) -> Any:
        return self._frame[name]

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

    def numbers(self, names: list[Any]) -> Floats:
        import polars as pl

        chosen = self._frame if names == self.names else self._frame[names]
        dtypes = chosen.dtypes
        if dtypes.count(dtypes[0]) < len(dtypes) or dtypes[0] != pl.Float64:
            for name, dtype in zip(names, dtypes, strict=True):
                if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
                    self._refuse_column(name, dtype)
            chosen = chosen.cast(pl.Float64)
        return np.asarray(chosen.to_numpy())

    def column(self, name: Any) -> Any:
        return self._frame[name]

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


def as_frame(table: Any) -> Frame:
    if isinstance(table, Frame):
        return table
    if isinstance(table, list | tuple) and table and all(isinstance(r, Mapping) for r in table):
        names = dict.fromkeys(name for row in table for name in row)
        return ColumnsFrame({name: [row.get(name) for row in table] for name in names})
    if isinstance(table, np.ndarray | list | tuple):
        return Frame(table)
    frame: Frame
    if is_pandas(table, "DataFrame"):
        frame = PandasFrame(table)
    elif isinstance(table, Mapping):
        frame = ColumnsFrame(table)
    elif hasattr(table, "collect") or (hasattr(table, "columns") and hasattr(table, "compute")):
        raise ValueError("forecasts is a lazy frame: collect or compute it first")
    elif hasattr(table, "columns"):
        frame = PolarsFrame(table)
    else:
        return Frame(table)
    check_distinct(frame.names)
    return frame
