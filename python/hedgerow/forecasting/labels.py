"""Columns that say where a row belongs, and forecast nothing."""

from collections.abc import Sequence

import numpy as np

from hedgerow._types import Floats

_DATES = ("date", "datetime", "ds", "timestamp")
DATE_NAMES = frozenset(case(name) for name in _DATES for case in (str, str.title, str.upper))
CLOCK_NAMES = frozenset({"time", "hour", "minute", "period"})

_ALWAYS = DATE_NAMES | {"", "time", "index", "level_0", "unnamed: 0"}
_KEYS = {"id", "row", "task", "series", "store", "shop", "item", "sku", "fold"}
# These may also name a forecast, such as the value of a week ago.
_UNITS = CLOCK_NAMES | {"t", "h", "horizon", "step", "year", "quarter", "month", "week", "day"}
_KEYS |= {f"{key}_id" for key in (*_KEYS, "unique")}
_NAMES = _ALWAYS | _KEYS | _UNITS


def find_labels(names: Sequence[object], values: Floats) -> list[int]:
    """The columns of numbers that are named like labels, and whose values bear that out."""
    folded = [name.casefold() if isinstance(name, str) else None for name in names]
    if _NAMES.isdisjoint(folded):
        return []
    return [k for k, name in enumerate(folded) if name in _NAMES and _is_label(name, values[:, k])]


def _is_label(name: str | None, values: Floats) -> bool:
    if name in _ALWAYS:
        return True
    values = values[np.isfinite(values)]
    steps, whole = np.diff(values), len(values) > 0 and bool((values % 1 == 0).all())
    if name not in _UNITS:
        return whole
    if whole:
        return not len(steps) or np.mean((steps == 0) | (steps == 1)) >= 0.5 or _is_even(steps)
    return len(steps) > 2 and _is_even(steps)


def _is_even(steps: Floats) -> bool:
    return bool(steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0))
