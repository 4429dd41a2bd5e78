"""The task graph of a replay: a chain down each column of chunks, and a merge along each row."""

import functools
import itertools
import uuid
from operator import getitem
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from dask.optimization import cull
from dask.task_spec import Alias, DataNode, Task, TaskRef

from hedgerow._checks import check_loss_range
from hedgerow._core import blocks, learners
from hedgerow._types import Floats, Settings
from hedgerow.errors import BadValue
from hedgerow.learners.hedge import hedge_rule

_SWEEPS_PER_MERGE = 32


class Books(NamedTuple):
    """A learner's state beside its totals."""

    learner: str
    settings: Settings
    tally: blocks.Tally
    rounds: int

    @property
    def rule(self) -> learners.HedgeRule:
        edges, clip = self.settings["loss_range"], self.settings["clip"]
        accepted, _ = check_loss_range("replay", edges, clip, optional=True)
        return hedge_rule(self.learner, accepted, self.settings.get("eta"))

    def rates(self, count: int) -> Floats:
        """Those of the coming `count` rounds."""
        return self.tally.rates(self.rule, self.rounds, count)


class Settlement(NamedTuple):
    """What a call paid, and the terms that its new totals are in."""

    tally: blocks.Tally
    paid: Floats
    relative_paid: float  # The sum of `paid`, less each round's low end and less `removed`.
    removed: float  # Taken off every total.
    heights: list[float]  # Added to each column's own totals, to put them in these terms.


def play(totals: da.Array, losses: da.Array, books: Books) -> tuple[da.Array, Settlement]:
    """The new totals, held where they were computed, and what was paid.

    `totals` is chunked like the columns of `losses`, and no chunk is empty.
    """
    name, rates = f"hedgerow-{uuid.uuid4().hex}", books.rates(len(losses))
    graph = {**_optimized(losses), **_optimized(totals)}
    row_starts, column_starts = ([0, *itertools.accumulate(sizes)] for sizes in losses.chunks)
    held = [TaskRef((totals.name, column)) for column in range(totals.numblocks[0])]

    def add(key: tuple[Any, ...], function: Any, *arguments: Any) -> TaskRef:
        graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    paced = _is_cut_from_rows(graph, losses)
    merged: list[TaskRef] = []
    for row, (first, last) in enumerate(itertools.pairwise(row_starts)):
        row_rates = DataNode(None, rates[first:last])
        awaited = merged[-1:] if paced else []
        sweeps = []
        for column, first_expert in enumerate(column_starts[:-1]):
            play_chunk = functools.partial(_play_chunk, books, first, first_expert)
            chunk = _recipe(graph, (losses.name, row, column))
            held[column] = add(
                (f"play-{name}", row, column), play_chunk, held[column], chunk, row_rates, *awaited
            )
            sweeps.append(add((f"sweep-{name}", row, column), getitem, held[column], 1))
        latest = sweeps
        for level in itertools.count():
            if len(sweeps) == 1:
                break
            sweeps = [
                add(
                    (f"merge-{name}", row, level, k),
                    _merge,
                    row_rates,
                    *sweeps[k : k + _SWEEPS_PER_MERGE],
                )
                for k in range(0, len(sweeps), _SWEEPS_PER_MERGE)
            ]
        merged += sweeps
    settle = functools.partial(_settle, books, len(merged))
    settled = add((f"settle-{name}", 0), settle, *merged, *latest)
    ends = [add((f"totals-{name}", k), getitem, last, 0) for k, last in enumerate(held)]

    graph, _ = cull(graph, [settled.key, *(end.key for end in ends)])
    new_totals = da.Array(graph, f"totals-{name}", totals.chunks, meta=np.empty(0))
    # Persisted together, so that each chunk of losses is computed once.
    new_totals, summary = dask.persist(
        new_totals, Delayed(settled.key, graph), optimize_graph=False
    )
    settlement = summary.compute()
    # Raised afterwards, as a task that also awaited the merge might be sent to the merge's worker.
    raising = {
        (f"raised-{name}", k): Task((f"raised-{name}", k), np.add, end, height)
        for k, (end, height) in enumerate(zip(ends, settlement.heights, strict=True))
    }
    graph = {**new_totals.__dask_graph__(), **raising}
    return da.Array(graph, f"raised-{name}", totals.chunks, meta=np.empty(0)), settlement


def _optimized(array: da.Array) -> dict[Any, Any]:
    keys = list(flatten(array.__dask_keys__()))
    given = array.__dask_graph__()
    graph = dict(array.__dask_optimize__(given, keys))
    # Optimising leaves out the chunks that a cluster already holds.
    return graph | {key: given[key] for key in keys if key not in graph}


def _is_cut_from_rows(graph: dict[Any, Any], losses: da.Array) -> bool:
    """Whether neighbours in a row of chunks share a source, and the ends of a column do not.

    Then each row must wait for the last. Dask would otherwise finish one column first, and hold
    every source until the other columns had used it.
    """
    last_row, last_column = (count - 1 for count in losses.numblocks)
    first, beside, right, bottom = (
        set(cull(graph, [(losses.name, *place)])[0])
        for place in [(0, 0), (0, min(1, last_column)), (0, last_column), (last_row, 0)]
    )
    return last_column > 0 and bool(first & beside - bottom) and not first & bottom - right


def _recipe(graph: dict[Any, Any], key: Any) -> Any:
    """The task that computes a chunk, to run inside the task that plays it.

    As a task of its own, the chunk might be computed on another worker than the one that holds its
    experts' totals, which would then have to travel.
    """
    while isinstance(graph[key], Alias) and key != graph[key].target and graph[key].target in graph:
        key = graph[key].target
    return graph[key] if isinstance(graph[key], Task) else TaskRef(key)


def _play_chunk(
    books: Books,
    first_row: int,
    first_expert: int,
    before: Any,
    losses: Any,
    rates: Floats,
    *_awaited: Floats,
) -> tuple[Floats, Floats]:
    totals, earlier = before if isinstance(before, tuple) else (before, None)
    try:
        return blocks.play(totals, earlier, losses, rates, books.rule)
    except BadValue as bad:
        raise bad.replace(
            row=first_row + (bad.row or 0), expert=first_expert + bad.expert
        ) from None


def _merge(rates: Floats, *sweeps: Floats) -> Floats:
    return functools.reduce(lambda earlier, later: blocks.merge(earlier, later, rates), sweeps)


def _settle(books: Books, row_chunks: int, *sweeps: Floats) -> Settlement:
    """`sweeps` are the merged ones of each row of chunks, then each column's latest."""
    merged = np.concatenate(sweeps[:row_chunks])
    heights = [blocks.height_above(own, merged) for own in sweeps[row_chunks:]]
    return Settlement(*books.tally.settled(books.rule, books.rounds, merged), heights)
