import copy

import numpy as np

from tests.reference.hedge import BranchingHedge
from tests.reference.prod import BranchingProd


class Lifelong:
    """Algorithm 3, over any two kinds of learner."""

    def __init__(self, counts, upper=BranchingProd, lower=BranchingHedge):
        self.upper = upper(len(counts))
        self.make_lower = lower
        self.lower = [lower(count) for count in counts]
        self.finished_best = [0.0] * len(counts)

    @property
    def best(self):
        now = [learner.total_paid - learner.regret.max() for learner in self.lower]
        return np.add(self.finished_best, now)

    @property
    def regret(self):
        return self.upper.total_paid - self.best

    @property
    def weights(self):
        return [
            p * learner.weights for p, learner in zip(self.upper.weights, self.lower, strict=True)
        ]

    def start_task(self, counts=None):
        self.finished_best = list(self.best)
        if counts is None:
            counts = [learner.n_experts for learner in self.lower]
        self.lower = [self.make_lower(count) for count in counts]

    def copy_parents(self, parents):
        self.lower += [copy.deepcopy(self.lower[parent]) for parent in parents]
        self.finished_best += [self.finished_best[parent] for parent in parents]

    def update(self, losses, parents, predictor_parents):
        self.copy_parents(parents)
        paid = [
            learner.update(losses[g], predictor_parents.get(g))
            for g, learner in enumerate(self.lower)
        ]
        return self.upper.update(paid, parents)

    def branch(self, parents, predictor_parents):
        self.copy_parents(parents)
        self.upper.branch(parents)
        for g, ids in predictor_parents.items():
            self.lower[g].branch(ids)
