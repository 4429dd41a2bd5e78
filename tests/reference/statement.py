"""The bookkeeping that the plain NumPy statements of the learners share."""

import numpy as np


class Statement:
    """A subclass gives `weights`, and extends `learn` and `inherit` for more state."""

    rule = "copy"

    def __init__(self, n_experts):
        self.totals = np.zeros(n_experts)
        self.total_paid = 0.0
        self.rounds = 0
        self.branching_gaps = {0} if n_experts > 1 else set()

    @property
    def n_experts(self):
        return len(self.totals)

    @property
    def regret(self):
        return self.total_paid - self.totals

    def update(self, losses, parents=None):
        losses = np.asarray(losses, dtype=float)
        parents = np.asarray([] if parents is None else parents, dtype=int)
        played = losses[: self.n_experts]
        paid = self.weights @ played
        self.learn(losses, parents, paid)
        if self.rule == "copy":
            self.totals = with_children(self.totals, parents) + losses
        else:
            self.totals = with_children(self.totals + played, parents)
        self.total_paid += paid
        self.rounds += 1
        if len(parents):
            self.branching_gaps.add(self.rounds)
        return paid

    def branch(self, parents):
        parents = np.asarray(parents, dtype=int)
        if len(parents):
            self.inherit(parents)
            self.totals = with_children(self.totals, parents)
            self.branching_gaps.add(self.rounds)

    def learn(self, losses, parents, paid):
        """Called before the totals and the counts change."""

    def inherit(self, parents):
        """Called before the totals change."""


def with_children(state, parents):
    """`state` with a copy of each parent's entry appended, along the last axis."""
    return np.concatenate([state, state[..., parents]], axis=-1)


def softmin(totals, eta):
    gaps = totals - totals.min()
    masses = (gaps == 0) * 1.0 if np.isinf(eta) else np.exp(-eta * gaps)
    return masses / masses.sum()
