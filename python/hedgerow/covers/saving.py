"""Saving objects that are made of parts."""

from typing import Any, TypeVar

from hedgerow._types import Arrays, Settings
from hedgerow.storage import Saveable, rebuild

Part = TypeVar("Part", bound=Saveable)


def prefixed(name: str, arrays: Arrays) -> Arrays:
    """A part's arrays, named to sit among its owner's."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def import_part(name: str, cls: type[Part], settings: Settings, arrays: Arrays) -> Part:
    """Rebuild the part whose settings are `settings[name]` and whose arrays were `prefixed`."""
    prefix = f"{name}."
    own = {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}
    return rebuild(cls, settings[name], own)


def checked_ids(ids: Any, dtype: type[Any], shape: tuple[int, ...], end: Any) -> Any:
    """A copy of loaded ids. The search reads by them unchecked, so each must be below `end`."""
    if ids.dtype != dtype or ids.shape != shape or not ((ids >= 0) & (ids < end)).all():
        raise ValueError("an array of ids is out of range, or has the wrong shape or type")
    return ids.copy(order="C")
