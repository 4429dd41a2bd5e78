"""Arrays, sparse matrices and dataframes as the core's payoff matrices."""

import itertools
import re
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hedgerow._arrays import without_tensor
from hedgerow._core import games as core

MAX_STRATEGIES = 20_000_000

# What Polars and pandas call a first column that has no name in its file: a saved index.
_UNNAMED = ("", "Unnamed: 0")
_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")

Labels = Sequence[Hashable] | None


@dataclass
class Payoffs:
    matrix: Any  # An array of float32 or float64, or a canonical CSR array.
    row_labels: Labels = None
    column_labels: Labels = None

    @property
    def transposed(self) -> bool:
        """Whether the core gets the transpose, in which a Fortran-order array has plain rows."""
        return isinstance(self.matrix, np.ndarray) and not _has_plain_rows(self.matrix)

    def game(self, sign: float) -> core.Game:
        matrix = self.matrix
        if isinstance(matrix, np.ndarray):
            return _dense_game(matrix.T if self.transposed else matrix, sign)
        indices = matrix.indices.astype(np.int32, copy=False)
        return core.Game(matrix.data, indices, matrix.indptr.astype(np.int64), matrix.shape, sign)

    def refuse_bad_entry(self) -> NoReturn:
        """Name the first entry that the core refused."""
        if isinstance(self.matrix, np.ndarray):
            row, column = _first_bad_entry(self.matrix)
        else:
            position = _first_bad_entry(self.matrix.data[:, None])[0]
            row = int(np.searchsorted(self.matrix.indptr, position, side="right")) - 1
            column = int(self.matrix.indices[position])
        row_name = row if self.row_labels is None else self.row_labels[row]
        column_name = column if self.column_labels is None else self.column_labels[column]
        _refuse(
            f"row {row_name!r}, column {column_name!r} is {self.matrix[row, column]}, but payoffs "
            f"must be finite and within +-{core.MAX_PAYOFF:g}"
        )


def _dense_game(matrix: NDArray[Any], sign: float) -> core.Game:
    """A large array that is nearly all zeros is solved faster as a sparse one."""
    height, width = matrix.shape

    def nearly_empty(nonzero: NDArray[Any]) -> bool:
        return bool(np.count_nonzero(nonzero) <= nonzero.size / 32)

    if min(height, width) >= 128 and nearly_empty(matrix[:: height // 8]):
        nonzero = matrix != 0
        if nearly_empty(nonzero):
            rows, columns = np.divmod(np.flatnonzero(nonzero), width)
            starts = np.searchsorted(rows, np.arange(height + 1))
            values = matrix[rows, columns].astype(np.float64)
            return core.Game(values, columns.astype(np.int32), starts, (height, width), sign)
    return core.Game(matrix, sign)


def _first_bad_entry(matrix: NDArray[Any]) -> tuple[int, int]:
    """The row and column of the first payoff that is NaN or too large."""
    step = max(1, (1 << 20) // matrix.shape[1])
    for first in range(0, len(matrix), step):
        bad = ~(np.abs(matrix[first : first + step], dtype=np.float64) <= core.MAX_PAYOFF)
        if bad.any():
            row, column = divmod(int(bad.argmax()), matrix.shape[1])
            return first + row, column
    raise RuntimeError("solve_game: the matrix changed during the call")


def read_payoffs(matrix: Any) -> Payoffs:
    if type(matrix) is not np.ndarray:
        sparse = sys.modules.get("scipy.sparse")  # If it was never imported, this is not one.
        if sparse is not None and sparse.issparse(matrix):
            return Payoffs(_read_sparse(matrix))
        if hasattr(type(matrix), "collect"):
            _refuse("the matrix is a lazy frame: pass the result of its collect()")
        if hasattr(matrix, "columns"):
            return _read_frame(matrix)
    return Payoffs(_read_dense(without_tensor(matrix)))


def _refuse(problem: str) -> NoReturn:
    raise ValueError(f"solve_game: {problem}") from None


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        _refuse(f"the matrix is empty: its shape is {shape}, and each player needs a strategy")
    if len(shape) != 2:
        _refuse(f"the matrix needs two dimensions, but its shape is {shape}")
    if max(shape) > MAX_STRATEGIES:
        _refuse(f"a player may have {MAX_STRATEGIES:,} strategies, but the shape is {shape}")


def _has_plain_rows(array: NDArray[Any]) -> bool:
    return array.strides[1] == array.itemsize


def _read_dense(matrix: Any) -> NDArray[Any]:
    try:
        array = np.asarray(matrix)
    except ValueError:
        array = _nested_cells(matrix)
    if array.ndim == 0:
        _refuse(f"the matrix needs rows of numbers, received {matrix!r:.80}")
    _check_shape(array.shape)
    if array.dtype.kind not in "biuf":
        array = _numbers_from_objects(
            array if array.dtype == object else np.asarray(matrix, object)
        )
    if hasattr(matrix, "filled") and np.ma.is_masked(matrix):
        array = np.where(matrix.mask, np.nan, array)  # What lies under a mask is not data.
    exact = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    if array.dtype == exact and array.flags.aligned and array.itemsize in array.strides:
        return array
    with np.errstate(over="ignore"):
        return np.array(array, dtype=exact, order="C")


def _nested_cells(rows: Any) -> NDArray[Any]:
    """Rows that NumPy could not stack: either their lengths differ or a cell is a sequence."""
    rows = [list(row) if np.iterable(row) else [row] for row in rows]
    width = len(rows[0])
    for index, row in enumerate(rows):
        if len(row) != width:
            _refuse(
                f"the matrix is ragged: row {index} has length {len(row)}, but row 0 has {width}"
            )
    return np.fromiter(itertools.chain(*rows), object).reshape(len(rows), width)


def _numbers_from_objects(cells: NDArray[Any]) -> NDArray[Any]:
    numbers = np.empty(cells.shape)
    for (row, column), cell in np.ndenumerate(cells):
        try:
            if isinstance(cell, str | bytes | np.complexfloating):
                raise TypeError
            numbers[row, column] = float(cell)
        except (TypeError, ValueError, OverflowError):
            _refuse(f"row {row}, column {column} is {cell!r:.80}, which is not a real float64")
    return numbers


def _read_sparse(matrix: Any) -> Any:
    from scipy.sparse import csr_array

    _check_shape(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        _refuse(f"payoffs must be real numbers, but their type is {matrix.dtype}")
    # A small or nearly full matrix is faster dense, and no larger.
    if matrix.shape[0] * matrix.shape[1] <= max(4096, 1.5 * matrix.nnz):
        return _read_dense(matrix.toarray())
    rows = matrix.tocsr()
    # A new object over the same memory, so that the caller's is never changed or taken on trust.
    values = np.ascontiguousarray(rows.data, dtype=np.float64)
    rows = csr_array((values, rows.indices, rows.indptr), shape=rows.shape)
    rows.check_format(full_check=True)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _check_labels(name: Hashable, labels: list[Any]) -> None:
    """One mistyped payoff turns its whole column into text, which must not pass for labels."""
    words = [row for row, label in enumerate(labels) if not _NUMERAL.fullmatch(str(label))]
    if 0 < len(words) <= len(labels) / 2:
        _refuse(
            f"row {words[0]}, column {name!r} is {labels[words[0]]!r:.80}, in a column of numbers; "
            "if that column holds the rows' labels, rename it to ''"
        )


def _read_frame(native: Any) -> Payoffs:
    """Row labels come from a first column that is text or unnamed, or else a pandas index."""
    import narwhals as nw

    index = getattr(native, "index", None)
    row_labels = None if index is None else list(index)
    names = list(getattr(native, "column_names", native.columns))
    unnamed = bool(names) and names[0] in _UNNAMED
    if (
        index is not None
        and not unnamed
        and all(dtype.kind in "biuf" for dtype in set(native.dtypes))
    ):
        array = native.to_numpy()
        if array.dtype == object:
            array = native.to_numpy(dtype=np.float64, na_value=np.nan)
        return Payoffs(_read_dense(array), row_labels, names)

    frame = nw.from_native(native, eager_only=True)
    is_number = [kind.is_numeric() or kind == nw.Boolean for kind in frame.schema.dtypes()]
    text = nw.String, nw.Categorical, nw.Enum
    if len(names) > 1 and (unnamed or frame.schema.dtypes()[0] in text):
        row_labels, frame = frame[:, 0].to_list(), frame[:, 1:]
        if not unnamed:
            _check_labels(names[0], row_labels)
        names, is_number = names[1:], is_number[1:]
    _check_shape(frame.shape)
    if not all(is_number):
        name = names[is_number.index(False)]
        _refuse(
            f"column {name!r} has type {frame.schema[name]}; payoffs need a numeric type, and "
            "only a first column of text may hold the rows' labels"
        )
    if set(frame.schema.dtypes()) not in ({nw.Float32}, {nw.Float64}):
        frame = frame.select(nw.all().cast(nw.Float64))
    return Payoffs(_read_dense(frame.to_numpy()), row_labels, names)
