"""Pairs of a representation and a predictor can sleep."""

import copy
import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from tests.own_learners import PlainHedge
from tests.support import snapshot

LEARNERS = [hr.BranchingHedge, hr.AdaHedge, hr.BranchingProd, hr.FixedShare, PlainHedge]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("counts", [[4, 4, 4], [1, 5, 4100]])
def test_a_sleeper_is_given_what_the_mixture_of_the_others_pays(rng, learner, counts):
    upper = functools.partial(hr.AdaHedge, prior=[1, 0, 3])
    life = hr.Lifelong(3, counts, representation_learner=upper, predictor_learner=learner)
    twin, size = copy.deepcopy(life), sum(counts)
    for _ in range(12):
        losses, awake = rng.random(size), rng.choice([0, 0.5, 1], size)
        awake[[0, -1]] = 1
        weights = np.concatenate(twin.weights) * awake
        if not weights.any():  # The leaders sleep, which the next test takes up.
            continue
        paid = np.average(losses, weights=weights)
        gappy, rows = np.where(awake > 0, losses, np.nan), np.cumsum(counts)[:-1]
        assert life.mix(np.split(gappy, rows), awake=awake) == pytest.approx(paid)
        *pair, heaviest = life.top(1, awake=np.split(awake, rows))
        assert heaviest == pytest.approx(weights.max() / weights.sum())
        assert life.weights_of(pair, awake=awake) == pytest.approx(heaviest)
        g, h = life.sample(rng=rng, awake=awake)
        assert np.split(awake, rows)[g][h] > 0
        assert life.learn(gappy, 0, "absolute", awake=awake) == pytest.approx(paid)
        twin.update(paid + awake * (losses - paid))
    assert_allclose(life.regret, twin.regret, atol=1e-10)
    assert np.all(life.regret <= life.regret_bound() + 1e-12)


@pytest.mark.parametrize("lower", [hr.Hedge, hr.SplitHedge])
def test_the_awake_are_weighed_rightly_when_distant_leaders_sleep(lower):
    upper, lower = (functools.partial(each, eta=1.0) for each in (hr.Hedge, lower))
    life = hr.Lifelong(2, 2, representation_learner=upper, predictor_learner=lower, loss_range=None)
    life.update([[0, 4000], [3001, 7001]])  # The representations pay 2000 and 5001.
    # The pairs (0, 1) and (1, 0) are 4000 and 3001 behind; (1, 1) is 7001.
    assert life.mix([[np.nan, 1], [2, 3]], awake=[[0, 1], [1, 1]]) == 2
    life.update([[0, 0], [998, 998]])
    expected = np.array([np.exp(-1), 1]) / (1 + np.exp(-1))
    assert_allclose(life.weights_of(([0, 1], [1, 0]), awake=[[0, 1], [1, 0]]), expected)
    leaders = hr.Lifelong(1, 3, predictor_learner=hr.FollowTheLeader)
    leaders.update([[0, 0.6, 0.5]])
    assert leaders.update([[np.nan, 1, 0.25]], awake=[[0, 1, 1]]) == 0.25


@pytest.mark.parametrize("unit", [1e-250, 1e250])
def test_the_unit_of_loss_does_not_matter(rng, unit):
    tasks, awake = rng.random((1, 6, 3, 4)), rng.random((1, 6, 3, 4)) < 0.6
    levels = {"representation_learner": hr.AdaHedge, "predictor_learner": hr.AdaHedge}
    plain, scaled = (
        hr.Lifelong(3, 4, **levels, loss_range=None).replay(tasks * each, awake=awake)[0] / each
        for each in (1, unit)
    )
    assert_allclose(scaled, plain)


def test_replay_equals_update_and_bad_calls_change_nothing(rng):
    awake = rng.random((2, 5, 3, 4)) < 0.7
    tasks = np.where(awake, rng.random(awake.shape), np.nan)
    replayed, updated = hr.Lifelong(3, 4), hr.Lifelong(3, 4)
    paid = replayed.replay(tasks, awake=awake)
    for task, levels, expected in zip(tasks, awake, paid, strict=True):
        updated.start_task()
        for table, level, each in zip(task, levels, expected, strict=True):
            assert updated.update(table, awake=level) == each
    good, some = np.full((3, 4), 0.5), np.eye(3, 4)
    for call, message in [
        (lambda: replayed.update(good, awake=0 * some), "every expert is asleep"),
        (lambda: replayed.update(good, awake=some.T), "awake must be in rows"),
        (
            lambda: replayed.update(good, awake=2 * some),
            "activity of representation 0, predictor 0",
        ),
        (lambda: replayed.update(good + some[::-1], awake=good), "representation 0, predictor 2"),
        (lambda: replayed.update(good, [0], awake=some), "can have no births"),
        (lambda: replayed.replay(tasks, awake=awake[:1]), "the shape of each task"),
        (lambda: replayed.replay([[good] * 2], awake=[[some, 0 * some]]), "task 0: row 1: every"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert snapshot(replayed) == snapshot(updated)
