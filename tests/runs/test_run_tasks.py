"""`run` with lifelong learners and with learners behind a cover."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow.covers import Covered, CoveredLifelong
from hedgerow.environments import (
    AdversarialLifelong,
    Continuum,
    ContinuumLifelong,
    ForkingLifelong,
    Stochastic,
    StochasticLifelong,
)

TASKS = {"tasks": 3, "task_rounds": 20}
BOTH_LEVELS = {"branchings": 5, "predictor_branchings": 1}


class Disguised:
    """Algorithm 3 as a user's learner, so that `run` keeps the books itself."""

    def __init__(self, *sizes):
        self.inner = hr.Lifelong(*sizes)
        self.start_task, self.update = self.inner.start_task, self.inner.update

    @property
    def weights(self):
        return self.inner.weights


@pytest.mark.parametrize(
    "world",
    [
        StochasticLifelong(3, 2, **TASKS, **BOTH_LEVELS),
        AdversarialLifelong(3, 2, **TASKS, **BOTH_LEVELS),
        ForkingLifelong(3, 2, **TASKS),
        ContinuumLifelong(3, 2, **TASKS),
    ],
    ids=lambda world: type(world).__name__,
)
def test_the_referee_agrees_with_the_learners_own_books(world):
    learner = hr.Lifelong(3, 2)
    ours, theirs = hr.run(learner, world), hr.run(Disguised(3, 2), world)
    for name in ("paid", "regret", "pseudo_regret", "n_experts"):
        assert_allclose(ours.to_dict()[name], theirs.to_dict()[name], atol=1e-10)
    assert_allclose(ours.leader_weights, theirs.leader_weights, atol=1e-12)
    assert learner.tasks == 3
    assert np.all(ours.regret <= ours.bound)


def test_behind_a_cover_the_regret_is_against_the_whole_pool():
    world, learner = Continuum(200, 80), Covered(hr.BranchingHedge, 200, 0.3)
    trace = hr.run(learner, world)
    best_total = np.sum([round_.losses for round_ in world], axis=0).min()
    assert learner.n_active < 50
    assert trace.regret[-1] == pytest.approx(trace.paid[-1] - best_total)
    assert trace.regret[-1] <= trace.bound[-1] < np.inf


def test_two_levels_of_cover():
    learner = CoveredLifelong(hr.Lifelong, 12, 9, 0.5)
    trace = hr.run(learner, ContinuumLifelong(12, 9, **TASKS))
    assert trace.regret[-1] == pytest.approx(learner.regret.max())


@pytest.mark.parametrize(
    ("learner", "world", "message"),
    [
        (hr.Hedge(3), ForkingLifelong(3, 2, **TASKS), r"has tasks.*Lifelong\(3, 2\)"),
        (hr.Lifelong(3, 2), Stochastic(3, 5), r"has none.*AdaHedge\(3\)"),
        (
            hr.Lifelong(2, 3),
            ForkingLifelong(3, 2, **TASKS),
            "3 x 2 experts, but Lifelong has 2 x 3",
        ),
        (hr.Lifelong(2, [1, 2]), ForkingLifelong(2, 2, **TASKS), "unequal"),
    ],
)
def test_a_misfit_is_told_what_would_fit(learner, world, message):
    with pytest.raises(ValueError, match=message):
        hr.run(learner, world)
