"""The cover that drives a lifelong learner: representations first, then each one's predictors."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow import _core
from hedgerow._checks import check_count
from hedgerow._given_code import SaveableUnlessGivenCode
from hedgerow._types import Arrays, Floats, Ids, Settings
from hedgerow._undo import Undo
from hedgerow.covers._search import ActiveIndex, find_leavers
from hedgerow.covers.cover import Cover, Step
from hedgerow.covers.history import HistoryFunction
from hedgerow.covers.inputs import Epsilon, EpsilonSchedule, as_losses
from hedgerow.covers.saving import checked_ids, import_part, prefixed
from hedgerow.storage import export


class Predictors(NamedTuple):
    """The covers of the predictors, a row for each active representation."""

    counts: Ids
    pairs: Ids  # The active pairs, row after row, as g * H + h.
    cells: NDArray[np.int32]  # For each predictor, its representative's position in `pairs`.

    @property
    def starts(self) -> Ids:
        """Where each row begins in `pairs`."""
        return np.cumsum(self.counts) - self.counts


class TwoLevelStep(NamedTuple):
    """What a round will change at both levels."""

    upper: Step
    predictors: Predictors
    predictor_parents: dict[int, Ids]
    epsilon: float


class LifelongCover(SaveableUnlessGivenCode):
    """Covers a pool of G representations, and for each active one the pool of H predictors.

    Two representations are close if, for every predictor, their losses never differed by more
    than `representation_epsilon`. Each active representation covers the predictors under its own
    losses, to `epsilon`, starting from its parent's set. Those it inherits were told apart under
    an ancestor's losses, so only those it adds are sure to be more than `epsilon` from the rest.

    `representation_epsilon` is by default `epsilon / 4`, the most that Corollary 7 of Wu, Hong
    and Lu allows. The other arguments are as in `Cover`; `history(rounds, representations)`
    returns shape (rounds, representations, H).

    >>> cover = LifelongCover(3, 2, epsilon=0.4)
    >>> table = np.array([[0.0, 0.1], [0.0, 0.1], [0.2, 0.9]])
    >>> cover.observe(table)
    (array([0]), {1: array([0])})
    >>> cover.select(table)
    array([0. , 0.2, 0.9])
    """

    def __init__(
        self,
        n_representations: int,
        n_predictors: int,
        epsilon: Epsilon,
        history: HistoryFunction | None = None,
        *,
        representation_epsilon: Epsilon | None = None,
        memory_limit: float | None = None,
    ) -> None:
        owner, most = "LifelongCover", _core.MAX_EXPERTS
        rows = check_count(owner, "n_representations", n_representations, 1, most)
        columns = check_count(owner, "n_predictors", n_predictors, 1, most // rows)
        self._schedule = EpsilonSchedule(owner, "epsilon", epsilon)
        self._quarters = representation_epsilon is None
        upper = EpsilonSchedule(
            owner, "representation_epsilon", 0 if self._quarters else representation_epsilon
        )
        self._upper = Cover(rows, upper.setting, history, memory_limit=memory_limit)
        self._upper.check_memory(4 * columns, "use fewer predictors")
        self._epsilons: list[float] = []  # Of the rounds that the predictors' covers reach back to.
        self._predictors = _single_predictors(self._upper.active, columns)

    def observe(self, losses: ArrayLike) -> tuple[Ids, dict[int, Ids]]:
        """Take in a (G, H) round, and return `representation_parents` and `predictor_parents`.

        Follow with `life.update(cover.select(losses), *parents)`.
        """
        with self.lock:
            step = self.plan(losses)
            self.commit(step)
        return step.upper.parents, step.predictor_parents

    def select(self, table: ArrayLike) -> NDArray[Any]:
        """The active pairs' entries of a (G, H) table, end to end, as `Lifelong` takes them."""
        return self._as_table(table).take(self._predictors.pairs)

    def restart_predictors(self) -> None:
        """Keep only predictor 0 active, and cover the predictors on later rounds only.

        The paper never does this. It suits tasks that need few predictors each, but different
        ones. Follow with `life.start_task(1)`.
        """
        with self.lock:
            self._predictors = _single_predictors(self._upper.active, self.shape[1])
            self._epsilons = []

    @property
    def shape(self) -> tuple[int, int]:
        """The size of the pool: (G, H)."""
        return self._upper.n_candidates, self._predictors.cells.shape[1]

    @property
    def active(self) -> Ids:
        """The active representations. A position in it is a lifelong learner's id."""
        return self._upper.active

    @property
    def representatives(self) -> Ids:
        """For each representation, the active one that covers it."""
        return self._upper.representatives

    @property
    def cells(self) -> NDArray[np.int32]:
        """For each representation, its representative's position in `active`."""
        return self._upper.cells

    @property
    def active_pairs(self) -> Ids:
        """Each as g * H + h, in the order of `select`."""
        return self._predictors.pairs.copy()

    @property
    def epsilon(self) -> Epsilon:
        """As it was given."""
        return self._schedule.setting

    @property
    def lock(self) -> "threading.RLock":
        """Hold it from `plan` until `commit`."""
        return self._upper.lock

    def active_predictors(self, position: int) -> Ids:
        """The active predictors of the representation at this position of `active`."""
        counts, pairs, _ = self._predictors
        row = check_count("active_predictors", "position", position, 0, len(counts) - 1)
        start = counts[:row].sum()
        return pairs[start : start + counts[row]] % self.shape[1]

    @property
    def predictor_representatives(self) -> Ids:
        """A row for each active representation, with the predictor that covers each predictor."""
        _, pairs, cells = self._predictors
        return pairs[cells] % self.shape[1]

    @property
    def n_active(self) -> int:
        """The number of active pairs."""
        return len(self._predictors.pairs)

    @property
    def rounds(self) -> int:
        """The number of rounds observed."""
        return self._upper.rounds

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<LifelongCover: {self.n_active:,} of {rows:,} x {columns:,} pairs active>"

    def _as_table(self, table: ArrayLike) -> NDArray[Any]:
        array = as_losses("LifelongCover", table)
        if array.shape != self.shape:
            raise ValueError(
                f"LifelongCover: the table has shape {array.shape}, but it must be {self.shape}: "
                "an entry for every pair, active or not"
            )
        return array

    def plan(self, losses: ArrayLike) -> TwoLevelStep:
        """As `Cover.plan`."""
        table = self._as_table(losses)
        epsilon = self._schedule.at(self.rounds + 1)
        upper = self._upper.plan(table, epsilon / 4 if self._quarters else None)
        old = self._predictors
        leavers = self._leavers(table, epsilon)
        if not leavers and not len(upper.parents):
            return TwoLevelStep(upper, old, {}, epsilon)

        columns, elders = self.shape[1], len(old.counts)
        self._upper.check_memory(12 * columns * len(upper.active), "raise epsilon")
        sources = np.concatenate([np.arange(elders), upper.parents])
        starts = old.starts[sources]
        counts = old.counts[sources]
        cells = old.cells[sources] - starts[:, np.newaxis].astype(np.int32)  # Within each row.
        epsilons = np.array([*self._epsilons, epsilon])
        inherited = old.pairs[_ranges(starts, counts)] % columns
        ends = counts.cumsum()
        newcomers, parents = {}, {}
        for row in [*leavers, *range(elders, len(sources))]:
            active = inherited[ends[row] - counts[row] : ends[row]]
            past = self._past(row, len(epsilons))
            if row >= elders:  # Its parent's losses were only close to its own: check every round.
                apart = np.abs(past - past[:, active[cells[row]]]) > epsilons[:, np.newaxis]
                leavers[row] = np.flatnonzero(apart.any(axis=0))
            new_cells, activated = _search(past, epsilons, active, leavers[row])
            if len(activated):
                newcomers[row], parents[row] = activated, cells[row, activated].astype(np.int64)
            cells[row, leavers[row]] = new_cells

        born = np.zeros_like(counts)
        born[list(newcomers)] = [len(ids) for ids in newcomers.values()]
        ids = np.insert(
            inherited, ends.repeat(born), np.concatenate([ends[:0], *newcomers.values()])
        )
        counts += born
        grown = Predictors(counts, upper.active.repeat(counts) * columns + ids, cells)
        cells += grown.starts[:, np.newaxis].astype(np.int32)
        return TwoLevelStep(upper, grown, parents, epsilon)

    def _leavers(self, table: NDArray[Any], epsilon: float) -> dict[int, NDArray[Any]]:
        """For each active representation that has any, the predictors that left theirs."""
        _, pairs, cells = self._predictors
        losses = table.take(self.active, axis=0).reshape(-1, 1)
        centres = table.take(pairs).astype(np.float64).reshape(-1, 1)
        found = np.empty(cells.size, np.int32)
        count = find_leavers(losses, cells.reshape(-1), centres, epsilon, found)
        if not count:
            return {}
        rows, predictors = np.divmod(found[:count], self.shape[1])
        rows, firsts = np.unique(rows, return_index=True)
        return dict(zip(rows.tolist(), np.split(predictors, firsts[1:]), strict=True))

    def _past(self, row: int, rounds: int) -> Floats:
        """An active representation's latest losses, a row a round, the planned round included."""
        columns, end = self.shape[1], self.rounds + 1
        profile = self._upper.past_losses(row)[(end - rounds) * columns : end * columns]
        return profile.reshape(rounds, columns)

    def commit(self, step: TwoLevelStep) -> None:
        """As `Cover.commit`."""
        self._epsilons.append(step.epsilon)
        self._upper.commit(step.upper)
        self._predictors = step.predictors
        self._upper.owner_bytes = step.predictors.pairs.nbytes + step.predictors.cells.nbytes

    def checkpoint(self) -> Undo:
        """A function that forgets the rounds observed from now on."""
        undo_upper, kept = self._upper.checkpoint(), (self._predictors, list(self._epsilons))

        def undo() -> None:
            undo_upper()
            self._predictors, self._epsilons = kept

        return undo

    def _export(self) -> tuple[Settings, Arrays]:
        with self.lock:
            upper, upper_arrays = export(self._upper)
            settings = {
                "epsilon": self._schedule.setting,
                "quarters": self._quarters,
                "upper": upper,
            }
            arrays = {**self._predictors._asdict(), "epsilons": np.array(self._epsilons)}
        return settings, arrays | prefixed("upper", upper_arrays)

    def _import(self, settings: Settings, arrays: Arrays) -> None:
        self._schedule = EpsilonSchedule("LifelongCover", "epsilon", settings["epsilon"])
        self._quarters = bool(settings["quarters"])
        self._upper = import_part("upper", Cover, settings, arrays)
        self._epsilons = arrays["epsilons"].astype(np.float64).reshape(-1).tolist()
        rows, columns = self._upper.n_active, arrays["cells"].shape[1]
        if len(self._epsilons) > self.rounds or (self.rounds and columns != self._upper.width):
            raise ValueError("the two levels do not match")
        counts = checked_ids(arrays["counts"], np.int64, (rows,), columns + 1)
        size = int(counts.sum())
        self._predictors = Predictors(
            counts,
            checked_ids(arrays["pairs"], np.int64, (size,), self._upper.n_candidates * columns),
            checked_ids(arrays["cells"], np.int32, (rows, columns), size),
        )


def _single_predictors(representations: Ids, columns: int) -> Predictors:
    cells = np.arange(len(representations), dtype=np.int32).repeat(columns).reshape(-1, columns)
    return Predictors(np.ones_like(representations), representations * columns, cells)


def _ranges(starts: Ids, counts: Ids) -> Ids:
    """The ranges start, ..., start + count - 1, end to end."""
    shifts: Ids = np.repeat(starts - np.cumsum(counts) + counts, counts)
    return np.arange(len(shifts)) + shifts


def _search(
    past: Floats, epsilons: Floats, active: Ids, leavers: NDArray[Any]
) -> tuple[NDArray[np.int32], Ids]:
    """Each leaver's position among the active predictors, and the leavers that were activated."""
    table = np.ascontiguousarray(past.T[np.concatenate([active, leavers])])
    cells, activated = np.empty((2, len(leavers)), np.int32)
    profiles = table[len(active) :].copy()
    _, count = ActiveIndex().assign(profiles, table, len(active), epsilons, cells, activated)
    return cells, leavers[activated[:count]].astype(np.int64)
