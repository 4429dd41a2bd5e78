"""Putting an object back as it was, where Python code may fail half-way through changing it."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from hedgerow.storage import Saveable

Undo: TypeAlias = Callable[[], None]

_SECONDS_BETWEEN_CHECKPOINTS = 0.05


def checkpoint(target: Any) -> Undo:
    """A function that puts `target` back as it is now, in place. Call it at most once."""
    is_saveable = isinstance(target, Saveable)
    try:
        state: Any = target.__getstate__() if is_saveable else object.__getstate__(target)
        state = copy.deepcopy(state, {id(target): target})
    except (TypeError, RuntimeError):  # It holds a lock, a file or the like, which has no copy.
        return lambda: None

    def undo() -> None:
        own = getattr(target, "__dict__", {})
        own.clear()
        if is_saveable:
            target.__setstate__(state)
            return
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        own.update(attributes or {})
        for name, value in slots.items():
            setattr(target, name, value)

    return undo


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
