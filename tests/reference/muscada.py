"""Muscada, its closed form and MultiScaleHedge in plain NumPy."""

import numpy as np
from scipy.optimize import brentq

from tests.reference.statement import Statement, with_children


def normaliser(a, eta):
    """The lambda at which sum exp(a - eta lambda) = 1, by Newton's method from left of the root."""
    shift = np.max(a / eta)
    for _ in range(500):
        w = np.exp(a - eta * shift)
        further = shift + np.log(w.sum()) * w.sum() / (w @ eta)
        if not further > shift:
            return shift
        shift = further
    raise RuntimeError("lambda did not converge")


def clock_step(log_w, eta, s, d):
    """The dv at which a round with losses less hints `d` leaves the potential where it was."""
    w = np.exp(log_w)
    r = w @ d - d

    def rise(dv):
        z = eta * (r - s * (s * eta) * dv)
        c = normaliser(log_w + z, eta)
        z = z - eta * c
        change = np.where(z < 1, w * np.expm1(np.minimum(z, 1)), np.exp(log_w + z) - w)
        return c + np.sum(change / eta)

    if rise(0.0) <= 0:
        return 0.0
    high = 1.0
    while rise(high) > 0:
        high *= 2
    return brentq(rise, 0.0, high, xtol=1e-14)


class MultiScale(Statement):
    """A subclass sets `eta`, may replace `log_u`, and gives `retune`."""

    rule = "split"

    def __init__(self, scales):
        s = np.array(scales, dtype=float)
        super().__init__(len(s))
        s[s == 0] = s[s > 0].min() if s.any() else 1.0
        self.s = s
        self.log_u = np.full(len(s), -np.log(len(s)))
        self.log_k = np.log(max(len(s), 2))
        self.mu, self.hint = np.zeros((2, len(s)))
        self.v = 0.0

    def set_prior(self, prior):
        super().set_prior(prior)
        self.log_u = np.log(np.where(self.prior > 0, prior, 1) / np.sum(prior)) + self.tilt()
        self.log_u[self.prior == 0] = -1e100

    def tilt(self):
        return 0

    def retire(self, ids):
        super().retire(ids)
        self.log_u[ids] = -1e100

    def set_hint(self, hint):
        self.hint = np.asarray(hint, dtype=float)

    @property
    def log_weights(self):
        a = self.log_u - self.eta * (self.totals + self.mu + self.hint)
        return a - self.eta * normaliser(a, self.eta)

    @property
    def weights(self):
        return np.exp(self.log_weights)

    def learn(self, losses, parents, paid):
        self.retune(losses[: self.n_experts])
        self.hint = np.zeros(self.n_experts)
        self.inherit(parents)

    def inherit(self, parents):
        self.log_u = self.log_u - np.log1p(np.bincount(parents, minlength=self.n_experts))
        for name in ("s", "log_u", "eta", "mu", "hint"):
            setattr(self, name, with_children(getattr(self, name), parents))


class Muscada(MultiScale):
    def __init__(self, scales, prior=None):
        super().__init__(scales)
        if prior is not None:
            self.log_u = np.log(prior)
        self.log_u += self.tilt()
        self.eta = 1 / (2 * self.s)

    def tilt(self):
        return np.log(self.s.min() / self.s)

    def retune(self, losses):
        dv = clock_step(self.log_weights, self.eta, self.s, losses - self.hint)
        self.mu = self.mu + self.s * (self.s * self.eta) * dv
        self.v += dv
        self.eta = np.minimum(self.eta, 1 / (self.s * np.sqrt(4 + 2 * self.v / (1 - self.log_u))))

    def regret_bound(self):
        return self.mu - self.log_u / self.eta + np.sum(np.exp(self.log_u) / self.eta)


class ClosedForm(MultiScale):
    def __init__(self, scales, tuning="closed_form"):
        super().__init__(scales)
        self.eta = np.full(self.n_experts, np.inf)

    @property
    def weights(self):
        if self.v > 0:
            return super().weights
        # Every round has been a tie. This is u, unless some have retired.
        return np.exp(self.log_u - normaliser(self.log_u, 1 / self.s) / self.s)

    def retune(self, losses):
        if np.ptp(losses[self.prior > 0]) == 0:
            return
        tilted = self.weights / self.s
        tilted /= tilted.sum()
        self.v += 4 * (tilted @ (losses - tilted @ losses) ** 2) / (tilted @ self.s**2)
        self.mu = self.s * np.sqrt(self.v * self.log_k)
        self.eta = np.sqrt(2 * self.log_k / self.v) / self.s


class MultiScaleHedge(MultiScale):
    def __init__(self, scales, horizon):
        super().__init__(scales)
        self.eta = np.sqrt(2 * self.log_k / horizon) / self.s

    def retune(self, losses):
        """The rates are fixed."""
