"""A Muscada round as a careful user would write it in NumPy and in numba.

Both find lambda, and c with dv, to our tolerances by Newton's method from a warm start.
They check the losses, but do not compensate their sums or watch for underflowed experts.
"""

import math
from functools import cache

import numba
import numpy as np

from bench.peers.hedge import CHUNK, FAST, library_exp, polynomial_exp

MAX_EXPONENT = 500.0  # Else an underflowed weight times infinity gives NaN.


class Peer:
    """Takes over a hedgerow.Muscada's state. A subclass gives the three kinds of pass."""

    def __init__(self, learner):
        self.s, self.eta, self.mu = learner.scales, learner.eta, learner.mu
        self.totals = learner.total_paid - learner.regret
        self.log_u = learner.__getstate__()[2]["log_priors"]
        self.v, self.shift = learner.v, learner.lambda_
        self.w = np.empty_like(self.s)
        self.c, self.dv = 0.0, 0.1
        self.passes = self.rounds = 0

    def update(self, losses):
        while True:
            mass, slope, paid, admitted = self.weigh(losses)
            self.passes += 1
            if not admitted:
                raise ValueError("a loss is beyond its scale")
            if abs(mass - 1) <= 1e-12:
                break
            self.shift += math.log(mass) * mass / slope
        c, dv = self.c, self.dv
        while True:
            change, excess, by_dv, by_cc, by_cdv = self.try_step(losses, c, dv)
            self.passes += 1
            to_minimum = math.log1p(excess) * (1 + excess) / by_cc
            step = (paid + c + change - excess * to_minimum / 2) / by_dv
            c, dv = c + to_minimum - step * by_cdv / by_cc, dv + step
            # The error left is about the square of the last step.
            if abs(step) < 1e-5 and abs(excess) < 1e-5:
                break
        self.v += dv
        self.commit(losses, dv)
        self.passes += 1
        self.rounds += 1
        self.shift += c
        self.c, self.dv = self.c + (c - self.c) / 4, (self.dv + dv) / 2
        return paid


class NumPyMuscada(Peer):
    """In place, in chunks that stay in cache."""

    def __init__(self, learner):
        super().__init__(learner)
        self.chunks = [slice(first, first + CHUNK) for first in range(0, len(self.s), CHUNK)]
        self.scratch = np.empty(min(len(self.s), CHUNK))
        self.temperature = 1 / self.eta
        self.cost = self.s**2 * self.eta
        self.half_c = (1 - self.log_u) / 2
        self.exponent = self.log_u - self.eta * (self.totals + self.mu)
        self.checked = False

    def weigh(self, losses):
        sums, admitted = np.zeros(3), True
        for part in self.chunks:
            w, eta = self.w[part], self.eta[part]
            if not self.checked:
                admitted &= (np.abs(losses[part], out=w) <= self.s[part]).all()
            np.multiply(eta, -self.shift, out=w)
            w += self.exponent[part]
            np.exp(w, out=w)
            sums += w.sum(), w @ eta, w @ losses[part]
        self.checked = admitted
        return *sums, admitted

    def try_step(self, losses, c, dv):
        sums = np.zeros(5)
        for part in self.chunks:
            w, eta, cost = self.w[part], self.eta[part], self.cost[part]
            z = np.multiply(cost, -dv, out=self.scratch[: len(w)])
            z -= losses[part]
            z -= c
            z *= eta
            np.expm1(np.minimum(z, MAX_EXPONENT, out=z), out=z)
            z *= w
            sums[:2] += z @ self.temperature[part], z.sum()
            z += w
            sums[2] += z @ cost
            z *= eta
            sums[3:] += z.sum(), z @ cost
        return sums

    def commit(self, losses, dv):
        for part in self.chunks:
            s, eta, cost, mu = self.s[part], self.eta[part], self.cost[part], self.mu[part]
            t = np.multiply(cost, dv, out=self.scratch[: len(s)])
            mu += t
            self.totals[part] += losses[part]
            np.divide(self.v, self.half_c[part], out=t)
            t += 4
            np.sqrt(t, out=t)
            t *= s
            np.divide(1, np.maximum(t, self.temperature[part], out=self.temperature[part]), out=eta)
            np.multiply(s, eta, out=cost)
            cost *= s
            np.add(self.totals[part], mu, out=t)
            t *= eta
            np.subtract(self.log_u[part], t, out=self.exponent[part])
        self.checked = False


@cache
def _compile_passes(exp, parallel):
    compiled = numba.njit(fastmath=FAST, parallel=parallel, error_model="numpy")

    @compiled
    def weigh(s, log_u, eta, totals, mu, w, losses, shift):
        mass, slope, paid, bad = 0.0, 0.0, 0.0, 0
        for i in numba.prange(len(s)):
            weight = exp(log_u[i] - eta[i] * (totals[i] + mu[i] + shift))
            w[i] = weight
            mass += weight
            slope += weight * eta[i]
            paid += weight * losses[i]
            bad += not abs(losses[i]) <= s[i]
        return mass, slope, paid, bad == 0

    @compiled
    def try_step(s, eta, w, losses, c, dv):
        change = excess = by_dv = by_cc = by_cdv = 0.0
        for i in numba.prange(len(s)):
            cost = s[i] * s[i] * eta[i]
            after = w[i] * exp(min(-eta[i] * (losses[i] + c + cost * dv), MAX_EXPONENT))
            change += (after - w[i]) / eta[i]
            excess += after - w[i]
            by_dv += after * cost
            by_cc += after * eta[i]
            by_cdv += after * eta[i] * cost
        return change, excess, by_dv, by_cc, by_cdv

    @compiled
    def commit(s, log_u, eta, totals, mu, losses, dv, v):
        for i in numba.prange(len(s)):
            totals[i] += losses[i]
            mu[i] += s[i] * s[i] * eta[i] * dv
            eta[i] = min(eta[i], 1 / (s[i] * math.sqrt(4 + 2 * v / (1 - log_u[i]))))

    return weigh, try_step, commit


class NumbaMuscada(Peer):
    """Fused loops, on threads when that pays. `tuned` swaps in an exp that vectorises."""

    def __init__(self, learner, tuned):
        super().__init__(learner)
        exp = polynomial_exp if tuned else library_exp
        self._weigh, self._try_step, self._commit = _compile_passes(exp, len(self.s) > 10_000)
        self.state = self.s, self.log_u, self.eta, self.totals, self.mu

    def weigh(self, losses):
        return self._weigh(*self.state, self.w, losses, self.shift)

    def try_step(self, losses, c, dv):
        return self._try_step(self.s, self.eta, self.w, losses, c, dv)

    def commit(self, losses, dv):
        self._commit(*self.state, losses, dv, self.v)
