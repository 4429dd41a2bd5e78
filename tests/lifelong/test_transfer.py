"""Transfer pays where the docs say that it does."""

import runpy

import numpy as np
import pytest

import hedgerow as hr
from tests.support import ROOT

M3 = ROOT.parent / "shared" / "data" / "m3_monthly.csv"


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


def pseudo_regrets(learner, seed):
    """Of Lifelong with `learner` within tasks, and of `learner` over all pairs, afresh each task.

    Representation 0 is better by 0.1 throughout, and each task has its own best predictors.
    """
    rng, life = np.random.default_rng(seed), hr.Lifelong(64, 8, predictor_learner=learner)
    regrets = np.zeros(2)
    for _ in range(20):
        means = np.full((64, 8), 0.6)
        means[np.arange(64), rng.integers(8, size=64)] = 0.4
        means[0] -= 0.1
        life.start_task()
        flat = learner(means.size)
        for losses in rng.random((300, 64, 8)) < means:
            regrets += np.array([life.mix(means), flat.mix(means.ravel())]) - means.min()
            life.update(losses)
            flat.update(losses.ravel())
    return regrets


@pytest.mark.parametrize("learner", [hr.BranchingHedge, hr.Hedge, hr.AdaHedge])
def test_a_shared_representation_beats_relearning(learner):
    lifelong, afresh = pseudo_regrets(learner, 0)
    assert lifelong < 0.75 * afresh


def test_digit_pairs():
    digits = example("digit_pairs")
    rates = digits["error_rates"](digits["make_tasks"](0))
    afresh = rates["BranchingHedge over all pairs, afresh each task"]
    assert rates["Lifelong, the paper's learners"] < 0.95 * afresh


@pytest.mark.skipif(not M3.exists(), reason="needs the M3 table")
def test_m3():
    m3 = example("m3_transfer")
    losses = m3["read_losses"](M3)
    assert m3["lifelong"](losses, hr.AdaHedge) <= 12.7
    assert m3["lifelong"](losses, hr.AdaHedge, m3["FORGETFUL"]) < m3["afresh"](losses, hr.AdaHedge)
