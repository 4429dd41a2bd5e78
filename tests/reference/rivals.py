import numpy as np

from tests.reference.statement import Statement, softmin, with_children


class FollowTheLeader(Statement):
    @property
    def weights(self):
        return softmin(self.totals, np.inf, self.prior)


class RestartHedge(Statement):
    def __init__(self, n_experts, eta=None, loss_range=(0, 1)):
        super().__init__(n_experts)
        self.eta, self.loss_range = eta, loss_range
        self.inherit([])

    @property
    def weights(self):
        if self.eta is not None:
            return softmin(self.since_restart, self.eta, self.prior)
        eta = np.sqrt(8 * np.log(self.n_experts) / (self.rounds_since_restart + 1))
        return softmin(self.since_restart / np.ptp(self.loss_range), eta, self.prior)

    def learn(self, losses, parents, paid):
        if len(parents):
            self.inherit(parents)
        else:
            self.since_restart += losses
            self.rounds_since_restart += 1

    def inherit(self, parents):
        self.since_restart = np.zeros(self.n_experts + len(parents))
        self.rounds_since_restart = 0


class SplitHedge(Statement):
    rule = "split"

    def __init__(self, n_experts, eta, loss_range=(0, 1)):
        super().__init__(n_experts)
        self.eta = eta
        self.log_shares = np.full(n_experts, -np.log(n_experts))

    @property
    def weights(self):
        return softmin(self.eta * self.totals - self.log_shares, 1, self.prior)

    def learn(self, losses, parents, paid):
        self.inherit(parents)

    def inherit(self, parents):
        family_sizes = 1 + np.bincount(parents, minlength=self.n_experts)
        self.log_shares = with_children(self.log_shares - np.log(family_sizes), parents)


class AdaNormalHedge(Statement):
    """Row s - 1 of R and C belongs to the copies that started in round s."""

    def __init__(self, n_experts, tracking=False, loss_range=(0, 1)):
        super().__init__(n_experts)
        self.tracking, self.width = tracking, np.ptp(loss_range)
        self.R, self.C = np.zeros((1, n_experts)), np.zeros((1, n_experts))

    @property
    def weights(self):
        high = np.maximum(self.R + 1, 0) ** 2 / (3 * (self.C + 1))
        low = np.maximum(self.R - 1, 0) ** 2 / (3 * (self.C + 1))
        differences = np.exp(high - high.max()) * -np.expm1(low - high)
        masses = 1 / np.arange(1, len(self.R) + 1) ** 2 @ differences * self.prior
        masses = masses if masses.any() else self.prior
        return masses / masses.sum()

    def learn(self, losses, parents, paid):
        self.inherit(parents)
        self.R += (paid - losses) / self.width
        self.C += abs(paid - losses) / self.width
        if self.tracking:
            self.R, self.C = (np.pad(sums, [(0, 1), (0, 0)]) for sums in (self.R, self.C))

    def inherit(self, parents):
        self.R, self.C = with_children(self.R, parents), with_children(self.C, parents)
