"""BranchingHedge and Hedge with their totals spread over a cluster."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from hedgerow._checks import check_count, refuse
from hedgerow._core import blocks
from hedgerow._picking import heaviest
from hedgerow._types import Floats, Ids
from hedgerow.distributed import graph
from hedgerow.learners.hedge import BranchingHedge, Hedge


def replay(
    losses: da.Array, learner: type[BranchingHedge | Hedge] = BranchingHedge, **settings: Any
) -> "Replay":
    """Run `learner` over a Dask array of rounds x experts, where its chunks are.

    Each chunk is computed once and sends on 72 bytes a round, whatever its width. `settings` are
    the learner's: `loss_range`, `clip`, and for Hedge `eta`. Without a Dask client it runs on the
    local scheduler.

    >>> losses = da.from_array([[1.0, 0.0], [1.0, 0.0]], chunks=1)
    >>> replay(losses).paid.round(2)
    array([0.5 , 0.36])
    """
    if learner not in (BranchingHedge, Hedge):
        wanted = "BranchingHedge or Hedge, whose rates are known before the losses are"
        refuse("distributed.replay", "learner", wanted, learner)
    if settings.get("prior") is not None:
        refuse("distributed.replay", "prior", "to be left out: it has none", settings["prior"])
    checked = learner(1, **settings).settings
    losses = _checked(losses)
    start = Replay(
        paid=np.empty(0),
        total_paid=0.0,
        _books=graph.Books(learner.__name__, checked, blocks.Tally(losses.shape[1]), 0),
        _played=da.zeros(losses.shape[1], chunks=losses.chunks[1:]),
        _copied=np.empty(0, np.int64),
        _removed=0.0,
        _relative_paid=0.0,
    )
    return start.replay(losses)


@dataclass(frozen=True, eq=False)
class Replay:
    """A learner's state after a distributed replay. It never changes: going on gives a new one."""

    paid: Floats = field(repr=False)
    """What each round of the latest call paid."""
    total_paid: float
    """The sum of what the rounds of all calls paid."""
    _books: graph.Books = field(repr=False)
    _played: da.Array = field(repr=False)  # Totals, less each round's low end and `_removed`.
    _copied: Ids = field(repr=False)  # Which of those each child born since then has.
    _removed: float = field(repr=False)
    _relative_paid: float = field(repr=False)  # In the terms of `_played`.

    @property
    def rounds(self) -> int:
        """The number of rounds played in all calls."""
        return self._books.rounds

    @property
    def n_experts(self) -> int:
        """The number of experts, children included."""
        return len(self._played) + len(self._copied)

    @property
    def totals(self) -> da.Array:
        """Each expert's total loss, with what it inherited."""
        low, _ = self._books.settings["loss_range"] or (0, 0)
        totals: da.Array = self._totals + (self._removed + low * self.rounds)
        return totals

    @property
    def regret(self) -> da.Array:
        """The total paid less each expert's total loss."""
        regret: da.Array = self._relative_paid - self._totals
        return regret

    def regret_bound(self) -> da.Array:
        """A proved upper bound on `regret`, as the learner's own is."""
        bound: da.Array = da.full_like(
            self._totals, self._books.tally.bound(self._books.rule, self.rounds)
        )
        return bound

    @property
    def weights(self) -> da.Array:
        """The probability of each expert in the coming round."""
        weights: da.Array = self._masses() / self._masses().sum()
        return weights

    def top(self, count: int = 10) -> tuple[Ids, Floats]:
        """Ids and weights of up to `count` experts, heaviest first. Ties go to the lower id."""
        count = check_count("top", "count", count, 0, 10**9)
        spread = self._masses()
        firsts, parts = np.cumsum([0, *spread.chunks[0]]), spread.to_delayed()
        found = dask.compute(*(dask.delayed(_heaviest)(part, count) for part in parts))
        ids = np.concatenate([first + part[0] for first, part in zip(firsts, found, strict=False)])
        order, masses, _ = _heaviest(np.concatenate([part[1] for part in found]), count)
        return ids[order], masses / math.fsum(part[2] for part in found)

    def replay(self, losses: da.Array) -> "Replay":
        """Play more rounds. The array may be chunked differently from the last."""
        losses = _checked(losses)
        if losses.shape[1] != self.n_experts:
            raise ValueError(
                f"received {losses.shape[1]} columns of losses, but there must be one for each of "
                f"the {self.n_experts} experts"
            )
        if not len(losses):
            return replace(self, paid=np.empty(0))
        totals = self._totals.rechunk(losses.chunks[1:])
        totals, (tally, paid, relative_paid, removed, _) = graph.play(totals, losses, self._books)
        return replace(
            self,
            paid=paid,
            total_paid=math.fsum([self.total_paid, *paid]),
            _played=totals,
            _copied=np.empty(0, np.int64),
            _removed=self._removed + removed,
            _relative_paid=self._relative_paid + relative_paid,
            _books=self._books._replace(tally=tally, rounds=self.rounds + len(paid)),
        )

    def branch(self, parents: ArrayLike) -> "Replay":
        """Give each of `parents` a child with its total. Children take the next free ids."""
        ids = np.asarray(parents)
        if ids.shape == (0,):
            return self
        if ids.ndim != 1 or ids.dtype.kind not in "iu":
            refuse("branch", "parents", "a sequence of integer ids", parents)
        if len(bad := np.flatnonzero((ids < 0) | (ids >= self.n_experts))):
            raise ValueError(
                f"the parent of new expert {self.n_experts + bad[0]} is {ids[bad[0]]}, but it must "
                f"be an existing expert, 0 to {self.n_experts - 1}"
            )
        sources = ids.astype(np.int64)
        unplayed = sources >= len(self._played)
        sources[unplayed] = self._copied[sources[unplayed] - len(self._played)]
        return replace(
            self,
            _copied=np.concatenate([self._copied, sources]),
            _books=self._books._replace(
                tally=self._books.tally.branched(self.n_experts + len(ids))
            ),
        )

    @property
    def _totals(self) -> da.Array:
        """All children are taken in one step, so the graph does not grow with each `branch`."""
        if not len(self._copied):
            return self._played
        totals: da.Array = da.concatenate([self._played, self._played[self._copied]])
        return totals

    def _masses(self) -> da.Array:
        rate, least = self._books.rates(1).item(), self._books.tally.least
        masses: da.Array = self._totals.map_blocks(_masses, rate, least, meta=np.empty(0))
        return masses


def _checked(losses: object) -> da.Array:
    """`losses` without empty chunks."""
    if not isinstance(losses, da.Array):
        wanted = "a Dask array (a learner's own replay takes other arrays)"
        refuse("distributed.replay", "losses", wanted, type(losses))
    if losses.ndim != 2 or not losses.shape[1] > 0 or math.isnan(losses.shape[0]):
        wanted = "a known shape of rounds x experts (see compute_chunk_sizes)"
        refuse("distributed.replay", "losses", wanted, losses.shape)
    sizes = tuple(tuple(filter(None, sizes)) or (0,) for sizes in losses.chunks)
    checked: da.Array = losses if sizes == losses.chunks else losses.rechunk(sizes)
    return checked


def _masses(totals: Floats, rate: float, least: float) -> Floats:
    """Dask can send a Python function, but not the core's."""
    return blocks.masses(totals, rate, least)


def _heaviest(masses: Floats, count: int) -> tuple[Ids, Floats, float]:
    """The positions and masses of the `count` heaviest, and the sum of all."""
    return *heaviest(masses, count), float(masses.sum())
