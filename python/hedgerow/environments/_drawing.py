"""Random losses, drawn a block of rounds at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from hedgerow.environments.protocol import Reals

# Enough to hide NumPy's cost per call when experts are few, and still within the cache.
_BLOCK_ENTRIES = 1 << 15


def block_sizes(rounds: int, width: int) -> Iterator[int]:
    """Cut `rounds` rows of `width` losses into blocks of at least one row."""
    rows = max(1, _BLOCK_ENTRIES // width)
    for start in range(0, rounds, rows):
        yield min(rows, rounds - start)


def flip(rng: np.random.Generator, rows: int, chances: Reals) -> Reals:
    """A (rows, len(chances)) table of independent coins that are 1 with the given chances."""
    draws = rng.random((rows, len(chances)), dtype=np.float32)
    return (draws < chances).astype(np.float32)


def fair_chances(n: int) -> Reals:
    """The chances of `n` fair coins."""
    return np.full(n, 0.5, dtype=np.float32)


def even_lengths(rounds: int, parts: int) -> list[int]:
    """The lengths of `parts` consecutive stretches that differ by at most a round."""
    return [rounds * (k + 1) // parts - rounds * k // parts for k in range(parts)]
