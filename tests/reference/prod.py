import numpy as np

from tests.reference.statement import Statement, with_children


class BranchingProd(Statement):
    rule = "split"

    def __init__(self, n_experts, loss_range=(0, 1)):
        super().__init__(n_experts)
        self.width = loss_range[1] - loss_range[0]
        self.grid = np.full((1, n_experts), 1 / n_experts)  # A row for each rate.
        self.prior_sum = n_experts

    def set_prior(self, prior):
        super().set_prior(prior)
        self.prior_sum = self.prior.sum()
        self.grid = self.prior[None] / self.prior_sum

    def retire(self, ids):
        super().retire(ids)
        self.grid[:, ids] = 0

    def branch(self, parents, into=None):
        super().branch(parents, into)
        self.prior_sum = min(self.prior_sum, self.n_experts)

    @property
    def rates(self):
        return 0.5 ** np.arange(len(self.grid))

    @property
    def weights(self):
        masses = self.rates @ self.grid
        return masses / masses.sum()

    def learn(self, losses, parents, paid):
        next_round = self.rounds + 2
        next_rates = next_round.bit_length()
        share = 1 / next_round**2
        self.grid *= 1 + np.outer(self.rates, (paid - losses[: self.n_experts]) / self.width)
        floor = self.prior / (self.prior_sum + self.prior[parents].sum()) / next_rates
        self.grid = share * floor + (1 - share) * self.grid
        self.inherit(parents)
        if next_rates > len(self.grid):
            self.grid[-1] /= 2
            self.grid = np.vstack([self.grid, self.grid[-1]])

    def inherit(self, parents):
        self.prior_sum += self.prior[parents].sum()
        family = 1 + np.bincount(parents, minlength=self.n_experts)
        self.grid = with_children(self.grid / family, parents)
