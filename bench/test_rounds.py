"""A user's whole round: forecasting and learning, Bayes, and mixing a matrix."""

import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding, uniform_rows

SIZES = [1000, 10**6, 10**7]


@pytest.mark.parametrize("clip", [False, True])
@pytest.mark.parametrize("n_experts", [10, *SIZES])
def test_mix_and_learn(race, n_experts, clip):
    rows, within = uniform_rows(n_experts), (0, 1) if clip else None
    ours, apart = (hr.BranchingHedge(n_experts, clip=clip) for _ in range(2))
    totals, scratch = np.zeros(n_experts), np.empty(n_experts)

    def fused(row):
        return ours.mix(row, within=within), ours.learn(row, 0.5)

    def losses_of(row):
        losses = np.square(np.subtract(row, 0.5, out=scratch), out=scratch)
        return np.fmin(losses, 1, out=losses) if clip else losses

    def held(row):
        return np.fmax(np.fmin(row, 1, out=scratch), 0, out=scratch) if clip else row

    def numpy(row):
        masses = np.exp(0.3 * (totals.min() - totals))
        forecast = masses @ held(row) / masses.sum()
        np.add(totals, losses_of(row), out=totals)
        return forecast

    peers = {
        "losses in NumPy": feeding(
            lambda r: (apart.mix(held(r)), apart.update(losses_of(r))), rows
        ),
        "all in NumPy": feeding(numpy, rows),
        "a round": feeding(hr.BranchingHedge(n_experts).update, rows),
    }
    at_most = {"a round": 2.5} if n_experts == 10**6 else {}
    case = f"{n_experts:,}" + ", clamped" * clip
    race("mix and learn", case, feeding(fused, rows), peers, at_most=at_most)


@pytest.mark.parametrize(
    ("n_experts", "evidence"), [*((n, "mild") for n in [10, *SIZES]), (10**6, "sharp")]
)
def test_observe(race, n_experts, evidence):
    """Sharp evidence is that of a grid of normal means, of which most fall far behind."""
    if evidence == "mild":
        rows = uniform_rows(n_experts) + 0.5
    else:
        means, draws = np.linspace(-5, 5, n_experts), np.random.default_rng(0).normal(size=(32, 1))
        rows = np.exp(-0.5 * (draws - means) ** 2)
    bayes, weights = hr.Bayes(n_experts), np.full(n_experts, 1 / n_experts)

    def numpy(likelihoods):
        np.multiply(weights, likelihoods, out=weights)
        np.divide(weights, weights.sum(), out=weights)

    for row in np.resize(np.arange(len(rows)), 200 if evidence == "sharp" else 2):
        bayes.observe(rows[row]), numpy(rows[row])
    np.testing.assert_allclose(bayes.weights, weights, rtol=1e-9, atol=1e-200)
    peers = {
        "NumPy": feeding(numpy, rows),
        "our update": feeding(hr.Bayes(n_experts).update, -np.log(rows)),
    }
    at_least = {"NumPy": 2 if n_experts == 10**6 else 1}
    case = f"{n_experts:,}, {evidence}"
    race("Bayes.observe", case, feeding(bayes.observe, rows), peers, at_least=at_least)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("columns", [3, 36, 100])
def test_mix_a_matrix(race, columns, dtype, order):
    rng = np.random.default_rng(0)
    matrix = np.asarray(rng.random((10**6, columns), dtype), order=order)
    learner = hr.BranchingHedge(len(matrix))
    learner.update(rng.random(len(matrix)))
    given = learner.weights.astype(dtype)
    np.testing.assert_allclose(learner.mix(matrix), given @ matrix, rtol=1e-3)
    peers = {
        "weights @ matrix": lambda: learner.weights.astype(dtype, copy=False) @ matrix,
        "the product alone": lambda: given @ matrix,
    }
    case = f"{columns} {dtype}, by {'rows' if order == 'C' else 'columns'}"
    race(
        "mix of a matrix",
        case,
        lambda: learner.mix(matrix),
        peers,
        at_least={"weights @ matrix": 1},
    )


@pytest.mark.parametrize("feature", ["a prior", "some retired", "some asleep", "a tenth replaced"])
@pytest.mark.parametrize("n_experts", [10**6, 10**7])
def test_standing(race, n_experts, feature):
    rows, rng = uniform_rows(n_experts), np.random.default_rng(0)
    learner = hr.BranchingHedge(n_experts, prior=rows[0] if feature == "a prior" else None)
    awake = rng.random(n_experts) < 0.7 if feature == "some asleep" else None
    places, parents = rng.permutation(n_experts)[: n_experts // 5].reshape(2, -1)
    if feature == "some retired":
        learner.retire(places)

    def ours(row):
        if feature == "a tenth replaced":
            learner.retire(places)
            learner.branch(parents, into=places)
        return learner.update(row, awake=awake)

    peers = {"a plain round": feeding(hr.BranchingHedge(n_experts).update, rows)}
    race("a round with", f"{feature}, {n_experts:,}", feeding(ours, rows), peers)
