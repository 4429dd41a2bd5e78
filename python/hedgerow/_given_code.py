"""Saving objects whose settings may hold a user's code."""

from hedgerow._types import PathLike, Settings
from hedgerow.storage import Saveable


class SaveableUnlessGivenCode(Saveable):
    """Its settings may hold a user's function or object, which pickle takes but a file does not."""

    _other_remedy = ""

    def save(self, path: PathLike) -> None:
        """Write the whole state, for `hedgerow.load`. If this fails, an older file stays whole."""
        try:
            super().save(path)
        except TypeError:
            if (name := _name_of_code(self._export()[0])) is None:
                raise
            raise TypeError(
                f"a file cannot hold the code that this {type(self).__name__} has as its {name}: "
                f"use pickle{self._other_remedy}"
            ) from None


def _name_of_code(settings: Settings) -> str | None:
    for name, value in settings.items():
        if isinstance(value, dict):
            if inner := _name_of_code(value):
                return inner
        elif not isinstance(value, str | int | float | list | tuple | None):
            return name
    return None
