"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[int], object] | None


@contextmanager
def progress_bar(
    label: str, total: float | None, progress: Progress = True
) -> Iterator[Callable[..., object]]:
    """Yields a function to call with the amount done: `progress` itself, if it is one.

    The bar shows only on a terminal.
    """
    if callable(progress):
        yield progress
        return
    if not (progress and sys.stderr.isatty()):
        yield lambda done: None
        return
    import rich.progress
    from rich.console import Console
    from rich.markup import escape

    console = Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
