from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.contract.case import all_cases
from tests.lifelong.streams import flat, perform, random_calls
from tests.reference import hedge, lifelong, prod
from tests.support import snapshot, worked_vectors

PLUGS = {
    "paper": (hr.BranchingProd, hr.BranchingHedge, prod.BranchingProd, hedge.BranchingHedge),
    "ada": (hr.BranchingProd, hr.AdaHedge, prod.BranchingProd, hedge.AdaHedge),
    "hedge": (hr.AdaHedge, hr.Hedge, hedge.AdaHedge, hedge.Hedge),
    "fixed": (hr.Hedge, partial(hr.Hedge, eta=2), hedge.Hedge, partial(hedge.Hedge, eta=2)),
    "prod": (hr.BranchingHedge, hr.BranchingProd, hedge.BranchingHedge, prod.BranchingProd),
}


def make(counts, plug, **options):
    upper, lower, *_ = PLUGS[plug]
    return hr.Lifelong(
        len(counts), counts, representation_learner=upper, predictor_learner=lower, **options
    )


def assert_same_course(life, statement, calls):
    for method, arguments in calls:
        paid = getattr(life, method)(*arguments)
        assert paid == pytest.approx(getattr(statement, method)(*arguments), abs=1e-10)
        assert_allclose(flat(life.weights), flat(statement.weights), rtol=0, atol=1e-10)
        assert_allclose(life.regret, statement.regret, rtol=0, atol=1e-10)
        assert (life.regret <= life.regret_bound() + 1e-10).all()


def test_worked_vectors():
    worked = worked_vectors("lifelong")
    life = hr.Lifelong(worked["n_representations"], worked["n_predictors"])
    for step in worked["rounds"]:
        if step["start_task_first"]:
            life.start_task()
        assert_allclose(life.representation_weights, step["representation_weights"], rtol=1e-13)
        paid = life.update(step["losses"], step["representation_parents"])
        assert paid == pytest.approx(step["paid"], 1e-13)


@pytest.mark.parametrize("counts", [[1], [3, 1, 9], [17] * 4], ids=str)
@pytest.mark.parametrize("plug", PLUGS)
def test_equals_the_statement_under_branching_at_both_levels(plug, counts):
    calls = random_calls(np.random.default_rng(len(counts)), counts, 50)
    assert_same_course(make(counts, plug), lifelong.Lifelong(counts, *PLUGS[plug][2:]), calls)


@pytest.mark.parametrize("plug", ["paper", "ada", "prod"])
def test_equals_the_statement_with_long_and_short_rows_on_any_threads(plug):
    counts = [40_000, 5000, *[3] * 200, 4096, 1]
    calls = random_calls(np.random.default_rng(0), counts, 4)
    assert [method for method, _ in calls].count("update") >= 3
    assert all(method != "start_task" for method, _ in calls)  # It would shorten the rows.
    life, alone = make(counts, plug), make(counts, plug)
    assert_same_course(life, lifelong.Lifelong(counts, *PLUGS[plug][2:]), calls)
    hr.set_threads(1)
    try:
        perform(alone, calls)
    finally:
        hr.set_threads(None)
    assert snapshot(alone) == snapshot(life)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_every_learner_plugs_in_at_both_levels(case):
    life = hr.Lifelong(2, [3, 2], representation_learner=case.make, predictor_learner=case.make)
    calls = random_calls(np.random.default_rng(0), [3, 2], 25)
    assert_same_course(life, lifelong.Lifelong([3, 2], case.make, case.make), calls)


@pytest.mark.parametrize("learner", [hr.BranchingHedge, hr.Hedge, hr.AdaHedge])
def test_the_shared_array_gives_the_bounds_of_separate_learners(learner):
    together = hr.Lifelong(2, [4, 1], predictor_learner=learner)
    apart = hr.Lifelong(2, [4, 1], predictor_learner=lambda n: learner(n, loss_range=(0, 1)))
    for call in random_calls(np.random.default_rng(1), [4, 1], 80):
        perform(together, [call])
        perform(apart, [call])
        assert_allclose(together.regret_bound(), apart.regret_bound(), atol=1e-9)


@pytest.mark.parametrize("learner", [hr.BranchingHedge, hr.AdaHedge, hr.BranchingProd, hr.Muscada])
def test_the_unit_and_origin_of_the_losses_do_not_matter(learner):
    tasks = np.random.default_rng(2).random((3, 20, 4, 5))
    plain = hr.Lifelong(4, 5, predictor_learner=learner)
    moved = hr.Lifelong(4, 5, predictor_learner=learner, loss_range=(-700, 300))
    assert_allclose(moved.replay(1000 * tasks - 700), 1000 * np.array(plain.replay(tasks)) - 700)
    assert_allclose(moved.regret, 1000 * plain.regret, atol=1e-5)
    assert_allclose(moved.regret_bound(), 1000 * plain.regret_bound(), atol=1e-5)


def test_regret_is_against_the_best_predictor_of_each_task():
    tasks = np.random.default_rng(3).random((4, 10, 3, 5))
    life = hr.Lifelong(3, 5)
    paid = np.sum(life.replay(tasks))
    assert_allclose(life.regret, paid - tasks.sum(axis=1).min(axis=2).sum(axis=0))
    assert (life.tasks, life.rounds, life.task_rounds) == (4, 40, 10)
    life.start_task()
    life.start_task()
    assert (life.tasks, life.task_rounds) == (4, 0)


@pytest.mark.parametrize("plug", ["paper", "prod"])
def test_replay_equals_updates(plug):
    rng = np.random.default_rng(4)
    tasks = [
        rng.random((6, 3, 4)),
        rng.random((0, 3, 2)),
        rng.random((5, 3, 7)),
        rng.random((4, 21)),
    ]
    replayed, stepped, done = make([2] * 3, plug), make([2] * 3, plug), []
    for task, paid in zip(tasks, replayed.replay(iter(tasks), progress=done.append), strict=True):
        stepped.start_task(task.shape[2] if task.ndim == 3 else None)
        assert_array_equal(paid, [stepped.update(table) for table in task])
    assert snapshot(replayed) == snapshot(stepped)
    assert done[-1] == 15


@pytest.mark.parametrize("plug", ["ada", "prod"])
def test_questions_agree_with_the_weights_and_change_nothing(plug):
    rng = np.random.default_rng(6)
    life = make([2, 5], plug)
    perform(life, random_calls(rng, [2, 5], 12))
    before, rows = snapshot(life), life.weights
    weights, starts = flat(rows), life.n_predictors.cumsum() - life.n_predictors

    forecasts = [rng.normal(size=len(row)) * 1e6 for row in rows]
    assert life.mix(forecasts) == pytest.approx(weights @ flat(forecasts), rel=1e-12)
    assert_allclose(life.predictor_weights(1) * life.representation_weights[1], rows[1])
    g, h, heaviest = life.top(4)
    assert_array_equal(starts[g] + h, np.argsort(-weights, kind="stable")[:4])
    assert_array_equal(heaviest, weights[starts[g] + h])
    assert (len(life.top(0)[0]), len(life.top(10**6)[0])) == (0, len(weights))
    singles = np.transpose([life.sample(rng=rng) for _ in range(3000)])
    for g, h in (life.sample(3000, rng), singles):
        assert_allclose(
            np.bincount(starts[g] + h, minlength=len(weights)) / 3000, weights, atol=0.03
        )
    assert snapshot(life) == before


@pytest.mark.parametrize("rounds", [0, 1, 30])
@pytest.mark.parametrize("count", [1, 7, 500])
def test_top_of_many_pairs_with_ties(rounds, count):
    life = hr.Lifelong(300, 122)
    life.replay(np.random.default_rng(7).random((1, rounds, 300, 122)) < 0.5)
    g, h, _ = life.top(count)
    assert_array_equal(122 * g + h, np.argsort(-life.weights.ravel(), kind="stable")[:count])
