import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from tests.support import worked_vectors


def test_worked_vectors():
    worked = worked_vectors("branching_prod")
    learner = hr.BranchingProd(worked["n_experts"])
    for step in worked["rounds"]:
        assert_allclose(learner.weights, step["weights"], rtol=1e-13)
        assert learner.update(step["losses"], step["parents"]) == pytest.approx(step["paid"], 1e-13)
    assert_allclose(learner.weights, worked["final_weights"], rtol=1e-13)


def documented_bound(rounds, experts, log_splits):
    bounds = [rounds]
    for j in range(1, rounds.bit_length()):
        s = 2**j
        curvature = -math.log(1 - 1 / s) - 1 / s
        start = math.log(6 * s * s * experts * (j + 1))
        bounds.append(s - 1 + s * ((rounds - s + 1) * curvature + start + log_splits))
    return min(bounds)


def test_the_bound_charges_only_an_experts_own_lineage():
    learner = hr.BranchingProd(2, loss_range=(0, 3))
    learner.branch([1, 1, 1])
    learner.branch([4])
    learner.replay(np.zeros((2000, 6)))
    expected = [3 * documented_bound(2000, 6, math.log(split)) for split in (1, 4, 4, 4, 8, 8)]
    assert_allclose(learner.regret_bound(), expected, rtol=1e-10)


@pytest.mark.parametrize("epoch", [1, 20, 500])
def test_the_bound_holds_against_an_adversary_that_splits_the_best(epoch):
    learner = hr.BranchingProd(2)
    alive, closest = np.arange(2), 0.0
    for t in range(1, 1501):
        weights = learner.weights
        losses = np.ones(len(weights))
        losses[alive] = 0
        if len(alive) > 1:
            losses[alive[weights[alive].argmax()]] = 1
        learner.update(losses)
        if t % epoch == 0:
            best = learner.regret.argmax()
            alive = np.array([best, *learner.branch([best] * 3)])
        if t > 100:
            closest = max(closest, (learner.regret / learner.regret_bound()).max())
    assert 0.05 < closest <= 1


def test_weights_stay_positive_when_a_regret_rounds_below_minus_one():
    learner = hr.BranchingProd(2, loss_range=(0.1, 0.4))
    learner.replay(np.broadcast_to([0.1, 0.4], (200_000, 2)))
    assert all((row > 0).all() for name, row in learner._export()[1].items() if "weights" in name)


def test_a_weight_split_to_nothing_comes_back():
    learner = hr.BranchingProd(2)
    for _ in range(1100):
        learner.branch([0])
    assert learner.weights[0] == 0
    learner.update(np.zeros(learner.n_experts))
    assert learner.weights[0] > 0
