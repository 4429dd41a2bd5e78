"""The bookkeeping that the plain NumPy statements of the learners share."""

import numpy as np


class Statement:
    """A subclass gives `weights`, and extends `learn` and `inherit` for more state."""

    rule = "copy"

    def __init__(self, n_experts):
        self.totals = np.zeros(n_experts)
        self.prior = np.ones(n_experts)  # 0 once retired.
        self.retired = np.zeros(n_experts, bool)
        self.total_paid = 0.0
        self.rounds = 0
        self.branching_gaps = {0} if n_experts > 1 else set()

    def set_prior(self, prior):
        self.prior = np.asarray(prior) / np.max(prior)

    @property
    def n_experts(self):
        return len(self.totals)

    @property
    def regret(self):
        return self.total_paid - self.totals

    def pay(self, weights, losses):
        return weights @ losses

    def weights_among(self, awake):
        prior, self.prior = self.prior, self.prior * (awake > 0)
        masses, self.prior = self.weights * awake, prior
        masses = masses if masses.any() else self.prior * awake
        return masses / masses.sum()

    def update(self, losses, parents=None, awake=None):
        losses, n = np.asarray(losses, dtype=float), self.n_experts
        parents = np.asarray([] if parents is None else parents, dtype=int)
        if awake is None and not self.retired.any():
            paid = self.pay(self.weights, losses[:n])
        else:
            levels = np.append(~self.retired * (1 if awake is None else awake), [1] * len(parents))
            losses = np.where(levels > 0, losses, 0)
            paid = self.pay(self.weights_among(levels[:n]), losses[:n])
            losses = np.where(levels == 1, losses, paid + levels * (losses - paid))
        self.learn(losses, parents, paid)
        if self.rule == "copy":
            self.totals = with_children(self.totals, parents) + losses
        else:
            self.totals = with_children(self.totals + losses[:n], parents)
        self.total_paid += paid
        self.rounds += 1
        self.note_births(parents)
        return paid

    def branch(self, parents, into=None):
        parents, n = np.asarray(parents, dtype=int), self.n_experts
        if len(parents):
            self.inherit(parents)
            self.totals = with_children(self.totals, parents)
            self.note_births(parents)
        for name, state in vars(self).items() if into is not None and len(into) else ():
            if isinstance(state, np.ndarray):
                state[..., into] = state[..., n:]
                setattr(self, name, state[..., :n])

    def retire(self, ids):
        self.prior[ids], self.retired[ids] = 0, True

    def note_births(self, parents):
        if len(parents):
            self.branching_gaps.add(self.rounds)
            self.prior = with_children(self.prior, parents)
            self.retired = with_children(self.retired, parents)

    def learn(self, losses, parents, paid):
        """Called before the totals and the counts change."""

    def inherit(self, parents):
        """Called before the totals change."""


def with_children(state, parents):
    """`state` with a copy of each parent's entry appended, along the last axis."""
    return np.concatenate([state, state[..., parents]], axis=-1)


def softmin(totals, eta, prior=1.0):
    gaps = np.maximum(totals - np.where(prior > 0, totals, np.inf).min(), 0)
    masses = prior * ((gaps == 0) * 1.0 if np.isinf(eta) else np.exp(-eta * gaps))
    return masses / masses.sum()
