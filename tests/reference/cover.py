import numpy as np


def greedy(past, epsilons, active, representatives):
    """One visit of all candidates; past[t, i] is a loss or a row of them. Returns the parents."""

    def close(i, j):
        return (epsilons >= np.abs(past[:, i] - past[:, j]).T).all()

    parents = []
    for i, old in enumerate(representatives):
        if not close(i, old):
            representatives[i] = next((j for j in active if close(i, j)), i)
            if representatives[i] == i:
                parents.append(active.index(old))
                active.append(i)
    return parents


class Cover:
    def __init__(self, n_candidates):
        self.active, self.representatives = [0], [0] * n_candidates
        self.past, self.epsilons = [], []

    def observe(self, losses, epsilon):
        self.past.append(np.array(losses, dtype=float))
        self.epsilons.append(epsilon)
        return greedy(np.array(self.past), self.epsilons, self.active, self.representatives)


class LifelongCover:
    def __init__(self, n_representations, n_predictors):
        self.upper = Cover(n_representations)
        self.n_predictors = n_predictors
        self.restart_predictors()

    def restart_predictors(self):
        self.active = [[0] for _ in self.upper.active]
        self.representatives = [[0] * self.n_predictors for _ in self.upper.active]
        self.epsilons = []

    def observe(self, losses, representation_epsilon, epsilon):
        parents = self.upper.observe(losses, representation_epsilon)
        self.active += [list(self.active[parent]) for parent in parents]
        self.representatives += [list(self.representatives[parent]) for parent in parents]
        self.epsilons.append(epsilon)
        past = np.array(self.upper.past[-len(self.epsilons) :])
        births = {
            row: greedy(past[:, g], self.epsilons, self.active[row], self.representatives[row])
            for row, g in enumerate(self.upper.active)
        }
        return parents, {row: ids for row, ids in births.items() if ids}
