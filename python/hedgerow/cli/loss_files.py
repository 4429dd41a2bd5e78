"""A file of losses, and what a saved learner remembers of the file it came from."""

import hashlib
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._files import read_array
from hedgerow._types import Settings

if TYPE_CHECKING:
    from hedgerow.tables import Table

_LOSSES_FINGERPRINTED = 1 << 22
_OPENING_ROWS = 8


@dataclass(frozen=True)
class LossFile:
    """Rounds x experts. `columns` are the table's columns that hold the experts."""

    path: Path
    matrix: NDArray[Any]
    table: "Table | None" = None
    columns: tuple[int, ...] = ()

    @property
    def names(self) -> list[str] | None:
        if self.table is None or not self.table.has_header:
            return None
        return [self.table.names[column] for column in self.columns]

    @property
    def skipped_columns(self) -> list[str]:
        used = set(self.columns)
        return [n for i, n in enumerate(self.table.names) if i not in used] if self.table else []

    def place(self, row: int, expert: int) -> str:
        if self.table is None:
            return f"{self.path}, row {row}, expert {expert}"
        return self.table.place(row, self.columns[expert])

    def in_order_of(self, names: list[str] | None) -> "LossFile":
        """With its columns matched by name to those that a learner has already seen."""
        own = self.names
        if own is None or names is None or own == names:
            return self
        if sorted(own) != sorted(names) or len(set(own)) < len(own):
            odd = sorted(set(own) ^ set(names))[:5] or "repeated names"
            raise ValueError(f"{self.path} and the saved learner have different columns: {odd}")
        position = {name: index for index, name in enumerate(own)}
        order = [position[name] for name in names]
        columns = tuple(self.columns[index] for index in order)
        return replace(self, matrix=self.matrix.take(order, axis=1), columns=columns)

    def bookmark(self, rows: int) -> Settings:
        """Notes from which `rows_played` can tell that the first `rows` rows were played."""
        return {
            "rows": rows,
            "fingerprint": _digest(self._sample(rows)),
            "opening": _digest(self._sample(min(rows, _OPENING_ROWS))),
            "stamp": self._stamp(),
            "names": self.names,
        }

    def rows_played(self, bookmark: Settings) -> int:
        """How many rows to skip. A guess could lose rounds or play them twice, so none is made."""
        rows = int(bookmark.get("rows", 0))
        if not rows:
            return 0
        sample, opening = self._sample(rows), self._sample(min(rows, _OPENING_ROWS))
        if rows <= len(self.matrix) and _digest(sample) == bookmark["fingerprint"]:
            if _is_distinctive(sample) or self._stamp() == bookmark["stamp"]:
                return rows
            doubt = f"begins with the {rows:,} rows last played, but that could be chance"
        elif _digest(opening) == bookmark["opening"] and _is_distinctive(opening):
            doubt = f"begins like the {rows:,} rows last played, but differs or ends among them"
        else:
            return 0
        raise ValueError(
            f"{self.path} {doubt}: pass --start {min(rows, len(self.matrix))} to skip those rows, "
            "or --start 0 to play them"
        )

    def _sample(self, rows: int) -> bytes:
        # Evenly spaced rows: hashing all of a huge file would take longer than playing it.
        head = self.matrix[:rows]
        count = min(len(head), max(2, _LOSSES_FINGERPRINTED // head.shape[1]))
        chosen = np.linspace(0, len(head) - 1, count).round().astype(int)
        return np.asarray(head[chosen], dtype="<f8").tobytes()

    def _stamp(self) -> list[int]:
        status = self.path.stat()
        return [status.st_ino, status.st_mtime_ns]


def _digest(sample: bytes) -> str:
    return hashlib.sha256(sample).hexdigest()


def _is_distinctive(sample: bytes) -> bool:
    """Whether new rounds would hardly repeat it, as they might a row of zeros or a few coins."""
    return len(zlib.compress(sample[: 1 << 14])) > 64


def read_losses(
    path: Path, *, header: bool | None, decimal: str | None, ignore: list[str]
) -> LossFile:
    if path.suffix.lower() == ".npy":
        matrix = read_array(path)
        if matrix.ndim != 2 or not matrix.size:
            raise ValueError(f"{path} must be rounds x experts, but its shape is {matrix.shape}")
        if ignore:
            raise ValueError("--ignore names a column of a table, but a .npy file has no names")
        return LossFile(path, matrix)

    from hedgerow.tables import read_table  # Polars is slow to import.

    table = read_table(path, header=header, decimal=decimal)
    skipped = {*table.label_columns(), *map(table.find, ignore)}
    columns = [column for column in range(len(table.names)) if column not in skipped]
    if not columns:
        raise ValueError(f"{path} has no column of numbers")
    return LossFile(path, table.numbers(columns), table, tuple(columns))
