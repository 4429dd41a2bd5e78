"""MLPoly, MLProd, BOA and FixedShare in plain NumPy."""

import numpy as np

from tests.reference.statement import Statement, softmin, with_children


class ByRegret(Statement):
    """A subclass names its `columns` of state, and gives `masses` and `step`."""

    def __init__(self, n_experts, forgetting=0.0):
        super().__init__(n_experts)
        self.memory = 1 - forgetting
        self.range = 0.0
        for name in self.columns:
            setattr(self, name, np.zeros(n_experts))

    @property
    def weights(self):
        masses = self.prior * (self.masses() if self.range else 0)
        return masses / masses.sum() if masses.any() else self.prior / self.prior.sum()

    def learn(self, losses, parents, paid):
        played = losses[: self.n_experts]
        self.inherit(parents)
        regrets = np.clip(paid, played.min(), played.max()) - losses
        self.learn_regrets(regrets * (with_children(self.prior, parents) > 0))

    def learn_regrets(self, regrets):
        self.range = max(self.range * np.sqrt(self.memory), np.abs(regrets).max())
        if self.range:
            self.step(regrets)

    def inherit(self, parents):
        for name in self.columns:
            setattr(self, name, with_children(getattr(self, name), parents))


class MLPoly(ByRegret):
    columns = ("sums", "squares")
    head_start = 0

    def masses(self):
        lead = np.maximum(self.sums + self.head_start * self.range, 0)
        return lead / (self.squares + self.range**2)

    def step(self, regrets):
        self.sums = self.memory * self.sums + regrets
        self.squares = self.memory * self.squares + regrets**2


class MultipleRates(ByRegret):
    columns = ("gains", "squares", "peaks", "rates")
    energy = 0.0

    def masses(self):
        return self.rates * softmin(-self.rates * self.gains, 1)

    def step(self, regrets):
        self.energy = self.memory * self.energy + np.max(regrets**2)
        self.squares = self.memory * self.squares + regrets**2
        self.peaks = np.maximum(np.sqrt(self.memory) * self.peaks, np.abs(regrets))
        self.rates = np.minimum(
            1 / (2 * np.maximum(self.peaks, self.range / 4)),
            np.sqrt(np.log(max(len(regrets), 2)) / np.maximum(self.squares, self.energy / 16)),
        )
        self.gains = self.memory * self.gains + self.gain(regrets, self.rates)


class MLProd(MultipleRates):
    def gain(self, regrets, rates):
        return np.log1p(rates * regrets) / rates


class BOA(MultipleRates):
    def gain(self, regrets, rates):
        return regrets - rates * regrets**2


class FixedShare(ByRegret):
    columns = ("logs",)
    recent = 0.0

    def __init__(self, n_experts, eta=None, alpha=0.01, forgetting=0.0):
        super().__init__(n_experts, forgetting)
        self.eta, self.alpha = eta, alpha

    def masses(self):
        return softmin(-self.logs, 1)

    def step(self, regrets):
        self.recent = (1 - self.alpha) * self.memory * self.recent + np.max(regrets**2)
        eta = self.eta or np.sqrt(2 * np.log(len(regrets)) / self.recent)
        self.logs = self.memory * self.logs + eta * regrets
        if self.alpha:
            self.logs = np.log(self.alpha / len(regrets) + (1 - self.alpha) * self.masses())
