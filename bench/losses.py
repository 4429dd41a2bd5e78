"""Losses to time with."""

import itertools
from functools import lru_cache

import numpy as np


@lru_cache(maxsize=1)
def uniform_rows(n_experts, dtype="float64"):
    """Rows of uniform losses: from 10,000 experts up, far more of them than any cache holds."""
    rows = min(2000, max(4, 32_000_000 // n_experts))
    return np.random.default_rng(n_experts).random((rows, n_experts), dtype=dtype)


def feeding(call, rows):
    """A function that gives `call` the next row each time."""
    take = itertools.cycle(list(rows)).__next__
    return lambda: call(take())
