"""Each environment is what it says it is."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow.environments import (
    Adaptive,
    Adversarial,
    AdversarialLifelong,
    Continuum,
    ForkingLifelong,
    MultiScale,
    Recorded,
    Stochastic,
    StochasticLifelong,
)

TASKS = {"tasks": 3, "task_rounds": 20}
BOTH_LEVELS = {"branchings": 5, "predictor_branchings": 1}
SEEDED = [
    lambda seed: Stochastic(4, 60, branchings=3, epsilon=0.1, lookalikes=5, seed=seed),
    lambda seed: Adversarial(4, 60, branchings=3, decoys=7, seed=seed),
    lambda seed: StochasticLifelong(3, 2, **TASKS, **BOTH_LEVELS, seed=seed),
    lambda seed: AdversarialLifelong(3, 2, **TASKS, **BOTH_LEVELS, seed=seed),
    lambda seed: ForkingLifelong(3, 2, **TASKS, seed=seed),
    lambda seed: MultiScale([0.1, 1], 60, gap=0.1, seed=seed),
    lambda seed: Continuum(9, 60, seed=seed),
]


def flattened(world):
    return np.concatenate([round_.losses.ravel() for round_ in list(world)])


@pytest.mark.parametrize("make", SEEDED)
def test_the_seed_decides_the_stream(make):
    world = make(1)
    assert len(list(world)) == world.rounds == 60
    assert_array_equal(flattened(world), flattened(world))
    assert not np.array_equal(flattened(world), flattened(make(2)))
    assert np.abs(flattened(world)).max() <= 1


@given(st.integers(2, 5), st.integers(1, 12), st.integers(0, 20), st.data())
def test_every_round_has_a_loss_for_each_expert_and_child(n, rounds, lookalikes, data):
    branchings = data.draw(st.integers(0, rounds - 1))
    decoys = data.draw(st.integers(0, rounds - 1 - branchings))
    stochastic = Stochastic(n, rounds, branchings=branchings, lookalikes=lookalikes)
    for world in (stochastic, Adversarial(n, rounds, branchings=branchings, decoys=decoys)):
        count, steps, stream = n, 0, list(world)
        for losses, parents, gaps, *_ in stream:
            assert gaps is None or len(gaps) == count
            if parents is not None:
                assert 0 <= parents.min() <= parents.max() < count
                count, steps = count + len(parents), steps + 1
            assert losses.shape == (count,)
        assert len(stream) == rounds
    assert steps == branchings + decoys


def test_stochastic_means_are_as_stated_for_every_kind_of_expert():
    world = Stochastic(3, 30_000, gap=0.2, branchings=1, children=2, epsilon=0.3, lookalikes=3)
    late = list(world)[15_000:]
    means = np.mean([round_.losses for round_ in late], axis=0, dtype=float)
    assert sorted(late[0].gaps) == [0] + [0.2] * 7
    assert_allclose(means, 0.3 + late[0].gaps, atol=0.012)


def test_a_scheduled_child_stays_within_epsilon_of_its_parent():
    stream = list(Stochastic(3, 200, branchings=1, children=4, epsilon=0.05))
    parents = stream[99].parents
    distances = np.abs([round_.losses[3:] - round_.losses[parents] for round_ in stream[99:]])
    assert 0.04 < distances.max() <= 0.05 + 1e-7
    assert stream[0].gaps[parents].min() > 0


def test_a_lookalike_is_born_of_the_best_expert_by_a_visible_slip():
    born = 0
    for losses, parents, gaps, *_ in Stochastic(3, 300, gap=0.1, lookalikes=40):
        if parents is not None:
            assert not gaps[parents].any()
            assert not losses[parents].any()
            assert losses[len(gaps) :].all()
            born += len(parents)
    assert born == 40


def test_the_winner_of_each_epoch_splits_and_only_its_family_races_on():
    stream = list(Adversarial(4, 300, branchings=2))
    family = [0, 1, 2, 3]
    for epoch in range(2):
        rounds, n = stream[100 * epoch : 100 * (epoch + 1)], 4 + 3 * epoch
        totals = np.sum([round_.losses[:n] for round_ in rounds], axis=0)
        assert_array_equal(np.delete(totals, family), 100)
        parents = rounds[-1].parents
        assert_array_equal(totals[parents], totals.min())
        assert_array_equal(rounds[-1].losses[n:], rounds[-1].losses[parents])
        family = [parents[0], n, n + 1, n + 2]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [("half", [0, 1, 1, 0]), ("leader", [0, 1, 0, 0]), (lambda w: w < 0.15, [1, 0, 0, 0])],
)
def test_an_adaptive_adversary_answers_the_weights(rng, strategy, expected):
    stream = Adaptive(4, 1, strategy=strategy).play(rng, lambda: np.array([0.1, 0.4, 0.3, 0.2]))
    assert_array_equal(next(stream).losses, expected)


def test_an_adaptive_adversary_needs_a_learner_and_a_full_answer():
    with pytest.raises(TypeError, match=r"use hedgerow\.run"):
        list(Adaptive(2, 5))
    with pytest.raises(ValueError, match="needs to return 2 losses"):
        hr.run(hr.Hedge(2), Adaptive(2, 5, strategy=lambda weights: 1.0))


@pytest.mark.parametrize(
    "world",
    [
        StochasticLifelong(3, 2, tasks=2, task_rounds=8000, gap=0.1, predictor_gap=0.05),
        ForkingLifelong(3, 2, tasks=2, task_rounds=8000, gap=0.1, predictor_gap=0.05),
    ],
    ids=repr,
)
def test_lifelong_gaps_are_the_means_of_each_task(world):
    stream = list(world)
    assert [t for t, round_ in enumerate(stream) if round_.new_task] == [8000]
    for task in (stream[:7999], stream[8000:]):
        means = np.mean([round_.losses for round_ in task], axis=0, dtype=float)
        assert_allclose(means, 0.35 + task[0].gaps, atol=0.015)
        assert_allclose(np.unique(task[0].gaps), [0, 0.05, 0.1, 0.15])


def test_a_fork_hands_the_lead_to_a_member_of_the_best_ones_family():
    stream = list(ForkingLifelong(4, 1, tasks=30, task_rounds=1))
    handed_on = 0
    for before, after in itertools.pairwise(stream):
        old, new = before.gaps.argmin(), after.gaps.argmin()
        assert_array_equal(before.parents, [old] * 3)
        assert new == old or new >= len(before.gaps)
        handed_on += new != old
    assert 15 < handed_on < 29


@pytest.mark.parametrize(
    "world", [MultiScale([0.5, 0.1, 1], 40_000, gap=0.3, best=1), Continuum(7, 40_000)], ids=repr
)
def test_gaps_are_the_mean_excess_losses(world):
    stream = list(world)
    means = np.mean([round_.losses for round_ in stream], axis=0)
    assert_allclose(means - means.min(), stream[0].gaps, atol=0.015)


def test_a_million_experts_are_streamed():
    tracemalloc.start()
    try:
        rounds = sum(1 for _ in Stochastic(1_000_000, 25))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert rounds == 25
    assert peak < 40e6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Stochastic(0, 5), "Stochastic: n_experts needs an integer from 1"),
        (lambda: Stochastic(10**15, 5), "n_experts needs"),
        (lambda: Stochastic(2, 2.5), "rounds needs an integer"),
        (lambda: Stochastic(2, 5, gap=0.6), "gap needs a number from 0 to 0.5, received 0.6"),
        (lambda: Stochastic(2, 5, epsilon=np.nan), "epsilon needs"),
        (lambda: Stochastic(2, 5, seed=-1), "seed needs"),
        (lambda: Stochastic(1, 5, branchings=1), "at least 2"),
        (lambda: Adversarial(2, 5, branchings=5), "branchings needs an integer from 0 to 4"),
        (lambda: Adversarial(1, 5, branchings=1), "at least 2"),
        (lambda: Adversarial(2, 5, branchings=2, decoys=3), "decoys needs an integer from 0 to 2"),
        (lambda: Adaptive(2, 5, strategy="mean"), "one of 'half', 'leader'"),
        (lambda: StochasticLifelong(2, 2, **TASKS, gap=0.3), "StochasticLifelong: gap needs"),
        (lambda: AdversarialLifelong(2, 1, **TASKS, predictor_branchings=1), "at least 2"),
        (lambda: ForkingLifelong(1, 2, **TASKS), "n_representations needs an integer from 2"),
        (lambda: MultiScale([1, 0], 5), "scale of expert 1"),
        (lambda: MultiScale(3, 5), "one number for each expert"),
        (lambda: MultiScale([1, 2], 5, best=2), "best needs an integer from 0 to 1"),
        (lambda: Continuum(5, 5, lipschitz="4"), "lipschitz needs"),
        (lambda: Recorded([1, 2]), r"\(rounds, experts\) table"),
        (lambda: Recorded([[1, 2], [3]]), "different lengths"),
        (lambda: Recorded([["a"]]), "needs numbers"),
    ],
)
def test_a_wrong_parameter_is_told_what_would_fit(make, message):
    with pytest.raises(ValueError, match=message):
        make()
