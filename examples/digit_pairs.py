"""Tell pairs of handwritten digits apart, one pair after another, and carry over what helps.

A task is a pair of digits, with 40 images to label in turn. A representation is a subset of 16 of
the 64 pixels. Its predictors are simple classifiers that see only those pixels, and that are
trained on the images of the task so far. `Lifelong` learns across tasks which subsets are good.

The images are scikit-learn's copy of the UCI optical digits, by Alpaydin and Kaynak.

    python examples/digit_pairs.py
"""

import itertools

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.datasets import load_digits

import hedgerow as hr

SUBSETS, PIXELS, ROUNDS, SEEDS = 256, 16, 40, 3
PREDICTORS = ("nearest mean", "nearest neighbour", "nearest neighbour by sum of differences")


def mistakes(images, labels):
    """A (rounds, subsets, predictors) array; `images` is (rounds, subsets, pixels)."""
    losses = np.full((ROUNDS, SUBSETS, len(PREDICTORS)), 0.5)  # A guess, until both were seen.
    for t, (image, label) in enumerate(zip(images, labels, strict=True)):
        classes = images[:t][labels[:t] == label], images[:t][labels[:t] != label]
        if all(map(len, classes)):
            right, wrong = (distances(image, seen) for seen in classes)
            losses[t] = (1 + np.sign(right - wrong)) / 2
    return losses


def distances(image, seen):
    """How far the image is from one class, by each predictor."""
    differences = seen - image
    to_mean = np.square(differences.mean(axis=0)).sum(axis=-1)
    to_nearest = np.square(differences).sum(axis=-1).min(axis=0)
    return np.stack([to_mean, to_nearest, np.abs(differences).sum(axis=-1).min(axis=0)], axis=-1)


def make_tasks(seed):
    """All 45 pairs of digits in random order: (tasks, rounds, subsets, predictors)."""
    rng = np.random.default_rng(seed)
    images, labels = load_digits(return_X_y=True)
    subsets = np.array([rng.choice(64, PIXELS, replace=False) for _ in range(SUBSETS)])
    tasks = []
    for pair in rng.permutation(list(itertools.combinations(range(10), 2))):
        chosen = rng.choice(np.flatnonzero(np.isin(labels, pair)), ROUNDS, replace=False)
        tasks.append(mistakes(images[chosen][:, subsets].astype(np.float32), labels[chosen]))
    return np.array(tasks)


def lifelong(tasks, **learners):
    return np.mean(hr.Lifelong(*tasks.shape[2:], **learners).replay(tasks))


def afresh(tasks, learner):
    flat = tasks.reshape(len(tasks), ROUNDS, -1)
    return np.mean([learner(flat.shape[2]).replay(task) for task in flat])


def error_rates(tasks):
    ada = hr.AdaHedge
    return {
        "Lifelong, the paper's learners": lifelong(tasks),
        "Lifelong, AdaHedge within tasks": lifelong(tasks, predictor_learner=ada),
        "Lifelong, AdaHedge at both levels": lifelong(
            tasks, predictor_learner=ada, representation_learner=ada
        ),
        "BranchingHedge over all pairs, afresh each task": afresh(tasks, hr.BranchingHedge),
        "AdaHedge over all pairs, afresh each task": afresh(tasks, ada),
    }


def main():
    runs = [error_rates(make_tasks(seed)) for seed in range(SEEDS)]
    rates = {name: [100 * run[name] for run in runs] for name in runs[0]}
    table = Table("learner", "mean", "range", title=f"% of images mislabelled, {SEEDS} seeds")
    for name, values in rates.items():
        table.add_row(name, f"{np.mean(values):.2f}", f"{min(values):.2f} to {max(values):.2f}")
    Console().print(table)
    print("Fewest mistakes:", min(rates, key=lambda name: np.mean(rates[name])))


if __name__ == "__main__":
    main()
