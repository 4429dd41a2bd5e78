"""Several learners over several seeds."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import hedgerow.runs.plots as plots
from hedgerow._checks import check_count, refuse
from hedgerow._progress import progress_bar
from hedgerow.environments import Environment
from hedgerow.runs.curves import Band
from hedgerow.runs.entrants import fresh, named
from hedgerow.runs.loop import DEFAULT_CHECKPOINTS, play_out
from hedgerow.runs.players import player_for
from hedgerow.runs.trace import Trace, frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_QUANTITIES = ("regret", "pseudo_regret", "paid", "n_experts")
_MAX_SEEDS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """For each learner's name, its `traces`: one for each of `seeds`."""

    traces: dict[str, list[Trace]]
    seeds: list[int]

    def __repr__(self) -> str:
        quantity, first = self._usual_quantity(), self._first()
        lines = [
            f"{quantity.replace('_', '-')} after {first.rounds[-1]:,} rounds of "
            f"{first.environment}: mean (10% to 90%) of {len(self.seeds)} seeds"
        ]
        width = max(map(len, self.traces))
        for name, (_, mean, low, high) in self.bands(quantity).items():
            lines.append(f"  {name:<{width}} {mean[-1]:>9.4g}  ({low[-1]:.4g} to {high[-1]:.4g})")
        return "\n".join(lines)

    def bands(self, quantity: str = "regret") -> dict[str, Band]:
        """Each learner's spread of "regret", "pseudo_regret", "paid" or "n_experts"."""
        known = [name for name in _QUANTITIES if getattr(self._first(), name) is not None]
        if quantity not in known:
            refuse("Comparison", "quantity", f"one of {', '.join(known)}", quantity)
        bands = {}
        for name, traces in self.traces.items():
            curves = np.array([getattr(trace, quantity) for trace in traces])
            low, high = np.quantile(curves, [0.1, 0.9], axis=0)
            bands[name] = Band(traces[0].rounds, curves.mean(axis=0), low, high)
        return bands

    def to_frame(self, backend: str = "polars") -> Any:
        """The columns of `Trace.to_frame`, after "learner" and "seed"."""
        pieces = [
            {
                "learner": np.full(len(trace.rounds), name),
                "seed": np.full(len(trace.rounds), seed),
                **trace.to_dict(),
            }
            for name, traces in self.traces.items()
            for seed, trace in zip(self.seeds, traces, strict=True)
        ]
        columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        return frame(columns, backend)

    def plot(self, quantity: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the `bands`: of pseudo-regret if the means are known, else of regret."""
        quantity = quantity or self._usual_quantity()
        title = f"{self._first().environment}: mean and 10-90% of {len(self.seeds)} seeds"
        return plots.bands(self.bands(quantity), quantity, title, ax)

    def _first(self) -> Trace:
        return next(iter(self.traces.values()))[0]

    def _usual_quantity(self) -> str:
        return "regret" if self._first().pseudo_regret is None else "pseudo_regret"


def compare(
    learners: Any,
    environment: Environment,
    *,
    seeds: int | Iterable[int] = 10,
    checkpoints: int = DEFAULT_CHECKPOINTS,
    pseudo_regret: bool = True,
    progress: bool = False,
) -> Comparison:
    """`run` a copy of each learner for each seed. For one seed, all meet the same random draws.

    `learners` is one learner, a list of them, or a dict of them by name; they are left untouched.
    Each copy's random generators are seeded anew. A learner that draws all of its randomness when
    it is made needs a function from the seed to a learner in its place.
    `seeds` lists the seeds, or counts them from the environment's own.

    >>> import hedgerow as hr
    >>> world = hr.environments.Adaptive(2, rounds=100)
    >>> hr.compare([hr.FollowTheLeader(2), hr.BranchingHedge(2)], world, seeds=1)
    regret after 100 rounds of Adaptive: mean (10% to 90%) of 1 seeds
      FollowTheLeader        25  (25 to 25)
      BranchingHedge      1.867  (1.867 to 1.867)
    """
    entrants = named(learners)
    for learner in entrants.values():  # A misfit is refused before anyone has played.
        player_for(fresh(learner, 0), environment)
    chosen = _chosen(seeds, environment.seed)
    traces: dict[str, list[Trace]] = {name: [] for name in entrants}
    plan = [(name, seed) for name in entrants for seed in chosen]
    with progress_bar("compare", len(plan) * environment.rounds, progress) as report:
        for runs_done, (name, seed) in enumerate(plan):

            def report_within(done: int, before: int = runs_done * environment.rounds) -> None:
                report(before + done)

            player = player_for(fresh(entrants[name], seed), environment)
            trace = play_out(player, seed, checkpoints, pseudo_regret, report_within)
            traces[name].append(dataclasses.replace(trace, learner=name))
    return Comparison(traces, chosen)


def _chosen(seeds: int | Iterable[int], first: int) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(first, first + check_count("compare", "seeds", seeds, 1, _MAX_SEEDS)))
    chosen = [check_count("compare", "each seed", seed, 0, 2**64) for seed in seeds]
    if not chosen:
        refuse("compare", "seeds", "at least one seed", seeds)
    return chosen
