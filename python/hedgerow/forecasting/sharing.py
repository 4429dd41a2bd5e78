"""Series that learn from those before them.

Each row is combined twice: by a rule that starts afresh with its series, and by one that runs on
through all of them. A `Lifelong` learner, with a task for each series, blends the two. Its three
representations are the fresh rule, the running rule, and a choice between them made anew in each
series. So it learns across series whether they are alike, and within one whether that one is.
"""

import itertools
from dataclasses import replace

import numpy as np

from hedgerow._types import Floats
from hedgerow.forecasting.inputs import Schedule
from hedgerow.forecasting.result import Aggregation
from hedgerow.learners.hedge import AdaHedge
from hedgerow.lifelong import Lifelong

# For each representation and predictor, whether it is the running rule.
_IS_RUNNING = np.array([[0, 0], [0, 1], [1, 1]])


def check_consecutive(schedule: Schedule) -> None:
    if schedule.order is not None:
        raise ValueError(
            "with share=True a series learns from the whole of those before it, so each one's "
            "rows must be together: sort the table by series, then by time"
        )


def blend(fresh: Aggregation, running: Aggregation, schedule: Schedule) -> Aggregation:
    share = _running_share(np.c_[fresh._losses, running._losses], schedule)
    predictions = fresh._predictions + share * (running._predictions - fresh._predictions)
    offsets = fresh._offsets + share * (running._offsets - fresh._offsets)
    weights = None
    if fresh._weights is not None and running._weights is not None:
        weights = fresh._weights * (1 - share[:, None]) + running._weights * share[:, None]
    losses, scored = fresh._losses.copy(), ~np.isnan(fresh._losses)
    losses[scored] = fresh._loss.score(predictions[scored], fresh._inputs.outcomes[scored])
    return replace(
        fresh, _predictions=predictions, _offsets=offsets, _losses=losses, _weights=weights
    )


def _running_share(losses: Floats, schedule: Schedule) -> Floats:
    """The running rule's weight in each row, from the two rules' losses known before it."""
    life = Lifelong(
        *_IS_RUNNING.shape,
        representation_learner=AdaHedge,
        predictor_learner=AdaHedge,
        loss_range=None,
    )
    rows = len(losses)
    known_after = np.arange(rows) if schedule.known_after is None else schedule.known_after
    starts = [] if schedule.starts is None else schedule.starts.tolist()
    is_running, share = _IS_RUNNING.astype(float), np.empty(rows)
    for first, end in itertools.pairwise([0, *starts, rows]):
        life.start_task()
        arrivals = first + np.argsort(known_after[first:end], kind="stable")
        arrivals = arrivals[~np.isnan(losses[arrivals, 0])]
        tables = _in_typical_losses(losses[arrivals])[:, _IS_RUNNING]
        for table, known in zip(
            tables, np.minimum(known_after[arrivals] + 1, end).tolist(), strict=True
        ):
            if first < known:
                share[first:known], first = life.mix(is_running), known
            life.update(table)
        share[first:end] = life.mix(is_running)
    return share


def _in_typical_losses(losses: Floats) -> Floats:
    """Divided by the series' mean loss so far, so that a large series counts for no more."""
    typical = np.abs(losses).sum(axis=1).cumsum() / np.arange(1, len(losses) + 1)
    return np.asarray(losses / np.where(typical > 0, typical, 1)[:, None])
