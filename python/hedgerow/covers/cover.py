"""The greedy cover and packing of a pool of candidates."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._checks import check_count, refuse
from hedgerow._given_code import SaveableUnlessGivenCode
from hedgerow._types import Arrays, Floats, Ids, Settings
from hedgerow._undo import Undo
from hedgerow.covers._search import ActiveIndex, find_leavers
from hedgerow.covers.history import HistoryFunction, RecomputedHistory, StoredHistory
from hedgerow.covers.inputs import Epsilon, EpsilonSchedule, MemoryBudget, as_losses, check_epsilon
from hedgerow.covers.saving import checked_ids
from hedgerow.errors import BadValue

_SMALLEST_BATCH = 16


class Step(NamedTuple):
    """What a round will change, worked out before anything is changed."""

    losses: NDArray[Any]  # A row for each candidate.
    leavers: NDArray[np.int32]
    their_cells: NDArray[np.int32]
    active: Ids
    parents: Ids
    search_index: ActiveIndex


class Cover(SaveableUnlessGivenCode):
    """A small, growing set of *active* candidates that stands in for a huge pool.

    Two candidates are close if their losses differed by at most epsilon in every round so far.
    After each round the candidates are visited in id order. Each keeps its representative while
    close to it, or else takes the earliest-activated candidate that it is close to, or else is
    activated as a child of its old representative. So the active set is always a *cover* (every
    candidate is close to its representative) and a *packing* (no two active ones are close).
    Candidate 0 starts as the only active one.

    A child's parent may not have been its representative all along. The losses that a learner
    lets it inherit can therefore be off by epsilon times its depth in the tree.

    `epsilon` is a number, a sequence with one for each round, or a function of the round
    t = 1, 2, ... Each round's differences are held against that round's epsilon, in float64.

    Past losses are stored, unless `history(rounds, candidates)` recomputes them. It receives two
    integer arrays, with the rounds counted from 0, and returns what
    `matrix[np.ix_(rounds, candidates)]` would if all losses were at hand. A round that needs more
    than `memory_limit` bytes, by default half the machine's, raises MemoryError. After any error
    the cover is as it was.

    Section 5 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts".

    >>> cover = Cover(4, epsilon=0.1)
    >>> cover.observe([0.0, 0.05, 0.5, 0.55])  # One newcomer, whose parent is at position 0.
    array([0])
    >>> cover.active, cover.representatives
    (array([0, 2]), array([0, 0, 2, 2]))
    """

    def __init__(
        self,
        n_candidates: int,
        epsilon: Epsilon,
        history: HistoryFunction | None = None,
        *,
        memory_limit: float | None = None,
    ) -> None:
        count = check_count("Cover", "n_candidates", n_candidates, 1, _core.MAX_EXPERTS)
        if history is not None and not callable(history):
            refuse("Cover", "history", "a function of (rounds, candidates)", history)
        self._schedule = EpsilonSchedule("Cover", "epsilon", epsilon)
        self._budget = MemoryBudget("Cover", memory_limit)
        self._budget.check(8 * count, "use fewer candidates")
        self._history = StoredHistory() if history is None else RecomputedHistory(history, "Cover")
        self.lock = threading.RLock()
        self._rounds = 0
        self._width = 1  # Losses per candidate and round.
        self._active = _read_only(np.zeros(1, np.int64))
        self._cells = np.zeros(count, np.int32)  # Each representative's position in `active`.
        self._leavers = np.zeros(count, np.int32)
        # A row of past losses for each active candidate, and each column's epsilon, with slack.
        self._profiles: Floats = np.zeros((1, 0))
        self._epsilons: Floats = np.zeros(0)
        self._index = ActiveIndex()
        self.owner_bytes = 0  # What an object built on this cover holds, under the same limit.

    def observe(self, losses: ArrayLike, epsilon: float | None = None) -> Ids:
        """Take in a round, and return the positions in `active` of the newcomers' parents.

        `losses` has one finite loss for each candidate, or a row for each: then every entry must
        stay within epsilon. An `epsilon` given here replaces the cover's own for this round.
        Follow with `learner.update(losses[cover.active], parents)`.
        """
        with self.lock:
            step = self.plan(losses, epsilon)
            self.commit(step)
        return step.parents

    @property
    def active(self) -> Ids:
        """The active candidates, in order of activation. A position in it is a learner's id."""
        return self._active

    @property
    def representatives(self) -> Ids:
        """For each candidate, the id of the active candidate that covers it."""
        with self.lock:
            return self._active[self._cells]

    @property
    def cells(self) -> NDArray[np.int32]:
        """For each candidate, its representative's position in `active`."""
        with self.lock:
            return self._cells.copy()

    @property
    def epsilon(self) -> Epsilon:
        """As it was given."""
        return self._schedule.setting

    @property
    def largest_epsilon(self) -> float:
        """Of the rounds observed; 0 before any."""
        return float(self._epsilons[: self._rounds * self._width].max(initial=0))

    @property
    def width(self) -> int:
        """The number of losses that each candidate has in a round."""
        return self._width

    @property
    def n_candidates(self) -> int:
        """The size of the pool."""
        return len(self._cells)

    @property
    def n_active(self) -> int:
        """The number of active candidates."""
        return len(self._active)

    @property
    def rounds(self) -> int:
        """The number of rounds observed."""
        return self._rounds

    @property
    def nbytes(self) -> int:
        """The memory held, which `memory_limit` bounds."""
        own = (self._cells, self._leavers, self._active, self._profiles, self._epsilons)
        return sum(array.nbytes for array in own) + self._history.nbytes + self.owner_bytes

    def __repr__(self) -> str:
        return f"<Cover: {self.n_active:,} of {self.n_candidates:,} active, {self.rounds:,} rounds>"

    def plan(self, losses: ArrayLike, epsilon: float | None = None) -> Step:
        """The half of `observe` that can fail. It changes nothing, so a step may be dropped.

        Hold `lock` from here until `commit`.
        """
        rows = self._as_rows(losses)
        if epsilon is None:
            epsilon = self._schedule.at(self._rounds + 1)
        else:
            epsilon = check_epsilon("Cover", "epsilon", epsilon)
        centres = rows.take(self._active, axis=0).astype(np.float64, copy=False)
        leavers = self._leavers[: find_leavers(rows, self._cells, centres, epsilon, self._leavers)]
        if len(leavers) and not np.isfinite(rows.take(leavers, axis=0)).all():
            _refuse_infinite(rows)

        now = slice(self._rounds * rows.shape[1], (self._rounds + 1) * rows.shape[1])
        self._history.record(self._rounds, rows, self._claim_for_history)
        self._reserve(len(centres), now.stop, len(centres))
        self._profiles[: len(centres), now] = centres
        self._epsilons[now] = epsilon
        if not len(leavers):
            return Step(rows, leavers, leavers, self._active, np.empty(0, np.int64), self._index)

        # The index learns of the newcomers, so it is ours again only if the step is committed.
        index, self._index = self._index, ActiveIndex()
        cells, newcomers = self._search(index, rows, leavers, now)
        active = _read_only(np.concatenate([self._active, newcomers]))
        return Step(rows, leavers, cells, active, self._cells[newcomers].astype(np.int64), index)

    def commit(self, step: Step) -> None:
        """The other half, for the step last planned."""
        if len(step.leavers):
            self._cells[step.leavers] = step.their_cells
        self._active, self._index = step.active, step.search_index
        self._width = step.losses.shape[1]
        self._rounds += 1

    def checkpoint(self) -> Undo:
        """A function that forgets the rounds observed from now on."""
        kept = self._rounds, self._width, self._active, self._cells.copy(), self.owner_bytes

        def undo() -> None:
            self._rounds, self._width, self._active, self._cells, self.owner_bytes = kept
            self._index = ActiveIndex()

        return undo

    def past_losses(self, position: int) -> Floats:
        """An active candidate's, end to end and those of a planned step included, then slack."""
        return self._profiles[position]  # type: ignore[no-any-return]

    def check_memory(self, extra: int, advice: str) -> None:
        """Raise MemoryError unless `extra` more bytes fit under `memory_limit`."""
        self._budget.check(self.nbytes + extra, advice)

    def _as_rows(self, losses: ArrayLike) -> NDArray[Any]:
        array = as_losses("Cover", losses)
        rows = array[:, np.newaxis] if array.ndim == 1 else array
        width = rows.shape[1] if rows.ndim == 2 and self._rounds == 0 else self._width
        if rows.shape != (self.n_candidates, width) or width == 0:
            wanted = (self.n_candidates, width) if width > 1 else (self.n_candidates,)
            raise ValueError(
                f"Cover: the losses have shape {array.shape}, but it must be {wanted}: "
                "an entry for every candidate, active or not"
            )
        return rows

    def _search(
        self, index: ActiveIndex, rows: NDArray[Any], leavers: NDArray[np.int32], now: slice
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Each leaver's new cell, and the leavers that were activated."""
        size = min(len(leavers), max(_SMALLEST_BATCH, self._history.batch_losses // now.stop))
        profiles, activated = np.empty((size, now.stop)), np.empty(size, np.int32)
        cells = np.empty_like(leavers)
        newcomers = []
        n_active, done = self.n_active, 0
        while done < len(leavers):
            batch = leavers[done : done + size]
            waiting = profiles[: len(batch)]
            self._history.fill(self._rounds, batch, waiting)
            waiting[:, now] = rows.take(batch, axis=0)
            while len(waiting):
                self._reserve(n_active + 1, now.stop, n_active)
                placed, count = index.assign(
                    waiting, self._profiles, n_active, self._epsilons, cells[done:], activated
                )
                newcomers.append(leavers[done + activated[:count]])
                waiting, done, n_active = waiting[placed:], done + placed, n_active + count
        return cells, np.concatenate(newcomers)

    def _reserve(self, rows: int, columns: int, rows_in_use: int) -> None:
        old = self._profiles
        if rows <= old.shape[0] and columns <= old.shape[1]:
            return
        rows = min(_grown(old.shape[0], rows), self.n_candidates)
        columns = _grown(old.shape[1], columns)
        self.check_memory(8 * rows * columns, "raise epsilon to keep fewer active")
        profiles, epsilons = np.zeros((rows, columns)), np.resize(self._epsilons, columns)
        profiles[:rows_in_use, : old.shape[1]] = old[:rows_in_use]
        self._profiles, self._epsilons = profiles, epsilons

    def _claim_for_history(self, extra: int) -> None:
        self.check_memory(extra, "give history= a function to recompute past losses")

    def _export(self) -> tuple[Settings, Arrays]:
        with self.lock:
            return self._snapshot()

    def _snapshot(self) -> tuple[Settings, Arrays]:
        columns = self._rounds * self._width
        settings = {
            "epsilon": self._schedule.setting,
            "history": getattr(self._history, "function", None),
            "memory_limit": self._budget.setting,
            "rounds": self._rounds,
            "width": self._width,
        }
        return settings, {
            "active": self._active,
            "cells": self._cells.copy(),
            "profiles": self._profiles[: self.n_active, :columns].copy(),
            "epsilons": self._epsilons[:columns].copy(),
            **self._history.arrays(self._rounds),
        }

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        count, n_active = len(arrays["cells"]), len(arrays["active"])
        Cover.__init__(
            self,
            count,
            settings["epsilon"],
            settings["history"],
            memory_limit=settings["memory_limit"],
        )
        self._rounds = check_count("Cover", "rounds", settings["rounds"], 0, 2**62)
        self._width = check_count("Cover", "width", settings["width"], 1, 2**62)
        self._active = _read_only(checked_ids(arrays["active"], np.int64, (n_active,), count))
        self._cells = checked_ids(arrays["cells"], np.int32, (count,), n_active)
        if not np.array_equal(self._cells[self._active], np.arange(n_active)):
            raise ValueError("an active candidate does not represent itself")
        columns = self._rounds * self._width
        self._profiles = np.array(arrays["profiles"], np.float64).reshape(n_active, columns)
        self._epsilons = np.array(arrays["epsilons"], np.float64).reshape(columns)
        self._history.restore(arrays, self._rounds, (count, self._width))


def _grown(capacity: int, needed: int) -> int:
    return capacity if needed <= capacity else max(needed, capacity + capacity // 2)


def _read_only(ids: Ids) -> Ids:
    ids.flags.writeable = False
    return ids


def _refuse_infinite(rows: NDArray[Any]) -> None:
    candidate, column = np.argwhere(~np.isfinite(rows))[0]
    owner = f"candidate {candidate}" + (f", entry {column}" if rows.shape[1] > 1 else "")
    expert = (int(candidate), int(column)) if rows.shape[1] > 1 else int(candidate)
    raise BadValue("loss", expert, float(rows[candidate, column]), "finite", owner=owner)
