import numpy as np


def random_calls(rng, counts, steps):
    """A list of (method, arguments) that branch both levels, in and between rounds and tasks."""
    counts, calls = list(counts), []
    for _ in range(steps):
        kind = rng.choice(["update", "branch", "start_task"], p=[0.8, 0.1, 0.1])
        if kind == "start_task":
            renew = rng.random() < 0.5
            if renew:
                counts = rng.integers(1, 12, len(counts)).tolist()
            calls.append((kind, (list(counts) if renew else None,)))
            continue
        parents = rng.integers(len(counts), size=rng.integers(1, 3) * (rng.random() < 0.2))
        counts += [counts[parent] for parent in parents]
        births = {}
        for g in np.flatnonzero(rng.random(len(counts)) < 0.15).tolist():
            births[g] = rng.integers(counts[g], size=rng.integers(0, 4))
            counts[g] += len(births[g])
        losses = [[rng.random(count) for count in counts]] if kind == "update" else []
        calls.append((kind, (*losses, parents, births)))
    return calls


def perform(learner, calls):
    return [getattr(learner, method)(*arguments) for method, arguments in calls]


def flat(rows):
    return np.concatenate(list(rows))
