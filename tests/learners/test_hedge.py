import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from tests.support import play, random_rounds, run_python, worked_vectors


def test_branching_hedge_follows_the_worked_vectors():
    run = worked_vectors("branching_hedge")
    learner = hr.BranchingHedge(run["n_experts"])
    for step in run["rounds"]:
        assert_allclose(learner.weights, step["weights"], rtol=1e-12)
        assert learner.update(step["losses"], step["parents"]) == pytest.approx(step["paid"], 1e-12)
    assert_allclose(learner.weights, run["final_weights"], rtol=1e-12)


@pytest.mark.parametrize("branching", [0, 0.01, 0.2])
def test_branching_hedges_bound_is_within_its_closed_form(rng, branching):
    stream = random_rounds(rng, 3, 2000, branching)
    learner = hr.BranchingHedge(3)
    play(learner, stream)
    steps = 1 + sum(len(parents) > 0 for _, parents in stream)
    closed_form = 2.25 * np.sqrt(2000 * steps * np.log(learner.n_experts)) + steps
    assert learner.regret.max() <= learner.regret_bound()[0] <= closed_form


def test_hedges_bound_is_within_its_closed_form(rng):
    learner = hr.Hedge(50)
    learner.replay(rng.integers(2, size=(5000, 50)))
    assert learner.regret.max() <= learner.regret_bound()[0] <= 1.07 * np.sqrt(5000 * np.log(50))


def test_children_who_undercut_the_leader_are_counted_in_the_bound():
    learner = hr.AdaHedge(1)
    for _ in range(30):
        learner.update([1] * learner.n_experts + [0], parents=[learner.n_experts - 1])
    assert learner.regret.max() == 30 <= learner.regret_bound()[0]


def test_adahedges_bound_stops_growing_with_a_gap(rng):
    learner, means = hr.AdaHedge(10), np.linspace(0.2, 0.8, 10)
    learner.replay(rng.random((10_000, 10)) < means)
    early = learner.regret_bound()[0]
    learner.replay(rng.random((10_000, 10)) < means)
    assert learner.regret_bound()[0] == pytest.approx(early, rel=1e-6)


@pytest.mark.parametrize("make", [hr.AdaHedge, hr.BranchingHedge])
def test_a_large_common_offset_costs_no_digits(rng, make):
    losses = rng.integers(1025, size=(3000, 5)) / 1024
    plain = make(5)
    shifted = make(5) if make is hr.AdaHedge else make(5, loss_range=(2**30, 2**30 + 1))
    plain.replay(losses), shifted.replay(losses + 2**30)
    assert_allclose(shifted.weights, plain.weights, rtol=1e-5)


def test_an_underflowed_expert_can_come_back():
    learner = hr.Hedge(2, eta=1.0)
    learner.replay(np.tile([0, 1], (5000, 1)))
    assert learner.weights.tolist() == [1, 0]
    assert set(learner.sample(1000, rng=0)) == {0}
    learner.replay(np.tile([1, 0], (5000, 1)))
    assert learner.weights.tolist() == [0.5, 0.5]


def test_top_prefers_low_ids_among_ties_and_copes_with_rising_weights():
    learner = hr.Hedge(100_000)
    assert learner.top(3)[0].tolist() == [0, 1, 2]
    learner.update(np.linspace(1, 0, 100_000))
    assert learner.top(700)[0].tolist() == list(range(99_999, 99_299, -1))


@pytest.mark.parametrize("eta", [0, -1, np.nan, np.inf, "1", True])
def test_a_bad_rate_is_refused(eta):
    with pytest.raises(ValueError, match="Hedge: eta needs a finite value above 0"):
        hr.Hedge(3, eta)


def test_a_progress_function_cannot_use_the_learner():
    learner = hr.Hedge(10_000)
    with pytest.raises(RuntimeError, match="in the middle of a call"):
        learner.replay(np.broadcast_to(0.5, (10**7, 10_000)), progress=lambda _: learner.weights)
    assert learner.weights.sum() == pytest.approx(1)


@pytest.mark.memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_expert_costs_at_most_32_bytes_even_while_branching():
    code = """
        import re, numpy as np, hedgerow as hr
        def peak():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        losses, parents = np.full(10**7, 0.5), np.zeros(10**5, dtype=int)
        learner, before = hr.BranchingHedge(10**5), peak()
        while learner.n_experts < len(losses):
            learner.update(losses[: learner.n_experts + len(parents)], parents)
        print((peak() - before) / learner.n_experts)
    """
    assert float(run_python(code)) <= 32


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
@pytest.mark.parametrize("blocks", [20, pytest.param(1000, marks=pytest.mark.slow)])
def test_up_to_1e8_rounds_against_extended_precision(rng, blocks):
    # Each block's columns are one set of losses in different orders, so no expert falls behind.
    column = rng.random(100_000)
    block = np.stack([rng.permutation(column) for _ in range(3)], axis=1)
    learner = hr.BranchingHedge(3)
    paid = sum(learner.replay(block).astype(np.longdouble).sum() for _ in range(blocks))
    paid += learner.replay(block[:500]).astype(np.longdouble).sum()
    exact = block.astype(np.longdouble)
    totals = blocks * exact.sum(axis=0) + exact[:500].sum(axis=0)
    masses = np.exp(np.sqrt(np.log(3) / (learner.rounds + 1)) * (totals.min() - totals))
    assert_allclose(learner.weights, (masses / masses.sum()).astype(float), rtol=1e-10)
    assert_allclose(learner.regret, (paid - totals).astype(float), atol=1e-6, rtol=0)
    assert learner.total_paid == pytest.approx(float(paid), rel=1e-15)


def test_rounds_in_which_nearly_every_weight_has_underflowed(rng):
    size = 20_003
    totals = np.where(rng.random(size) < 0.01, rng.random(size), rng.uniform(700, 5000, size))
    learner = hr.Hedge(size, eta=1.0, loss_range=None)
    learner.update(totals)
    for losses in rng.random((3, size)):
        masses = np.exp(totals.min() - totals)
        assert learner.update(losses) == pytest.approx(masses @ losses / masses.sum(), rel=1e-13)
        totals = totals + losses
    losses[np.argmax(totals)] = np.nan
    with pytest.raises(ValueError, match=f"expert {np.argmax(totals)} "):
        learner.update(losses)


def test_a_long_replay_takes_progress_as_a_switch():
    losses = np.broadcast_to([0.0, 1.0], (5_000_000, 2))  # Long enough for several reports.
    assert len(hr.Hedge(2).replay(losses, progress=True)) == len(losses)


@pytest.mark.parametrize("losses", [{"a": 0, "b": 1}, iter([0, 1]), None])
def test_what_is_not_an_array_is_named(losses):
    with pytest.raises(ValueError, match=f"received a {type(losses).__name__}"):
        hr.Hedge(2).update(losses)
