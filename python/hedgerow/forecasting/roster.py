"""The experts' names, and rows and tables laid out in the core's order."""

import math
from array import array
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from hedgerow._types import Floats, Settings
from hedgerow.forecasting.frames import check_distinct, is_pandas, listing, to_floats
from hedgerow.forecasting.inputs import Inputs


class Roster:
    """Each expert's position in the core. A newcomer may take that of one who has retired."""

    def __init__(self, positions: dict[Any, int], retired: set[Any], size: int) -> None:
        self.positions, self.retired = positions, retired
        self._resize(size)

    @classmethod
    def of(cls, names: list[Any]) -> "Roster":
        positions = dict(zip(names, range(len(names)), strict=True))
        if len(positions) < len(names):
            check_distinct(names)
        return cls(positions, set(), len(names))

    def add(self, name: Any, position: int) -> None:
        self.positions[name] = position
        self.retired.discard(name)
        self._resize(max(self.size, position + 1))

    def retire(self, name: Any) -> None:
        del self.positions[name]
        self.retired.add(name)
        self._resize(self.size)

    def position(self, name: Any) -> int:
        if name not in self.positions:
            raise ValueError(
                f"there is no expert called {name!r}: add it first, or leave it out. "
                f"The experts are {listing(self.names)}"
            )
        return self.positions[name]

    def by_name(self, values: Floats) -> dict[Any, float]:
        listed = values.tolist()
        return {name: listed[position] for name, position in self.positions.items()}

    def by_position(self) -> list[Any]:
        names = {position: name for name, position in self.positions.items()}
        return [names.get(position, position) for position in range(self.size)]

    def row(self, row: Any, absent: float = math.nan) -> Floats:
        """One value for each of the core's positions."""
        if type(row) is np.ndarray and row.dtype == float:
            values = row
        elif type(row) is dict and (plain := self._plain_row(row)) is not None:
            return plain
        elif isinstance(row, Mapping):
            return self._named_row(row, absent)
        elif is_pandas(row, "Series"):
            names = row.index.tolist()
            check_distinct(names)
            return self.row(dict(zip(names, row.tolist(), strict=True)), absent)
        elif hasattr(row, "_asdict"):  # From pandas' itertuples, which adds the index.
            return self.row({k: v for k, v in row._asdict().items() if k != "Index"}, absent)
        else:
            values = to_floats(row, "a row")
        if values.shape != (len(self.names),):
            raise ValueError(
                f"a row needs one value for each of {listing(self.names)}, not shape {values.shape}"
            )
        return values if self._in_order else self.spread(values[None], self.names)[0]

    def adopt(self, inputs: Inputs) -> Inputs:
        """`inputs` under these names, less the columns of those retired."""
        if not inputs.frame.named:
            if len(inputs.names) != len(self.names):
                raise ValueError(
                    f"the table needs a column for each of {listing(self.names)}, "
                    f"but has {len(inputs.names)}"
                )
            return replace(inputs, names=self.names)
        if self.retired.isdisjoint(inputs.names):
            return inputs
        kept = [k for k, name in enumerate(inputs.names) if name not in self.retired]
        awake = None if inputs.awake is None else inputs.awake[:, kept]
        names = [inputs.names[k] for k in kept]
        return replace(inputs, names=names, forecasts=inputs.forecasts[:, kept], awake=awake)

    def spread(self, values: Floats, names: list[Any]) -> Floats:
        """Columns called `names`, at their positions; NaN elsewhere."""
        if self._in_order and names == self.names:
            return values
        spread = np.full((len(values), self.size), np.nan)
        spread[:, [self.position(name) for name in names]] = values
        return spread

    def gather(self, values: Floats, names: list[Any]) -> Floats:
        """The inverse of `spread`."""
        if self._in_order and names == self.names:
            return values
        return values[:, [self.positions[name] for name in names]]

    def check_saveable(self) -> None:
        for name in [*self.names, *self.retired]:
            if not _is_plain(_saved_name(name)):
                raise ValueError(
                    f"only names made of text and numbers can be saved, not {name!r}: use pickle"
                )

    def export(self) -> Settings:
        return {
            "positions": [[_saved_name(name), k] for name, k in self.positions.items()],
            "retired": sorted(map(_saved_name, self.retired), key=repr),
        }

    @classmethod
    def restore(cls, settings: Settings, present: Any) -> "Roster":
        positions = {_loaded_name(name): int(k) for name, k in settings["positions"]}
        if sorted(positions.values()) != np.flatnonzero(present).tolist():
            raise ValueError("the names do not match the experts")
        return cls(positions, set(map(_loaded_name, settings["retired"])), len(present))

    def _resize(self, size: int) -> None:
        self.size, self.names = size, list(self.positions)
        self._in_order = list(self.positions.values()) == list(range(size))

    def _plain_row(self, row: dict[Any, Any]) -> Floats | None:
        """The usual case, several times quicker: a number from every expert, and nothing else."""
        if not self._in_order or len(row) != self.size:
            return None
        try:
            cells = list(row.values()) if list(row) == self.names else [row[n] for n in self.names]
            return np.frombuffer(array("d", cells))
        except (KeyError, TypeError):
            return None

    def _named_row(self, row: Mapping[Any, Any], absent: float) -> Floats:
        cells = [absent] * self.size
        for name, value in row.items():
            if name not in self.retired:
                cells[self.position(name)] = value
        return to_floats(cells, "a row")


def _saved_name(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_saved_name(part) for part in name]
    if isinstance(name, Integral):
        return int(name)
    return float(name) if isinstance(name, np.floating) else name


def _is_plain(saved: Any) -> bool:
    if isinstance(saved, list):
        return all(map(_is_plain, saved))
    return isinstance(saved, str | int | float)


def _loaded_name(name: Any) -> Any:
    return tuple(map(_loaded_name, name)) if isinstance(name, list) else name
