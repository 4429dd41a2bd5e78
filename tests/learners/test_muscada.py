"""Muscada follows its statement round by round, keeps its guarantee, and survives the traps."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.reference import muscada as reference
from tests.support import snapshot, worked_vectors


def statement_in_state_of(learner, hint=None):
    arrays = learner.__getstate__()[2]
    twin = reference.Muscada(learner.scales)
    twin.log_u, twin.eta, twin.mu, twin.v = arrays["log_priors"], learner.eta, learner.mu, learner.v
    twin.totals = arrays["totals"] * arrays["unit"]
    if hint is not None:
        twin.set_hint(hint)
    return twin


def assert_guarantee(learner):
    bound = learner.regret_bound()
    assert np.all(np.isfinite(bound))
    assert np.all(learner.regret <= bound)


# Each gives losses, as fractions of the scales, after seeing the weights.
ADVERSARIES = {
    "coins": lambda w, s, t, rng: rng.choice([-1.0, 1.0], len(s)),
    "hit the leader": lambda w, s, t, rng: np.where(np.arange(len(w)) == w.argmax(), 1.0, -1.0),
    "hit the heavy": lambda w, s, t, rng: np.where(w >= np.median(w), 1.0, -1.0),
    "hit the exposed": lambda w, s, t, rng: np.where(w * s == (w * s).max(), 1.0, 0.0),
    "lure and betray": lambda w, s, t, rng: (s == s.max()) * (-1.0) ** (1 + t // 70),
}
HINTS = {
    "none": lambda losses, s, rng: None,
    "right": lambda losses, s, rng: losses,
    "opposite": lambda losses, s, rng: -losses,
    "sometimes wild": lambda losses, s, rng: s * rng.choice([-1, 1]) * (rng.random() < 0.2),
}


def test_worked_vectors():
    worked = worked_vectors("muscada")
    learner = hr.Muscada(worked["scales"])
    for step in worked["rounds"]:
        learner.set_hint(step.get("hint"))
        assert_allclose(learner.weights, step["weights"], rtol=1e-10)
        paid = learner.update(step["losses"], step["parents"])
        assert (paid, learner.v) == pytest.approx((step["paid"], step["v"]), abs=1e-10)
        assert_allclose(learner.regret_bound(), step["regret_bound"], rtol=1e-10)
    assert_allclose(learner.weights, worked["final_weights"], rtol=1e-10)


@given(
    seed=st.integers(0, 2**32),
    n_experts=st.integers(1, 20),
    decades=st.sampled_from([0, 2, 6, 12]),
    adversary=st.sampled_from(list(ADVERSARIES)),
    hints=st.sampled_from(list(HINTS)),
)
def test_each_round_equals_the_statement(seed, n_experts, decades, adversary, hints):
    rng = np.random.default_rng(seed)
    s = 10 ** rng.uniform(0, decades, n_experts)
    learner = hr.Muscada(s, rng.dirichlet(np.ones(n_experts)))
    for t in range(90):
        losses = s * ADVERSARIES[adversary](learner.weights, s, t, rng) * 0.9
        hint = HINTS[hints](losses, s, rng)
        learner.set_hint(hint)
        if t % 18:
            learner.update(losses)
            continue
        twin, v = statement_in_state_of(learner, hint), learner.v
        assert_allclose(learner.weights, twin.weights, rtol=1e-10, atol=1e-12)
        assert learner.update(losses) == pytest.approx(twin.update(losses), abs=1e-12 * s.max())
        assert abs(learner.v - twin.v) <= 1e-10 * max(twin.v - v, 1)
        assert_allclose(learner.regret_bound(), twin.regret_bound(), rtol=1e-10)


@pytest.mark.parametrize("hints", HINTS)
@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.parametrize(("decades", "branching"), [(1, 0), (4, 0.1), (12, 0), (12, 0.03)])
def test_the_guarantee_holds_at_every_round(rng, adversary, hints, decades, branching):
    learner = hr.Muscada(np.logspace(0, decades, 4))
    for t in range(290):
        s = learner.scales
        # The hint is made for one move, and the adversary may change it on seeing the weights.
        planned = s * ADVERSARIES[adversary](learner.weights, s, t, rng)
        learner.set_hint(HINTS[hints](planned, s, rng))
        weights, v = learner.weights, learner.v
        losses = s * ADVERSARIES[adversary](weights, s, t, rng)
        parents = [weights.argmax(), rng.integers(len(s))] if rng.random() < branching else []
        learner.update([*losses, *losses[parents]], parents)
        assert_guarantee(learner)
        assert 0 <= learner.v - v <= (0.78 if hints == "none" else math.inf)


@pytest.mark.parametrize("hints", HINTS)
def test_the_potential_never_rises(rng, hints):
    """The proof's invariant. It is a sharper check than the bound, which has slack."""
    learner, before = hr.Muscada([1, 2, 5]), 0
    for t in range(200):
        s, weights, u = (
            learner.scales,
            learner.weights,
            np.exp(statement_in_state_of(learner).log_u),
        )
        potential = learner.total_paid + learner.lambda_ + np.sum((weights - u) / learner.eta)
        assert potential <= before + 1e-10
        before = potential
        losses = s * ADVERSARIES["hit the leader"](weights, s, t, rng)
        learner.set_hint(HINTS[hints](losses, s, rng))
        learner.update(losses)
        learner.branch([weights.argmax()] * (t % 50 == 49))


def test_regret_against_a_small_expert_ignores_the_large_ones(rng):
    coins = rng.choice([-1.0, 1.0], (2000, 2))
    for large in (1e3, 1e6, 1e12):
        learner = hr.Muscada([1, large])
        learner.replay(coins * [1, large])
        assert learner.regret[0] <= learner.regret_bound()[0] < 2 * math.sqrt(2000)


def test_the_clock_and_the_regret_stop_on_iid_losses_with_a_gap(rng):
    scales, means = np.array([1, 10, 100, 1000]), np.array([0.3, -0.3, 0.1, 0.2])
    learner = hr.Muscada(scales)
    readings = []
    for rounds in (5000, 95_000):
        learner.replay(scales * (means + rng.uniform(-0.7, 0.7, (rounds, 4))))
        readings.append((learner.v, learner.regret[1], learner.regret_bound()[1]))
    assert readings[0][0] > 1
    assert readings[1] == pytest.approx(readings[0], abs=1e-5)


def test_right_hints_stop_the_clock(rng):
    scales = np.array([1, 30, 900])
    hinted, plain = hr.Muscada(scales), hr.Muscada(scales)
    for losses in scales * rng.uniform(-1, 1, (300, 3)):
        hinted.set_hint(losses)
        hinted.update(losses), plain.update(losses)
    assert hinted.v < 1e-8 < 1 < plain.v
    assert hinted.total_paid < plain.total_paid


@pytest.mark.parametrize(("small", "lure"), [(1e-6, 50), (1e-12, 50), (1e-12, 300), (1e-30, 300)])
def test_an_underflowed_expert_returns(small, lure):
    learner = hr.Muscada([small, 1])
    smallest_weight = 1
    for loss in [-1] * lure + [1] * (lure + 10):
        smallest_weight = min(smallest_weight, learner.weights[0])
        learner.update([0, loss])
        assert learner.weights.sum() == pytest.approx(1, abs=1e-12)
        # What was paid at the large scale is rounded at that scale.
        assert np.all(learner.regret <= learner.regret_bound() + 1e-13)
    assert smallest_weight == 0 or lure == 50
    assert learner.weights[0] > 0.99


@pytest.mark.parametrize("decades", [3, 6, 12])
def test_a_wrong_hint_can_move_the_clock_far(decades):
    scales = np.array([10.0**-decades, 1])
    learner = hr.Muscada(scales)
    # Bring the large expert to where a hint of -1 gives it most of the weight.
    lead = 2 * math.log(2 / scales[0]) - 1.2
    for loss in [-1.0] * int(lead) + [-(lead % 1)]:
        learner.set_hint([0, loss])
        learner.update([0, loss])
    learner.set_hint([0, -1])
    assert learner.weights[1] > 0.8
    twin = statement_in_state_of(learner, [0, -1])
    learner.update([0, 1]), twin.update([0, 1])
    assert 2 < learner.v / math.log(10**decades) < 4
    # Here the potential's slope is the small scale, so rounding at the large one limits dv.
    assert learner.v == pytest.approx(twin.v, abs=1e-10 + 2e-14 / scales[0])
    assert_guarantee(learner)


def test_a_parent_survives_more_splits_than_a_double_has_halvings():
    learner = hr.Muscada([1, 1])
    for _ in range(1200):
        learner.branch([0])
    assert learner.weights[0] == 0
    assert learner.regret_bound()[0] == pytest.approx(2 * 1201 * math.log(2) + 2)
    losses = np.ones(learner.n_experts)
    losses[0] = -1
    learner.replay(np.broadcast_to(losses, (1500, len(losses))))
    assert learner.weights[0] > 0.99
    assert_guarantee(learner)


def test_a_long_common_loss_costs_the_weights_no_digits():
    """It only moves lambda, which is neither folded into the totals nor one rounded double."""
    learner = hr.Muscada([1, 3, 10])
    learner.update([0.3, -0.7, 0.1])
    before = learner.weights
    learner.replay(np.full((100_000, 3), 0.1))
    assert_allclose(learner.weights, before, rtol=1e-11)


def test_what_is_exposed_gives_the_weights(rng):
    scales, prior = np.array([2, 50, 7]), np.array([0.2, 0.7, 0.1])
    learner, losses = hr.Muscada(scales, prior, center=100), rng.uniform(-1, 1, (30, 3)) * scales
    learner.replay(100 + losses)
    learner.set_hint(100 + losses[0])
    exponent = -learner.eta * (losses.sum(axis=0) + learner.mu + losses[0] + learner.lambda_)
    assert_allclose(learner.weights, prior * 2 / scales * np.exp(exponent), rtol=1e-10)


def test_a_hint_lasts_one_round_and_can_be_replaced_or_withdrawn():
    learner, direct = hr.Muscada([1, 2]), hr.Muscada([1, 2])
    plain = learner.weights
    learner.set_hint([1, -2])
    assert learner.weights[1] > plain[1]
    learner.set_hint(None)
    assert_allclose(learner.weights, plain, rtol=1e-12)
    learner.set_hint([1, -2]), learner.set_hint([-1, 0]), direct.set_hint([-1, 0])
    assert learner.update([0, 1]) == pytest.approx(direct.update([0, 1]), rel=1e-12)
    assert_allclose(learner.weights, statement_in_state_of(learner).weights, rtol=1e-10)


def test_children_copy_a_pending_hint():
    learner = hr.Muscada([1, 2])
    learner.set_hint([1, -2])
    first, second = learner.weights
    learner.branch([1, 1])
    assert_allclose(learner.weights, [first, *[second / 3] * 3], rtol=1e-12)
    assert_array_equal(learner.scales, [1, 2, 2, 2])


@pytest.mark.parametrize("n_experts", [3, 20_001])
def test_hinted_bits_do_not_depend_on_reading_copying_or_threads(rng, n_experts):
    scales = 10 ** rng.uniform(0, 6, n_experts)
    rows = rng.uniform(-1, 1, (12, n_experts + 12)) * scales.min()
    results = []
    for meddle in (False, True):
        hr.set_threads(1 + 2 * meddle)
        learner, paid = hr.Muscada(scales), []
        for t, row in enumerate(rows):
            if t % 4 != 3:
                learner.set_hint(row[::-1][: learner.n_experts])
            if meddle:
                learner = copy.deepcopy(learner)
            paid.append(learner.update(row[: learner.n_experts]))
            if meddle:
                assert learner.weights.sum() == pytest.approx(1)
            if t % 3 == 0:
                learner.branch([0])
        results.append((paid, snapshot(learner)))
    assert results[0] == results[1]


def test_a_round_over_many_experts_takes_about_two_passes(rng):
    scales = 10 ** rng.uniform(-3, 3, 30_000)
    learner = hr.Muscada(scales)
    learner.replay(scales * rng.uniform(-1, 1, (50, len(scales))))
    assert learner._core.passes() <= 2.3 * 50
