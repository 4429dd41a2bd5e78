import numpy as np

from tests.reference.statement import Statement, softmin


class BranchingHedge(Statement):
    def __init__(self, n_experts, loss_range=(0, 1)):
        super().__init__(n_experts)
        self.width = loss_range[1] - loss_range[0]

    @property
    def weights(self):
        eta = np.sqrt(len(self.branching_gaps) * np.log(self.n_experts) / (self.rounds + 1))
        return softmin(self.totals / self.width, eta, self.prior)


class Hedge(Statement):
    def __init__(self, n_experts, eta=None, loss_range=(0, 1)):
        super().__init__(n_experts)
        self.eta = eta
        self.loss_range = loss_range

    @property
    def weights(self):
        if self.eta is not None:
            return softmin(self.totals, self.eta, self.prior)
        eta = np.sqrt(8 * np.log(self.n_experts) / (self.rounds + 1))
        return softmin(self.totals / np.ptp(self.loss_range), eta, self.prior)


class AdaHedge(Statement):
    gap = 0.0

    @property
    def eta(self):
        return np.log(self.n_experts) / self.gap if self.gap > 1e-14 else np.inf

    @property
    def weights(self):
        return softmin(self.totals, self.eta, self.prior)

    def potential(self, totals):
        totals, prior = totals[self.prior > 0], self.prior[self.prior > 0]
        least = totals.min()
        if np.isinf(self.eta):
            return least
        return least - np.log(prior @ np.exp(-self.eta * (totals - least))) / self.eta

    def learn(self, losses, parents, paid):
        after = self.totals + losses[: self.n_experts]
        mix_loss = self.potential(after) - self.potential(self.totals)
        self.gap += max(0.0, paid - mix_loss)
