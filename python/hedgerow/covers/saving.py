"""Saving objects that are made of parts, and may hold a user's code."""

from typing import Any, TypeVar

from hedgerow._types import Arrays, PathLike, Settings
from hedgerow.storage import Saveable

Part = TypeVar("Part", bound=Saveable)


class SaveableUnlessGivenCode(Saveable):
    """Its settings may hold a user's function or object, which pickle takes but a file does not."""

    def save(self, path: PathLike) -> None:
        """Write the whole state, for `hedgerow.load`. If this fails, an older file stays whole."""
        try:
            super().save(path)
        except TypeError as error:
            if "JSON" not in str(error):
                raise
            raise TypeError(
                f"a file cannot hold the function or learner of your own that this "
                f"{type(self).__name__} was given: use pickle"
            ) from None


def prefixed(name: str, arrays: Arrays) -> Arrays:
    """A part's arrays, named to sit among its owner's."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def import_part(name: str, cls: type[Part], settings: Settings, arrays: Arrays) -> Part:
    """Rebuild the part whose settings are `settings[name]` and whose arrays were `prefixed`."""
    prefix = f"{name}."
    own = {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}
    part = cls.__new__(cls)
    part._import(settings[name], own)
    return part


def checked_ids(ids: Any, dtype: type[Any], shape: tuple[int, ...], end: Any) -> Any:
    """A copy of loaded ids. The search reads by them unchecked, so each must be below `end`."""
    if ids.dtype != dtype or ids.shape != shape or not ((ids >= 0) & (ids < end)).all():
        raise ValueError("an array of ids is out of range, or has the wrong shape or type")
    return ids.copy(order="C")
