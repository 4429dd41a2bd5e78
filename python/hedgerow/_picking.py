"""Picks from an array of weights, where no core learner holds them."""

import numpy as np

from hedgerow._types import Floats, Ids

_SAMPLE_STRIDE = 61  # A prime, so that a sample seldom keeps to a few columns.


def draw(weights: Floats, generator: np.random.Generator) -> int:
    """A position, each as likely as its weight."""
    cumulative = weights.cumsum()
    # Dividing makes the last sum exactly 1, which no draw reaches.
    return int(np.searchsorted(cumulative / cumulative[-1], generator.random(), side="right"))


def heaviest(weights: Floats, count: int) -> tuple[Ids, Floats]:
    """Up to `count` positions and their weights, largest first; ties go to the lower position."""
    count = min(count, len(weights))
    if count == 0:
        return np.empty(0, np.int64), np.empty(0)
    # A sample's count-th largest is a floor that few others pass, which spares a full partition.
    is_sampled = len(weights) >= count * _SAMPLE_STRIDE**2
    floor = np.partition(weights[::_SAMPLE_STRIDE] if is_sampled else weights, -count)[-count]
    heavier = np.flatnonzero(weights > floor)
    if len(heavier) >= count:
        chosen = heavier[heaviest(weights[heavier], count)[0]]
    else:
        tied = np.flatnonzero(weights == floor)[: count - len(heavier)]
        chosen = np.concatenate([heavier[np.argsort(-weights[heavier], kind="stable")], tied])
    return chosen, weights[chosen]
