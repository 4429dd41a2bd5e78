"""Every learner computes what its statement says, however it is driven."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.support import play, random_rounds, snapshot

SEVERAL_CHUNKS = 40_003


def assert_follows_statement(case, n_experts, stream, between_rounds=()):
    ours, statement = case.make(n_experts), case.statement(**case.arguments(n_experts))
    family = [-1] * n_experts
    for index, (losses, parents) in enumerate(stream):
        assert_allclose(ours.weights, statement.weights, rtol=1e-10, atol=1e-13)
        if index in between_rounds:
            ids = ours.branch(parents)
            statement.branch(parents)
            assert_array_equal(ids, len(family) + np.arange(len(parents)))
            paid, expected = ours.update(losses), statement.update(losses)
        else:
            paid, expected = ours.update(losses, parents), statement.update(losses, parents)
        assert paid == pytest.approx(expected, abs=1e-10)
        family += list(parents)
    assert_allclose(ours.weights, statement.weights, rtol=1e-10, atol=1e-13)
    assert_allclose(ours.regret, statement.regret, atol=1e-10)
    assert ours.total_paid == pytest.approx(statement.total_paid, abs=1e-10)
    assert (ours.n_experts, ours.rounds) == (len(family), len(stream))
    assert_array_equal(ours.parents, family)
    assert np.all(ours.regret <= ours.regret_bound() + 1e-12)


@given(st.integers(1, 35), st.integers(0, 2**32), st.sets(st.integers(0, 11)))
def test_equals_its_statement(case, n_experts, seed, between_rounds):
    stream = random_rounds(np.random.default_rng(seed), n_experts, 12)
    assert_follows_statement(case, n_experts, stream, between_rounds)


def test_equals_its_statement_over_many_chunks(case, rng):
    stream = random_rounds(rng, SEVERAL_CHUNKS, 4, branching=0.5)
    parents = rng.integers(SEVERAL_CHUNKS, size=9000)
    stream.append((rng.random(len(stream[-1][0]) + len(parents)), parents))
    assert_follows_statement(case, SEVERAL_CHUNKS, stream)


def test_bits_do_not_depend_on_threads_or_on_reading(case, rng):
    stream = random_rounds(rng, SEVERAL_CHUNKS, 4, branching=0.5)
    matrix = rng.random((3, len(stream[-1][0])))
    results = []
    for threads in (1, 2, 5):
        hr.set_threads(threads)
        learner = case.make(SEVERAL_CHUNKS)
        paid = []
        for losses, parents in stream:
            if threads == 2:
                learner.weights, learner.top(), learner.sample(), learner.regret_bound()
            paid.append(learner.update(losses, parents))
        paid += [*learner.replay(matrix), learner.mix(matrix[0])]
        results.append((paid, learner.weights.tobytes(), snapshot(learner)))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(("rounds", "n_experts"), [(0, 3), (1100, 5), (6, SEVERAL_CHUNKS)])
def test_replay_equals_update(case, rng, rounds, n_experts):
    stream = random_rounds(rng, n_experts, 3)
    replayed, updated = case.make(n_experts), case.make(n_experts)
    play(replayed, stream), play(updated, stream)
    matrix = rng.random((rounds, updated.n_experts))
    assert_allclose(replayed.replay(matrix), [updated.update(row) for row in matrix], atol=1e-12)
    assert_allclose(replayed.weights, updated.weights, rtol=1e-12, atol=1e-15)
    assert_allclose(replayed.regret, updated.regret, atol=1e-11)
    assert_allclose(replayed.regret_bound(), updated.regret_bound(), rtol=1e-12)
    assert replayed.rounds == updated.rounds


@pytest.mark.parametrize("n_experts", [1, 7, 300, 9001])
def test_queries_agree_with_the_weights(case, rng, n_experts):
    learner = case.make(n_experts)
    learner.replay(rng.integers(2, size=(6, n_experts)))  # Many ties.
    weights, forecasts = learner.weights, rng.normal(size=n_experts)
    assert learner.mix(forecasts) == pytest.approx(weights @ forecasts, abs=1e-12)
    assert learner.mix(np.full(n_experts, 0.1)) == 0.1

    for count in (0, 1, 10, 200, n_experts + 5):
        ids, heaviest = learner.top(count)
        assert_allclose(heaviest, np.sort(weights)[::-1][:count], rtol=1e-12)
        assert_allclose(heaviest, weights[ids], rtol=1e-12)
        assert len(set(ids)) == len(ids)

    draws = np.random.default_rng(5).random(2000)
    expected = np.searchsorted(np.cumsum(weights), draws, side="right")
    assert_array_equal(learner.sample(2000, rng=np.random.default_rng(5)), expected)
    assert learner.sample(rng=5) == expected[0]


def test_arrays_handed_out_are_the_callers(case, rng):
    learner = case.make(5)
    learner.update(rng.random(5))
    handed = [learner.weights, learner.regret, learner.parents, learner.regret_bound()]
    copies = [array.copy() for array in handed]
    play(learner, random_rounds(rng, 5, 5))
    for array, copy in zip(handed, copies, strict=True):
        assert_array_equal(array, copy)
    learner.weights[:] = 0
    assert learner.weights.sum() == pytest.approx(1)


def test_one_expert_has_all_the_weight(case, rng):
    learner, losses = case.make(1), rng.random((40, 1))
    assert_allclose(learner.replay(losses), losses[:, 0], atol=1e-12)
    assert learner.weights.tolist() == [1.0]


@pytest.mark.parametrize("loss", [0.0, 0.1, 1.0])
def test_ties_keep_a_distribution(case, loss):
    learner = case.make(11)
    assert_allclose(learner.replay(np.full((50, 11), loss)), loss, atol=1e-12)
    assert learner.weights.sum() == pytest.approx(1, abs=1e-12)


def test_a_million_rounds_keep_a_distribution_and_a_bounded_state(case, rng):
    learner, block = case.make(3), rng.random((10_000, 3)) * [0.5, 1, 1]
    learner.replay(block)
    early = sum(map(len, snapshot(learner)[1].values()))
    for _ in range(99):
        learner.replay(block)
    assert learner.weights.min() >= 0
    assert learner.weights.sum() == pytest.approx(1, abs=1e-12)
    assert np.all(learner.regret <= learner.regret_bound())
    assert sum(map(len, snapshot(learner)[1].values())) <= 2 * early


@pytest.mark.parametrize("unit", [2.0**-400, 2.0**-30, 2.0**30, 2.0**400])
def test_the_unit_of_loss_does_not_matter(case, rng, unit):
    stream = random_rounds(rng, 6, 10)
    plain, scaled = (case.learner(**case.arguments_in_unit(6, u)) for u in (1.0, unit))
    paid = play(scaled, [(losses * unit, parents) for losses, parents in stream])
    assert_allclose(np.array(paid) / unit, play(plain, stream), rtol=1e-9)
    assert_allclose(scaled.weights, plain.weights, rtol=1e-9, atol=1e-13)
    assert_allclose(scaled.regret_bound() / unit, plain.regret_bound(), rtol=1e-9)


@pytest.mark.parametrize("branching", [0, 0.02, 0.5])
def test_the_bound_holds_against_an_adversary(case, rng, branching):
    learner = case.make(2)
    for _ in range(300):
        weights = learner.weights
        parents = [weights.argmax()] * 2 if rng.random() < branching else []
        # The heavier half loses; children of the leader lose nothing.
        learner.update([*(weights >= np.median(weights)), *[False] * len(parents)], parents)
        assert np.all(learner.regret <= learner.regret_bound() + 1e-12)
