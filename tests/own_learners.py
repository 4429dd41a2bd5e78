"""Learners as users write them."""

import numpy as np

import hedgerow as hr


class PlainHedge(hr.Learner):
    """`hr.Hedge(n, eta)`, with only what the protocol asks for."""

    def __init__(self, n_experts, eta=2.0):
        self.eta, self.totals = eta, np.zeros(n_experts)

    @property
    def weights(self):
        masses = np.exp(self.eta * (self.totals.min() - self.totals))
        return masses / masses.sum()

    def update(self, losses, parents=None):
        assert np.isfinite(losses).all()
        self.totals = np.append(self.totals, self.totals[[] if parents is None else parents])
        self.totals += losses


class Duck:
    """No subclass."""

    __init__, weights, update = PlainHedge.__init__, PlainHedge.weights, PlainHedge.update


def recomputed(rounds, candidates):
    """A cover's `history`, for the losses of `tests.saved_files`."""
    return (candidates + 3.0) ** 2 * (rounds[:, None] + 2) * 37 % 101 / 101
