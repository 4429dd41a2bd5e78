"""Checks of arguments, whose errors say what was wanted and what was received."""

import math
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from hedgerow import _core
from hedgerow._types import Ids, Interval


def refuse(owner: str, name: str, wanted: str, received: object) -> NoReturn:
    raise ValueError(f"{owner}: {name} needs {wanted}, received {received!r}")


def check_count(owner: str, name: str, value: object, least: int, most: int) -> int:
    """`value` as an int. A whole float passes, since people write 1e6."""
    if type(value) is int and least <= value <= most:
        return value
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool):
        count = int(value)  # type: ignore[call-overload]
        if least <= count <= most:
            return int(count)
    refuse(owner, name, f"an integer from {least} to {most:,}", value)


def check_n_experts(owner: str, value: object) -> int:
    return check_count(owner, "n_experts", value, 1, _core.MAX_EXPERTS)


def check_positive(owner: str, name: str, value: object) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf:
        return float(value)
    refuse(owner, name, "a finite value above 0", value)


def check_flag(owner: str, name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    refuse(owner, name, "True or False", value)


def check_ids(ids: Any, counts: Any, noun: str = "expert") -> Ids:
    """A sequence of ids, each below its count. The core checks those that it is given itself."""
    array = np.asarray(ids)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"ids must be a sequence of integer ids, such as [3], not {ids!r:.80}")
    if len(bad := np.flatnonzero((array < 0) | (array >= counts))):
        last = np.broadcast_to(counts, array.shape)[bad[0]] - 1
        raise ValueError(
            f"ids has {array[bad[0]]}, but each must be an existing {noun}, 0 to {last}"
        )
    return array.astype(np.int64)


def check_pairs(ids: Any, n_predictors: Ids) -> tuple[Ids, Ids]:
    """Ids of representations, and as many of their predictors."""
    if len(ids) != 2 or np.shape(ids[0]) != np.shape(ids[1]):
        refuse("weights_of", "ids", "(representations, predictors), of equal lengths", ids)
    rows = check_ids(ids[0], len(n_predictors), "representation")
    return rows, check_ids(ids[1], n_predictors[rows], "predictor")


def check_within(within: Any) -> Interval:
    try:
        low, high = map(float, within)
        if -_core.MAX_LOSS <= low <= high <= _core.MAX_LOSS:
            return low, high
    except (TypeError, ValueError, OverflowError):
        pass
    refuse("mix", "within", "a finite pair (low, high) with low <= high", within)


def check_loss_range(
    owner: str, loss_range: Any, clip: object, *, optional: bool = False
) -> tuple[_core.LossRange, dict[str, Any]]:
    """The core's form of `loss_range` and `clip`, and their form as settings.

    If `optional`, None stands for any finite loss.
    """
    clip = check_flag(owner, "clip", clip)
    if loss_range is None and optional:
        if clip:
            refuse(owner, "clip=True", "a loss_range to clip to", None)
        return _core.LossRange(), {"loss_range": None, "clip": False}
    try:
        low, high = (float(edge) if isinstance(edge, Real) else math.nan for edge in loss_range)
    except (TypeError, ValueError, OverflowError):
        low = high = math.nan
    limit = _core.MAX_LOSS
    if not (-limit <= low and high <= limit and high - low >= 1 / limit):
        wanted = f"a pair (low, high) with low < high, within +-{limit:g}"
        refuse(owner, "loss_range", wanted, loss_range)
    return _core.LossRange(low, high, clip), {"loss_range": (low, high), "clip": clip}
