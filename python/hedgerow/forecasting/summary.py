"""An aggregation's loss beside those of the oracles."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hedgerow._core import forecasting as core
from hedgerow._types import Ids
from hedgerow.forecasting.convex import best_convex_weights
from hedgerow.forecasting.hindsight import Hindsight


@dataclass(frozen=True)
class Score:
    """One line of a summary. `regret` is the aggregation's total loss less this one's."""

    label: str
    mean_loss: float
    rmse: float | None  # For the square loss.
    regret: float


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as a table. Index it by "aggregate", "uniform", "best_expert", "best_convex" or
    "best_switching" for a `Score`.

    `best_expert` and `convex_weights` are None if there are several series.
    """

    loss: str
    rounds: int
    n_series: int
    scores: dict[str, Score]
    best_expert: Any
    convex_weights: dict[Any, float] | None

    def __getitem__(self, key: str) -> Score:
        return self.scores[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """Headings and rows."""
        square = self.loss == "square"
        headings = [
            f"{self.rounds:,} rounds",
            f"mean {self.loss} loss",
            *["RMSE"] * square,
            "regret",
        ]
        rows = [[s.label, s.mean_loss, *[s.rmse] * square, s.regret] for s in self.scores.values()]
        return headings, rows

    def __repr__(self) -> str:
        headings, rows = self.table()
        lines = [headings, *([label, *(f"{v:.6g}" for v in values)] for label, *values in rows)]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
            for label, *cells in lines
        )


def summarise(rule: str, past: Hindsight, switches: int) -> Summary:
    series = past.series()
    oracles = [_Oracles(past, rows, switches) for rows in series]
    alone = oracles[0] if len(series) == 1 else None
    each = "" if alone else " of each series"
    expert = f"best expert ({alone.best_expert})" if alone else f"best expert{each}"
    totals = {
        "aggregate": (rule, past.own_losses.sum()),
        "uniform": ("uniform mix", past.uniform_losses.sum()),
        "best_expert": (expert, sum(o.expert_loss for o in oracles)),
        "best_convex": (f"best convex mix{each}", sum(o.convex_loss for o in oracles)),
        "best_switching": (
            f"best with {switches} switch{'es' * (switches != 1)}{each.replace('of', 'in')}",
            sum(o.switching_loss for o in oracles),
        ),
    }
    rounds, own = len(past.rows), past.own_losses.sum()
    scores = {}
    for key, (label, total) in totals.items():
        rmse = math.sqrt(total / rounds) if past.loss.name == "square" else None
        scores[key] = Score(label, float(total / rounds), rmse, float(own - total))
    best, weights = (alone.best_expert, alone.convex_weights) if alone else (None, None)
    return Summary(past.loss.name, rounds, len(series), scores, best, weights)


class _Oracles:
    """The total losses of one series' oracles."""

    def __init__(self, past: Hindsight, rows: Ids | slice, switches: int) -> None:
        names, losses, regulars = past.inputs.names, past.expert_losses[rows], past.regulars(rows)
        totals = np.where(regulars, losses.sum(axis=0), np.inf)
        self.best_expert, self.expert_loss = names[totals.argmin()], totals.min()
        if not regulars.all():
            losses = np.where(past.awake[rows] | regulars, losses, np.inf)
        self.switching_loss = core.switching_loss(losses, switches)

        # An expert that never forecasts would only repeat the uniform mix.
        columns = np.flatnonzero(past.awake[rows].any(axis=0))
        names = [names[k] for k in columns]
        forecasts, outcomes = past.forecasts[rows], past.outcomes[rows]
        if len(columns) < forecasts.shape[1]:
            forecasts = forecasts.take(columns, axis=1)
        weights = best_convex_weights(forecasts, outcomes, past.loss)
        self.convex_loss, self.convex_weights = math.nan, None
        if weights is not None:
            self.convex_loss = past.loss.score(forecasts @ weights, outcomes).sum()
            self.convex_weights = {names[k]: float(weights[k]) for k in np.flatnonzero(weights)}
