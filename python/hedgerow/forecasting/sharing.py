"""Series that learn from one another.

Each row is combined twice: by a rule that starts afresh with its series, and by one that runs on
through all of them. A `Lifelong` learner blends the two. Its three representations are the fresh
rule, the running rule, and a choice between them made anew in each task. Series that follow one
another are a task each, so it learns across series whether they are alike, and within one whether
that one is. Series with dates run side by side, as one task with a round for each date.
"""

import itertools

import numpy as np

from hedgerow._types import Floats
from hedgerow.forecasting.result import Combined
from hedgerow.forecasting.schedule import Schedule
from hedgerow.learners.hedge import AdaHedge
from hedgerow.learners.losses import Loss
from hedgerow.lifelong import Lifelong

# For each representation and predictor, whether it is the running rule.
_IS_RUNNING = np.array([[0, 0], [0, 1], [1, 1]])


def blend(
    fresh: Combined,
    running: Combined,
    apart: Schedule,
    together: Schedule,
    loss: Loss,
    outcomes: Floats,
) -> Combined:
    relative = _in_typical_losses(np.c_[fresh.losses, running.losses], apart)
    share = together.put_back(_running_share(together.arrange(relative), together))
    predictions = fresh.predictions + share * (running.predictions - fresh.predictions)
    offsets = fresh.offsets + share * (running.offsets - fresh.offsets)
    weights = fresh.weights  # In place, since these are the largest arrays.
    if weights is not None and running.weights is not None:
        weights *= 1 - share[:, None]
        weights += np.multiply(running.weights, share[:, None], out=running.weights)
    losses, scored = fresh.losses.copy(), ~np.isnan(fresh.losses)
    losses[scored] = loss.score(predictions[scored], outcomes[scored])
    return Combined(predictions, offsets, losses, weights)


def _running_share(losses: Floats, schedule: Schedule) -> Floats:
    """The running rule's weight in each row, from the two rules' losses known before it."""
    life = Lifelong(
        *_IS_RUNNING.shape,
        representation_learner=AdaHedge,
        predictor_learner=AdaHedge,
        loss_range=None,
    )
    # Outcomes that arrive together are one round.
    arrivals = np.minimum(schedule.arrivals(), schedule.spans()[1])
    totals = np.column_stack([np.bincount(arrivals, each, schedule.rows) for each in losses.T])
    is_running, share = _IS_RUNNING.astype(float), np.empty(schedule.rows)
    for first, end in itertools.pairwise(schedule.bounds().tolist()):
        life.start_task()
        rounds = first + np.flatnonzero(totals[first:end].any(axis=1))
        for last, table in zip(rounds.tolist(), totals[rounds][:, _IS_RUNNING], strict=True):
            share[first : last + 1], first = life.mix(is_running), last + 1
            life.update(table)
        share[first:end] = life.mix(is_running)
    return share


def _in_typical_losses(losses: Floats, schedule: Schedule) -> Floats:
    """Divided by the series' mean loss so far, so that a large series counts for no more.

    A row without a loss gets 0.
    """
    losses = schedule.arrange(losses)
    relative, arrivals = np.zeros_like(losses), schedule.arrivals()
    for first, end in itertools.pairwise(schedule.bounds().tolist()):
        rows = first + np.argsort(arrivals[first:end], kind="stable")
        rows = rows[~np.isnan(losses[rows, 0])]
        typical = np.abs(losses[rows]).sum(axis=1).cumsum() / np.arange(1, len(rows) + 1)
        relative[rows] = losses[rows] / np.where(typical > 0, typical, 1)[:, None]
    return schedule.put_back(relative)
