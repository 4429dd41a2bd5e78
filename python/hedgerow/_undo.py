"""Putting an object back as it was, where Python code may fail half-way through changing it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from hedgerow._copies import attributes_of, copy_if_possible, set_attributes
from hedgerow.storage import Saveable, added_attributes, export, restore

Undo: TypeAlias = Callable[[], None]

_SECONDS_BETWEEN_CHECKPOINTS = 0.05


def checkpoint(target: Any) -> Undo:
    """A function that puts `target` back as it is now, in place. Call it at most once."""
    state = export(target) if isinstance(target, Saveable) else None
    originals = added_attributes(target, *state) if state else attributes_of(target)
    memo = {id(target): target}
    copies = {name: copy_if_possible(value, memo) for name, value in originals.items()}

    def undo() -> None:
        getattr(target, "__dict__", {}).clear()
        if state:
            restore(target, *state)
        set_attributes(target, {name: _refilled(originals[name], copies[name]) for name in copies})

    return undo


def _refilled(original: Any, copy: Any) -> Any:
    """The original with the copy's content where that can be done, since others may hold it too."""
    if original is copy:
        return original
    if type(original) is list:
        original[:] = copy
    elif type(original) is np.ndarray and original.flags.writeable:
        original[...] = copy
    elif type(original) in (dict, set):
        original.clear()
        original.update(copy)
    else:
        return copy
    return original


@contextmanager
def undone_on_error(make_checkpoint: Callable[[], Undo]) -> Iterator[Callable[[], None]]:
    """An error undoes the whole block. Ctrl-C undoes only what follows a recent call of the
    function yielded, which must come between whole rounds."""
    first = latest = make_checkpoint()
    due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

    def keep() -> None:
        nonlocal latest, due
        if (started := time.monotonic()) >= due:
            latest = make_checkpoint()
            now = time.monotonic()
            due = now + max(_SECONDS_BETWEEN_CHECKPOINTS, 10 * (now - started))

    try:
        yield keep
    except BaseException as error:
        (latest if isinstance(error, KeyboardInterrupt) else first)()
        raise


def atomically(target: Any, call: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function that changes `target`, which is as it was if that raises."""
    with undone_on_error(lambda: checkpoint(target)):
        return call(*arguments)
