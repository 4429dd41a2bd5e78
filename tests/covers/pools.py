"""Rounds x candidates matrices of losses, with different geometries."""

import numpy as np


def smooth(rng, rounds, size):
    return (
        np.abs(rng.normal(size=(rounds, 2)) @ rng.random((2, size)) - rng.random((rounds, 1))) / 4
    )


def sorted_line(rng, rounds, size):
    return np.abs(np.linspace(0, 1, size) - rng.random((rounds, 1)))


def mistakes(rng, rounds, size):
    return rng.random(size) < rng.random((rounds, 1))


def noise(rng, rounds, size):
    return rng.random((rounds, size), dtype=np.float32) / 4


def ties(rng, rounds, size):
    """Differences of exactly epsilon, and ones that rounding puts on either side of it."""
    return rng.integers(4, size=(rounds, size)) * 0.05


def widening(rng, rounds, size):
    """Rounds that need uint8, then float32, then float64, then uint8 again."""
    line = sorted_line(rng, rounds, size)
    kinds = [line.round(), line.astype(np.float32), line]
    return np.array([kinds[t // 3 % 3][t] for t in range(rounds)])


POOLS = [smooth, sorted_line, mistakes, noise, ties, widening]
