"""Hedge as a careful user would write it in NumPy, numba and JAX.

Each peer checks its losses as we do. `update` plays a round and `replay` a matrix.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np
from numba.extending import intrinsic

jax.config.update("jax_enable_x64", True)
FAST = {"reassoc", "contract", "nsz", "arcp", "afn"}  # "nnan" would void the check for NaN.
CHUNK = 32768


def refuse():
    raise ValueError("losses must be in [0, 1]")


class Peer:
    def __init__(self, totals, rounds):
        self.totals = np.array(totals, dtype=float)
        self.least = self.totals.min()
        self.log_n = math.log(len(totals))
        self.rounds = rounds

    def next_rate(self):
        self.rounds += 1
        return math.sqrt(self.log_n / self.rounds)

    def next_rates(self, count):
        self.rounds += count
        return np.sqrt(self.log_n / np.arange(self.rounds - count + 1, self.rounds + 1))


class NumPyHedge(Peer):
    """In place, in chunks that stay in cache."""

    def __init__(self, totals, rounds):
        super().__init__(totals, rounds)
        self.scratch = np.empty(min(len(totals), CHUNK))

    def update(self, losses):
        if not (losses.min() >= 0 and losses.max() <= 1):
            refuse()
        rate, mass, weighted, least = self.next_rate(), 0.0, 0.0, math.inf
        for first in range(0, len(losses), CHUNK):
            totals = self.totals[first : first + CHUNK]
            chunk = losses[first : first + CHUNK].astype(float, copy=False)
            masses = np.subtract(self.least, totals, out=self.scratch[: len(totals)])
            masses *= rate
            np.exp(masses, out=masses)
            mass += masses.sum()
            weighted += masses.dot(chunk)
            totals += chunk
            least = min(least, totals.min())
        self.least = least
        return weighted / mass

    def replay(self, matrix):
        rows = CHUNK // matrix.shape[1]
        if rows < 2:
            return np.array([self.update(row) for row in matrix])
        if not (matrix.min() >= 0 and matrix.max() <= 1):
            refuse()
        paid = []
        for first in range(0, len(matrix), rows):
            block = matrix[first : first + rows]
            masses = np.vstack([self.totals, block[:-1]])
            np.cumsum(masses, axis=0, out=masses)
            self.totals = masses[-1] + block[-1]
            masses -= masses.min(axis=1, keepdims=True)
            masses *= -self.next_rates(len(block))[:, None]
            np.exp(masses, out=masses)
            paid.append(np.einsum("ij,ij->i", masses, block) / masses.sum(axis=1))
        self.least = self.totals.min()
        return np.concatenate(paid)


def _bit_cast(source, target):
    @intrinsic
    def cast(context, value):
        def emit(context, builder, signature, arguments):
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return cast


to_bits = _bit_cast(numba.float64, numba.int64)
from_bits = _bit_cast(numba.int64, numba.float64)


@numba.njit(fastmath={"contract"})
def polynomial_exp(x):
    """An exp for x <= 0 that LLVM vectorises, which it does not do for the C library's."""
    x = x if x > -700.0 else -700.0
    rounded = x * 1.4426950408889634 + 6755399441055744.0
    n = rounded - 6755399441055744.0
    r = x - n * 0.6931471803691238 - n * 1.9082149292705877e-10
    p = r * 2.510037583256123e-08 + 2.7620075879983367e-07
    p = p * r + 2.7557268480310024e-06
    p = p * r + 2.4801521322368692e-05
    p = p * r + 0.00019841269863040545
    p = p * r + 0.0013888888917196719
    p = p * r + 0.008333333333330065
    p = p * r + 0.041666666666624164
    p = p * r + 0.16666666666666669
    p = p * r + 0.5000000000000001
    return from_bits(to_bits((p * r + 1.0) * r + 1.0) + (to_bits(rounded) << 52))


@numba.njit(fastmath=FAST)
def library_exp(x):
    return math.exp(x)


def _compile_round(exp, parallel):
    @numba.njit(fastmath=FAST, parallel=parallel, error_model="numpy")
    def play(totals, losses, rate, least):
        bad = 0
        for i in numba.prange(len(losses)):
            bad += not ((losses[i] >= 0) & (losses[i] <= 1))
        if bad:
            return np.nan, least
        mass, weighted, lowest = 0.0, 0.0, np.int64(2**63 - 1)
        for i in numba.prange(len(losses)):
            weight = exp(rate * (least - totals[i]))
            mass += weight
            weighted += weight * losses[i]
            total = totals[i] + losses[i]
            totals[i] = total
            lowest = min(lowest, to_bits(total))  # Totals are not negative, so their bits sort.
        return weighted / mass, from_bits(lowest)

    return play


_ROUNDS = {
    (tuned, parallel): _compile_round(polynomial_exp if tuned else library_exp, parallel)
    for tuned in (False, True)
    for parallel in (False, True)
}


@numba.njit(fastmath=FAST, error_model="numpy", inline="always")
def _play_tile(totals, losses, rate, least):
    mass, weighted, lowest, bad = 0.0, 0.0, np.int64(2**63 - 1), 0
    for i in range(len(losses)):
        loss = np.float64(losses[i])
        bad += not ((loss >= 0) & (loss <= 1))
        weight = polynomial_exp(rate * (least - totals[i]))
        mass += weight
        weighted += weight * loss
        total = totals[i] + loss
        totals[i] = total
        lowest = min(lowest, to_bits(total))
    return mass, weighted, from_bits(lowest), bad


@numba.njit(fastmath=FAST, parallel=True, error_model="numpy")
def _replay_tiles(totals, matrix, rates, size):
    tiles = (len(totals) + size - 1) // size
    sums, bad = np.empty((3, len(rates), tiles)), 0
    for tile in numba.prange(tiles):
        first, last = tile * size, (tile + 1) * size
        mine = totals[first:last]
        least = mine.min()
        for t in range(len(rates)):
            sums[0, t, tile] = least
            mass, weighted, least, found = _play_tile(mine, matrix[t, first:last], rates[t], least)
            sums[1, t, tile], sums[2, t, tile] = mass, weighted
            bad += found
    return sums, bad


class NumbaHedge(Peer):
    """On threads where they pay. If `tuned`, with a hand-written exp and a tiled replay."""

    def __init__(self, totals, rounds, tuned):
        super().__init__(totals, rounds)
        self.play = _ROUNDS[tuned, len(totals) >= (20_000 if tuned else 2_000)]

    def update(self, losses):
        paid, self.least = self.play(self.totals, losses, self.next_rate(), self.least)
        return paid if paid == paid else refuse()

    def replay(self, matrix):
        rates = self.next_rates(len(matrix))
        (shifts, masses, weighted), bad = _replay_tiles(self.totals, matrix, rates, 16384)
        if bad:
            refuse()
        factors = np.exp(rates[:, None] * (shifts.min(axis=1, keepdims=True) - shifts))
        return (factors * weighted).sum(axis=1) / (factors * masses).sum(axis=1)


def _jax_round(totals, losses, rate):
    masses = jnp.exp(rate * (totals.min() - totals))
    paid = jnp.dot(masses, losses.astype(totals.dtype)) / masses.sum()
    good = (losses.min() >= 0) & (losses.max() <= 1) & ~jnp.isnan(paid)
    return jnp.where(good, totals + losses, totals), jnp.where(good, paid, jnp.nan)


_jax_update = jax.jit(_jax_round, donate_argnums=0)


@partial(jax.jit, donate_argnums=0)
def _jax_replay(totals, matrix, rates):
    return jax.lax.scan(lambda state, row: _jax_round(state, *row), totals, (matrix, rates))


class JaxHedge(Peer):
    """Give it JAX arrays, so that copying them is not timed."""

    def __init__(self, totals, rounds):
        super().__init__(totals, rounds)
        self.totals = jnp.array(self.totals)

    def update(self, losses):
        self.totals, paid = _jax_update(self.totals, losses, self.next_rate())
        return float(paid)

    def replay(self, matrix):
        self.totals, paid = _jax_replay(self.totals, matrix, self.next_rates(len(matrix)))
        return np.asarray(paid)


def _compile_floors(parallel):
    @numba.njit(fastmath=FAST, parallel=parallel)
    def add(totals, losses):
        for i in numba.prange(len(losses)):
            totals[i] += losses[i]

    @numba.njit(fastmath=FAST, parallel=parallel)
    def read(values):
        total = values.dtype.type(0)
        for i in numba.prange(len(values)):
            total += values[i]
        return total

    return add, read


_FLOORS = [_compile_floors(False), _compile_floors(True)]


class Floor(Peer):
    """Not a learner: `update` only adds the losses to the totals, and `replay` only reads them."""

    def update(self, losses):
        _FLOORS[len(losses) >= 20_000][0](self.totals, losses)

    def replay(self, matrix):
        _FLOORS[matrix.size >= 20_000][1](matrix.reshape(-1))
