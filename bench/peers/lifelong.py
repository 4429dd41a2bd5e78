"""BranchingProd, Lifelong and Cover as a careful user of NumPy or numba would write them."""

import math

import numba
import numpy as np


def check(losses):
    if not (losses.min() >= 0 and losses.max() <= 1):
        raise ValueError("losses must be in [0, 1]")


class NumpyProd:
    """Stays at one round's number of rates. Works in place, in chunks that stay in cache."""

    def __init__(self, n_experts, t):
        self.rates = 0.5 ** np.arange(t.bit_length())
        self.grid = np.full((len(self.rates), n_experts), 1 / (n_experts * len(self.rates)))
        self.masses = self.rates @ self.grid
        self.share = 1 / (t + 1) ** 2
        self.regret = np.zeros(n_experts)

    def pay(self, losses):
        check(losses)
        return self.masses @ losses / self.masses.sum()

    def update(self, losses, chunk=8192):
        paid, kept = self.pay(losses), 1 - self.share
        for start in range(0, len(losses), chunk):
            part = slice(start, start + chunk)
            regret, grid = paid - losses[part], self.grid[:, part]
            self.regret[part] += regret
            factors = np.multiply.outer(kept * self.rates, regret)
            factors += kept
            grid *= factors
            grid += self.share / self.grid.size
            np.matmul(self.rates, grid, out=self.masses[part])
        return paid


@numba.njit(parallel=True, fastmath={"contract", "reassoc"})
def _prod_round(grid, masses, regret, losses, share):
    bad, mass, weighted = 0, 0.0, 0.0
    for i in numba.prange(len(losses)):
        bad += not ((losses[i] >= 0) & (losses[i] <= 1))
        mass += masses[i]
        weighted += masses[i] * losses[i]
    if bad:
        return np.nan
    paid, floor = weighted / mass, share / grid.size
    for chunk in numba.prange((len(losses) + 2047) // 2048):
        start, stop = chunk * 2048, min(len(losses), chunk * 2048 + 2048)
        own, total, regrets = losses[start:stop], masses[start:stop], regret[start:stop]
        for i in range(len(own)):
            regrets[i] += paid - own[i]
            total[i] = 0
        for j in range(len(grid)):
            row, rate = grid[j, start:stop], 0.5**j
            for i in range(len(own)):
                row[i] = floor + (1 - share) * row[i] * (1 + rate * (paid - own[i]))
                total[i] += rate * row[i]
    return paid


class NumbaProd(NumpyProd):
    def update(self, losses):
        return _prod_round(self.grid, self.masses, self.regret, losses, self.share)


@numba.njit(parallel=True)
def read_and_write(values):
    for i in numba.prange(len(values)):
        values[i] += 1.0


class NumpyLifelong:
    """Algorithm 3 on a rectangular table, without branching."""

    def __init__(self, rows, columns, t):
        self.upper, self.t = NumpyProd(rows, t), t
        self.totals = np.zeros((rows, columns))
        self.masses = np.empty_like(self.totals)

    def update(self, losses):
        check(losses)
        masses = np.subtract(self.totals.min(axis=1, keepdims=True), self.totals, out=self.masses)
        masses *= math.sqrt(math.log(losses.shape[1]) / self.t)
        np.exp(masses, out=masses)
        self.totals += losses
        return self.upper.update(np.einsum("gh,gh->g", masses, losses) / masses.sum(axis=1))


class NumpyCover:
    """The same greedy cover. Each active candidate in turn takes in the leavers close to it."""

    def __init__(self, n_candidates, epsilon):
        self.epsilon, self.past = epsilon, []
        self.active, self.representatives = [0], np.zeros(n_candidates, np.intp)

    def observe(self, losses):
        self.past.append(losses.copy())
        leavers = np.flatnonzero(np.abs(losses - losses[self.representatives]) > self.epsilon)
        latest, position = losses[leavers], 0
        while len(leavers):
            if position == len(self.active):
                self.active.append(leavers[0])
            centre = self.active[position]
            close = np.flatnonzero(np.abs(latest - losses[centre]) <= self.epsilon)
            for row in self.past[-2::-1]:
                if not len(close):
                    break
                close = close[np.abs(row[leavers[close]] - row[centre]) <= self.epsilon]
            if len(close):
                self.representatives[leavers[close]] = centre
                leavers, latest = np.delete(leavers, close), np.delete(latest, close)
            position += 1
