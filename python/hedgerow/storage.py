"""Saving and loading, without pickle."""

import importlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypeVar

from hedgerow import _format
from hedgerow._files import replacing
from hedgerow._ownership import own_class
from hedgerow._types import Arrays, PathLike, Settings

_ADDED = "attributes of a subclass"


class Saveable(ABC):
    """An object whose whole state is JSON-like settings and named arrays.

    That gives it `save`, `hedgerow.load`, pickle and `copy`.
    """

    @abstractmethod
    def _export(self) -> tuple[Settings, Arrays]:
        """A snapshot that later calls do not change."""

    @abstractmethod
    def _import(self, settings: Settings, arrays: Arrays) -> None:
        """Take the place of `__init__`. The arguments are untrusted, and tuples may be lists."""

    def save(self, path: PathLike) -> None:
        """Write the whole state, for `hedgerow.load`. If this fails, an older file stays whole."""
        save_with_notes(self, path, {})

    def __getstate__(self) -> tuple[int, Settings, Arrays]:
        settings, arrays = self._export()
        if own_class(type(self)) is not type(self):
            settings = {**settings, _ADDED: added_attributes(self, settings, arrays)}
        return _format.VERSION, settings, arrays

    def __setstate__(self, state: tuple[int, Settings, Arrays]) -> None:
        version, settings, arrays = state
        arrays = _format.migrated(version, arrays)
        self._import({key: value for key, value in settings.items() if key != _ADDED}, arrays)
        vars(self).update(settings.get(_ADDED, {}))


Saved = TypeVar("Saved", bound=Saveable)


def export(saved: Saveable) -> tuple[Settings, Arrays]:
    """The state of an object that is part of another."""
    return saved._export()


def restore(saved: Saveable, settings: Settings, arrays: Arrays) -> None:
    """The inverse of `export`, in place."""
    saved._import(settings, arrays)


def added_attributes(saved: Saveable, settings: Settings, arrays: Arrays) -> dict[str, Any]:
    """Those of a user's subclass, which loading this state would not put back."""
    if own_class(type(saved)) is type(saved):
        return {}
    bare = rebuild(type(saved), settings, arrays)
    return {name: value for name, value in vars(saved).items() if name not in vars(bare)}


def rebuild(cls: type[Saved], settings: Settings, arrays: Arrays) -> Saved:
    """The same, as a new object."""
    rebuilt = cls.__new__(cls)
    restore(rebuilt, settings, arrays)
    return rebuilt


def exported_class(name: object) -> type[Saveable] | None:
    """The saveable class that hedgerow exports under `name`. A file can name nothing else."""
    package = importlib.import_module("hedgerow")
    found = getattr(package, str(name)) if name in package.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Saveable) else None


def save_with_notes(saved: Saveable, path: PathLike, notes: Settings) -> None:
    """Save with JSON-like `notes`, which `load` ignores and `load_with_notes` returns."""
    name = type(saved).__name__
    if exported_class(name) is not type(saved):
        raise TypeError(f"load could not rebuild a {name}, which is not hedgerow's own: use pickle")
    settings, arrays = export(saved)
    if any(array.dtype == object for array in arrays.values()):
        raise TypeError(f"a file cannot hold this {name}'s learner, which is code: use pickle")
    with replacing(path) as file:
        _format.write(file, {"class": name, "settings": settings, "notes": notes}, arrays)


def load_with_notes(path: PathLike) -> tuple[Any, Settings]:
    try:
        with Path(path).open("rb") as file:
            header, arrays = _format.read(file)
        return _from_header(header, arrays)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _from_header(header: dict[str, Any], arrays: Arrays) -> tuple[Saveable, Settings]:
    cls = exported_class(header.get("class"))
    if cls is None:
        raise ValueError(f"it holds a {header.get('class')!r}, which this hedgerow does not have")
    try:
        return rebuild(cls, header["settings"], arrays), dict(header["notes"])
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is damaged: {error}") from None


def load(path: PathLike) -> Any:
    """Read what `save` wrote. It carries on exactly as the saved object would have.

    A file that is damaged, or comes from a newer format, raises ValueError. Loading runs no code
    from the file.
    """
    return load_with_notes(path)[0]
