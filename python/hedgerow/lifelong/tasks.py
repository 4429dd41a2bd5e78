"""Tasks given as whole arrays, for a lifelong learner with or without a cover."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arrays import as_array
from hedgerow._checks import refuse
from hedgerow._ownership import update_of
from hedgerow._progress import Progress, progress_bar
from hedgerow._types import Floats
from hedgerow._undo import Undo, undone_on_error
from hedgerow.errors import placed


def task_arrays(tasks: Iterable[ArrayLike]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each task's name in errors, and its losses."""
    if not isinstance(tasks, Iterable):
        refuse("replay", "tasks", "a sequence of arrays, one for each task", tasks)
    for index, task in enumerate(tasks):
        yield f"task {index}", as_array(task, f"task {index}")


def count_rounds(tasks: Any) -> int | None:
    """In all tasks, unless that would use up an iterator."""
    if not isinstance(tasks, Sequence | np.ndarray):
        return None
    return sum(len(task) if hasattr(task, "__len__") else 0 for task in tasks)


def replay_by_rounds(
    learner: Any,
    tasks: Iterable[ArrayLike],
    start_task: Callable[[NDArray[Any]], Iterable[Any]],
    make_checkpoint: Callable[[], Undo],
    progress: Progress,
) -> list[Floats]:
    """Play the tasks through the learner's `update`. An error leaves them all unplayed.

    `start_task` is given a task's losses, and returns its tables as they are to be played.
    """
    paid: list[Floats] = []
    done = 0
    with (
        progress_bar("Lifelong", count_rounds(tasks), progress) as report,
        undone_on_error(make_checkpoint) as keep,
    ):
        for name, losses in task_arrays(tasks):
            if losses.ndim not in (2, 3):
                refuse("replay", name, "a table of losses for each round", losses.shape)
            tables = iter(start_task(losses))
            paid.append(np.empty(len(losses)))
            for row in range(len(losses)):
                try:
                    paid[-1][row] = update_of(learner)(next(tables))
                except ValueError as error:
                    raise placed(error, f"{name}: row {row}", row) from error
                keep()
                report(done := done + 1)
    return paid
