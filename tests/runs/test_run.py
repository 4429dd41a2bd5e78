"""`run` and `compare` keep true books, for our learners and for the user's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow.environments import (
    Adaptive,
    Adversarial,
    Environment,
    MultiScale,
    Recorded,
    Round,
    Stochastic,
)
from tests.reference import hedge

BRANCHING = Stochastic(5, 200, gap=0.2, branchings=4, children=3, epsilon=0.1, lookalikes=4)


class Fixed:
    def __init__(self, weights):
        self.weights = weights

    def update(self, losses):
        return -1e9


class Scripted(Environment):
    def __init__(self, script, rounds=2):
        super().__init__(2, rounds)
        self.script = script

    def play(self, rng, weights):
        return iter(self.script)


def test_a_trace_by_hand():
    gaps = np.array([0.0, 0.4])
    world = Scripted([Round([1.0, 0.0], gaps=gaps), Round([0.0, 1.0, 0.5], [1], gaps)])
    trace = hr.run(hr.FollowTheLeader(2), world)
    assert_array_equal(trace.rounds, [1, 2])
    assert_array_equal(trace.paid, [0.5, 1.5])
    assert_array_equal(trace.regret, [0.5, 1.0])
    assert_allclose(trace.pseudo_regret, [0.2, 0.6])
    assert_array_equal(trace.n_experts, [2, 3])
    assert_array_equal(trace.parents, [-1, -1, 1])
    assert_array_equal(trace.born, [0, 0, 2])
    assert_array_equal(trace.leaders[:, 0], [1, 2])
    assert trace.best == 2
    assert repr(trace).endswith("2 rounds and 3 experts: regret 1, pseudo-regret 0.6>")


@pytest.mark.parametrize(
    "world", [BRANCHING, Adversarial(5, 200, branchings=3, decoys=9), Adaptive(5, 50)], ids=repr
)
def test_a_users_learner_gets_the_same_trace_as_ours(world):
    learner = hr.BranchingHedge(5)
    ours, theirs = hr.run(learner, world), hr.run(hedge.BranchingHedge(5), world)
    for name in ("paid", "regret", "pseudo_regret", "n_experts"):
        assert_allclose(ours.to_dict()[name], theirs.to_dict()[name], atol=1e-9)
    assert_allclose(ours.leader_weights, theirs.leader_weights, atol=1e-9)
    assert_array_equal(ours.parents, learner.parents)
    assert np.all(ours.regret <= ours.bound)
    assert np.isfinite(ours.bound).all()
    assert np.isinf(theirs.bound).all()


def test_what_a_users_learner_pays_is_not_taken_on_trust():
    trace = hr.run(Fixed([0.25, 0.75]), Recorded([[0, 1], [0, 1]]))
    assert_array_equal(trace.regret, [0.75, 1.5])
    assert trace.pseudo_regret is None


class Exploring(hr.FollowTheLeader):
    @property
    def weights(self):
        return 0.5 * super().weights + 0.25


class Contrary(hr.FollowTheLeader):
    def update(self, losses):
        return super().update(1 - losses)


@pytest.mark.parametrize(
    ("learner", "paid"),
    [
        (Exploring(2), [1.5, 2.25]),
        (Contrary(2), [1.5, 4.5]),
        (hr.FollowTheLeader(2, loss_range=(0, 1), clip=True), [1.5, 1.5]),
    ],
    ids=["weights", "update", "clip"],
)
def test_books_that_a_learner_keeps_of_another_game_are_not_used(learner, paid):
    trace = hr.run(learner, Recorded([[0, 3], [0, 3]]))
    assert_array_equal(trace.paid, paid)
    assert_array_equal(trace.regret, paid)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float64])
def test_a_users_learner_gets_losses_of_its_own_in_float64(rng, dtype):
    class Careless:
        weights = np.full(3, 1 / 3)

        def update(self, losses):
            np.negative(losses, out=losses)
            self.weights = self.weights * np.exp(losses) / (self.weights @ np.exp(losses))

    world = Recorded((rng.random((20, 3)) < 0.5).astype(dtype))
    assert_allclose(hr.run(Careless(), world).regret, hr.run(hr.Hedge(3, 1), world).regret)


def test_rounding_in_a_users_weights_earns_it_nothing():
    trace = hr.run(Fixed([0.499996, 0.499996]), Recorded(np.full((5, 2), 1e6)))
    assert_array_equal(trace.regret, 0)


@pytest.mark.parametrize(
    "update",
    [
        lambda self, losses, children: self.inner.update(losses, children),
        lambda self, losses, *, parents: self.inner.update(losses, parents),
    ],
)
def test_parents_arrive_however_update_names_them(update):
    members = {"update": update, "weights": property(lambda self: self.inner.weights)}
    learner = type("Wrapper", (), {**members, "inner": hr.Hedge(5)})()
    assert_allclose(hr.run(learner, BRANCHING).regret, hr.run(hr.Hedge(5), BRANCHING).regret)


def test_a_masked_loss_is_not_played():
    with pytest.raises(ValueError, match="masked"):
        Recorded(np.ma.masked_equal([[0, 1]], 1))


def test_a_memory_map_gives_what_replay_gives(rng, tmp_path):
    np.save(tmp_path / "losses.npy", rng.random((50, 7), dtype=np.float32))
    matrix = np.load(tmp_path / "losses.npy", mmap_mode="r")
    trace = hr.run(hr.Hedge(7), Recorded(matrix))
    assert_allclose(trace.paid, hr.Hedge(7).replay(matrix).cumsum())


@pytest.mark.parametrize("count", [1, 2, 7, 100, 199, 200, 10**6])
def test_checkpoints_sample_the_one_curve(count):
    every = hr.run(hr.Hedge(5), BRANCHING, checkpoints=200)
    some = hr.run(hr.Hedge(5), BRANCHING, checkpoints=count, pseudo_regret=False)
    assert 0.7 * min(count, 200) <= len(some.rounds) <= count
    assert some.rounds[-1] == 200
    assert_array_equal(some.regret, every.regret[some.rounds - 1])
    assert some.pseudo_regret is None


def test_compare_runs_copies_on_each_seed():
    learners = [hr.Hedge(5), hr.Hedge(5, eta=0.1), hedge.BranchingHedge(5)]
    result = hr.compare(learners, BRANCHING, seeds=[3, 4, 9])
    assert list(result.traces) == ["Hedge", "Hedge(eta=0.1)", "BranchingHedge"]
    assert not any(learner.rounds for learner in learners)
    alone = [hr.run(hr.Hedge(5), BRANCHING, seed=seed).regret for seed in (3, 4, 9)]
    band = result.bands()["Hedge"]
    assert_allclose(band.mean, np.mean(alone, axis=0))
    assert min(a[-1] for a in alone) < band.low[-1] < band.high[-1] < max(a[-1] for a in alone)


@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_frames(backend):
    result = hr.compare({"mine": hr.Hedge(5)}, BRANCHING, seeds=2, checkpoints=2)
    frame, trace = result.to_frame(backend), result.traces["mine"][1]
    assert type(frame).__module__.startswith(backend)
    assert list(frame["learner"]) == ["mine"] * 4
    assert list(frame["seed"]) == [0, 0, 1, 1]
    assert list(frame["regret"])[2:] == list(trace.to_frame(backend)["regret"])


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    hr.run(hr.Hedge(5), BRANCHING, progress=True)
    assert not capsys.readouterr().err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    hr.compare(hr.Hedge(5), BRANCHING, seeds=2, progress=True)
    assert "100%" in capsys.readouterr().err


def used():
    learner = hr.Hedge(2)
    learner.update([0, 1])
    return learner


PAIR = Stochastic(2, 5, branchings=1)


@pytest.mark.parametrize(
    ("learner", "world", "message"),
    [
        (hr.Hedge(3), PAIR, r"starts with 2 experts, but Hedge has 3; .*AdaHedge\(2\)"),
        (hr.Hedge, PAIR, "an instance, not the class Hedge"),
        (PAIR, hr.Hedge(2), "second argument needs"),
        (hr.Hedge(2), np.zeros((3, 2)), r"Recorded\(matrix\)"),
        (object(), PAIR, "needs a `weights` attribute"),
        (used(), PAIR, "already played 1 rounds"),
        (hr.Hedge(2), MultiScale([2, 9], 5), r"round 1 .*Muscada\(environment.scales\)"),
        (hr.Hedge(2), Recorded([[0, 1], [0, 7]]), r"round 2 .*expert 1 is 7.*AdaHedge\(2\)"),
        (Fixed([0.5, 0.5]), PAIR, r"needs update\(losses, parents=None\)"),
        (Fixed([0.5, 0.6]), PAIR, "sum 1.1"),
        (Fixed([np.nan, 1]), PAIR, "sum nan"),
        (Fixed(print), PAIR, "an attribute or a @property"),
        (Fixed([1, 0]), Recorded([[0, np.nan]]), "expert 1 is nan"),
        (Fixed([1, 0]), Scripted([Round([0, 0, 0], [2])]), "is 2, but it must be .* 0 to 1"),
        (Fixed([1, 0]), Scripted([Round([0])]), "received 1 losses, but there must be 2"),
        (Fixed([1, 0]), Scripted([Round([0, 0, 0], [0.5])]), "integer ids"),
        (Fixed([1, 0]), Scripted([Round([0, 0], gaps=[0, 1, 1])]), "gaps need"),
        (hr.Hedge(2), Scripted([Round([0, 0], gaps=[0, 1, 1])]), "gaps need"),
        (hr.Hedge(2), Scripted([Round([0, 0]), Round([0, 5])]), r"0 to 5.*AdaHedge\(2\)"),
        (hr.AdaHedge(2), Recorded([[0, np.nan]]), "must be finite$"),
        (hr.Hedge(2), Scripted([Round([0, 0])]), "stopped after 1"),
        (hr.Hedge(2), Scripted([np.zeros(2)]), r"needs to yield Round\(losses\)"),
    ],
)
def test_a_misfit_is_told_what_would_fit(learner, world, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hr.run(learner, world)


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="checkpoints needs"):
        hr.run(hr.Hedge(2), PAIR, checkpoints=0)
    with pytest.raises(ValueError, match="seeds needs"):
        hr.compare(hr.Hedge(2), PAIR, seeds=[])
    result = hr.compare(hr.Hedge(2), Adversarial(2, 5), seeds=1)
    with pytest.raises(ValueError, match="one of regret, paid, n_experts"):
        result.bands("pseudo_regret")
    with pytest.raises(ValueError, match="backend needs"):
        result.to_frame("excel")
