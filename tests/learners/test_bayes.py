import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import betaln, logsumexp

import hedgerow as hr
from tests.contract.test_inputs import assert_refused
from tests.support import snapshot


def test_the_evidence_of_a_coin_is_the_beta_function(rng):
    biases, heads = (np.arange(100_000) + 0.5) / 100_000, rng.random(300) < 0.7
    bayes = hr.Bayes(len(biases))
    for head in heads:
        bayes.observe(biases if head else 1 - biases)
    assert bayes.log_evidence == pytest.approx(betaln(heads.sum() + 1, (~heads).sum() + 1))
    assert bayes.mix(biases) == pytest.approx((heads.sum() + 1) / 302)
    assert_allclose(bayes.regret_bound(), np.log(len(biases)))


@given(st.integers(1, 40), st.integers(0, 2**32), st.sampled_from([1, 30, 200, 700]))
def test_both_calls_are_exact_at_any_spread(n_experts, seed, spread):
    rng = np.random.default_rng(seed)
    prior = np.exp(rng.uniform(-spread, spread, n_experts))
    observing, updating = hr.Bayes(n_experts, prior), hr.Bayes(n_experts, prior)
    logs = np.log(prior) - logsumexp(np.log(prior))
    shares = logs.copy()
    for _ in range(40):
        likelihoods = np.exp(rng.uniform(-spread, spread * rng.random(), n_experts))
        before = logsumexp(logs)
        logs += np.log(likelihoods)
        paid = pytest.approx(before - logsumexp(logs), abs=1e-10)
        assert observing.observe(likelihoods) == paid
        assert updating.update(-np.log(likelihoods)) == paid
        for bayes in (observing, updating):
            assert_allclose(bayes.weights, np.exp(logs - logsumexp(logs)), rtol=1e-9, atol=1e-300)
            assert_allclose(bayes.regret, logs - shares - logsumexp(logs), atol=1e-9)
    assert_allclose(observing.regret_bound(), -shares, atol=1e-12)
    assert snapshot(copy.deepcopy(observing)) == snapshot(observing)


@pytest.mark.parametrize("step", [1e-1, 1e-100, 1e-300])
def test_an_expert_comes_back_from_far_behind(step):
    bayes, rounds = hr.Bayes(2), round(1800 / -np.log10(step))
    for _ in range(rounds):
        bayes.observe([1, step])
    assert bayes.weights.tolist() == [1, 0]
    for _ in range(rounds):
        bayes.observe([step, 1])
    assert_allclose(bayes.weights, 0.5, rtol=1e-12)
    assert bayes.log_evidence == pytest.approx(-1800 * np.log(10))


def test_a_loss_that_all_share_costs_no_digits():
    bayes = hr.Bayes(3, [1, 2, 5])
    for shared in (1e200, -1e200):
        assert bayes.update([shared] * 3) == shared
    bayes.update([1e15, 1e15, 1e15 + 1000])
    assert_allclose(bayes.weights, [1 / 3, 2 / 3, 0])


def test_a_likelihood_of_zero_is_final_and_subnormal_ones_are_not():
    bayes = hr.Bayes(3)
    assert bayes.observe([0, 5e-324, 1e-323]) == pytest.approx(-np.log(5e-324))
    assert_allclose(bayes.weights, [0, 1 / 3, 2 / 3])
    assert bayes.update([-1e200, np.inf, 3]) == pytest.approx(3 - np.log(2 / 3))
    assert bayes.weights.tolist() == [0, 0, 1]
    assert bayes.regret[:2].tolist() == [-np.inf] * 2


def test_a_parent_shares_its_mass_however_often():
    bayes = hr.Bayes(2)
    bayes.observe([1, 3, 0.5, 0.5], parents=[1, 1])
    assert_allclose(bayes.weights, 0.25)
    for _ in range(1200):
        bayes.branch([0])
    assert bayes.regret_bound()[0] == pytest.approx(1201 * np.log(2))
    bayes.observe(np.eye(1, bayes.n_experts)[0])
    assert bayes.weights[0] == 1


def test_observe_takes_sleepers_and_the_retired():
    observing, updating = hr.Bayes(4), hr.Bayes(4)
    observing.retire([3]), updating.retire([3])
    for likelihoods, awake in [
        ([0.2, np.nan, 0, -1], [1, 0, 0.5, 1]),
        ([0.2, 0.6, 1, np.nan], None),
    ]:
        with np.errstate(all="ignore"):
            expected = updating.update(-np.log(likelihoods), awake=awake)
        assert observing.observe(likelihoods, awake=awake) == pytest.approx(expected)
    assert_allclose(observing.weights, updating.weights)


@pytest.mark.parametrize("n_experts", [3, 9001])
def test_bad_rounds_are_named_and_change_nothing(n_experts):
    bayes, last = hr.Bayes(n_experts), n_experts - 1
    bayes.observe(np.arange(n_experts))
    first, ones = np.eye(1, n_experts)[0], np.ones(n_experts)
    for value in (-1e-300, np.nan, np.inf):
        for expert in (0, last):
            bad = np.where(np.arange(n_experts) == expert, value, 0.5)
            for awake in (None, ones):
                call = lambda b=bad, a=awake: bayes.observe(b, awake=a)  # noqa: E731
                assert_refused(bayes, call, f"likelihood of expert {expert} is {value}")
    exclusive = np.where(np.eye(3, n_experts), 0, np.inf)[1:]
    for call, message in [
        (lambda: bayes.observe(first), "likelihood of 0"),
        (lambda: bayes.observe(ones, awake=first), "likelihood of 0"),
        (lambda: bayes.update(ones * np.inf), "likelihood of 0"),
        (lambda: bayes.replay(exclusive), "row 1: .*likelihood of 0"),
        (lambda: bayes.observe([*ones, -1], [0]), f"expert {n_experts} is -1"),
        (lambda: bayes.observe(ones[1:]), "likelihoods, but there must be"),
        (lambda: bayes.retire(np.arange(1, n_experts)), "every expert that is still possible"),
    ]:
        assert_refused(bayes, call, message)


def test_a_sleeping_leader_costs_the_others_no_digits_and_a_failed_replay_no_rows():
    bayes = hr.Bayes(3)
    bayes.update([0, 1e17, 1e17])
    assert bayes.update([np.nan, 1, 1], awake=[0, 1, 1]) == pytest.approx(1)
    bayes.replay([[0, 1e290, 0]] * 2)
    rows, awake = [[1, 2, 3], [np.inf, 0, 0]], [[1, 1, 1], [1, 1, 0]]
    assert_refused(bayes, lambda: bayes.replay(rows, awake=awake), "row 1")
