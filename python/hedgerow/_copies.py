"""Copies of users' objects, which may hold a lock, a file or the like that has no copy."""

import copy
from typing import Any


def attributes_of(target: Any) -> dict[str, Any]:
    """Those in slots too."""
    state: Any = object.__getstate__(target)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
    return {**(in_dict or {}), **in_slots}


def set_attributes(target: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        object.__setattr__(target, name, value)


def copy_if_possible(value: Any, memo: dict[int, Any]) -> Any:
    """A deep copy, or else the value itself."""
    known = len(memo)
    try:
        return copy.deepcopy(value, memo)
    except MemoryError:
        raise
    except Exception:
        while len(memo) > known:  # Its half-made parts.
            memo.popitem()
        return value


def copy_learner(learner: Any, memo: dict[int, Any]) -> Any:
    """A deep copy, which shares with the original any attribute that has no copy."""
    if (copied := copy_if_possible(learner, memo)) is not learner:
        return copied
    copied = memo[id(learner)] = copy.copy(learner)
    set_attributes(copied, {k: copy_if_possible(v, memo) for k, v in attributes_of(copied).items()})
    return copied
