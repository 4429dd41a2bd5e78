import numpy as np
from scipy.special import logsumexp

from tests.reference.statement import Statement, softmin, with_children


class Bayes(Statement):
    rule = "split"

    def __init__(self, n_experts):
        super().__init__(n_experts)
        self.log_shares = np.zeros(n_experts)

    @property
    def weights(self):
        return softmin(self.totals - self.log_shares, 1, self.prior)

    def pay(self, weights, losses):
        return -logsumexp(-losses, b=weights)

    def learn(self, losses, parents, paid):
        self.inherit(parents)

    def inherit(self, parents):
        family_sizes = 1 + np.bincount(parents, minlength=self.n_experts)
        self.log_shares = with_children(self.log_shares - np.log(family_sizes), parents)
