"""What each rival does beyond the contract."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.reference import rivals
from tests.support import play, random_rounds, snapshot


def test_following_the_leader_shares_ties_and_claims_no_bound():
    learner = hr.FollowTheLeader(4)
    learner.replay([[3, 1, 2, 1], [-2, 0, 5, 0]])
    assert_array_equal(learner.weights, [1 / 3, 1 / 3, 0, 1 / 3])
    assert np.isinf(learner.regret_bound()).all()


def test_following_the_leader_keeps_whole_number_ties_through_a_long_run(rng):
    losses = rng.integers(2, size=(5000, 3))
    assert_allclose(
        hr.FollowTheLeader(3).replay(losses),
        play(rivals.FollowTheLeader(3), [(row, None) for row in losses]),
        atol=1e-15,
    )


@pytest.mark.parametrize("eta", [None, 0.4])
def test_after_a_restart_it_is_a_new_hedge(rng, eta):
    learner = hr.RestartHedge(3, eta)
    learner.replay(rng.random((40, 3)))
    learner.branch([1])
    learner.branch([3, 0])
    later = rng.random((1100, 6))
    assert_allclose(learner.replay(later), hr.Hedge(6, eta).replay(later), atol=1e-12)


def test_a_restart_does_not_forget_the_regret(rng):
    stream = random_rounds(rng, 3, 60)
    restarting, copying = hr.RestartHedge(3), hr.Hedge(3)
    difference = sum(play(restarting, stream)) - sum(play(copying, stream))
    assert_allclose(restarting.regret - copying.regret, difference, atol=1e-11)


def test_a_share_survives_thousands_of_splits():
    learner = hr.SplitHedge(2, eta=1.0)
    for _ in range(2000):
        learner.branch([0])
    assert learner.weights[0] == 0
    losses = np.ones(learner.n_experts)
    losses[0] = 0
    learner.replay(np.broadcast_to(losses, (1500, len(losses))))
    assert learner.weights[0] == pytest.approx(1)
    assert np.all(learner.regret <= learner.regret_bound())


def test_split_hedge_refuses_a_rate_that_cannot_hold_a_share():
    with pytest.raises(ValueError, match="eta needs a value of at least"):
        hr.SplitHedge(2, eta=1e-310)


def test_ada_normal_weights_stay_precise_when_the_potentials_nearly_cancel():
    learner = hr.AdaNormalHedge(3)
    learner.replay(np.tile([[0.0, 1, 0.5], [1, 0, 0.5]], (100_000, 1)))
    state = learner._export()[1]
    with mpmath.workdps(40):

        def potential(regret, magnitude):
            return mpmath.exp(max(regret, mpmath.mpf(0)) ** 2 / (3 * magnitude))

        sums = zip(state["regrets"], state["magnitudes"], strict=True)
        masses = [
            potential(r + 1, c + 1) - potential(r - 1, c + 1)
            for r, c in ((mpmath.mpf(r), mpmath.mpf(c)) for r, c in sums)
        ]
        exact = [float(mass / sum(masses)) for mass in masses]
    assert_allclose(learner.weights, exact, rtol=1e-14)


def test_ada_normal_weights_survive_a_potential_beyond_float64():
    learner = hr.AdaNormalHedge(1)
    for n in range(1, 2300):
        learner.update(np.append(np.ones(n), 0), parents=[n - 1])
    assert learner.regret[-1] / 3 > 710
    assert learner.weights.sum() == pytest.approx(1)
    assert learner.weights.argmax() == learner.n_experts - 1


def test_tracking_follows_a_change_of_leader():
    losses = np.repeat([[0, 1], [1, 0]], 300, axis=0)
    assert hr.AdaNormalHedge(2, tracking=True).replay(losses).sum() < 30
    assert hr.AdaNormalHedge(2).replay(losses).sum() > 250


def test_tracking_refuses_to_pass_its_limit():
    learner = hr.AdaNormalHedge(1000, tracking=True)
    learner.update(np.zeros(1000))
    before = snapshot(learner)
    with pytest.raises(ValueError, match="1000 experts times 100001 rounds"):
        learner.replay(np.broadcast_to(0.0, (100_000, 1000)))
    assert snapshot(learner) == before
