"""Lifelong, Covered and CoveredLifelong keep the contract too, with any learner inside."""

import copy
import inspect
import pickle
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.own_learners import PlainHedge


@dataclass(frozen=True)
class Holder:
    name: str
    make: Callable
    shape: tuple
    proved: bool = True

    def rounds(self, rng, count):
        """Smooth over the pool, so that a cover leaves some of it out."""
        pool = np.linspace(0, 1, np.prod(self.shape)).reshape(self.shape)
        return np.array([abs(pool - target) for target in rng.random(count)])

    def replay(self, learner, rounds, **options):
        if len(self.shape) == 1:
            return learner.replay(rounds, **options)
        return learner.replay([rounds], **options)[0]

    def flat(self, ids):
        return np.ravel_multi_index(tuple(ids) if len(self.shape) == 2 else (ids,), self.shape)

    def unflat(self, numbers):
        ids = np.unravel_index(numbers, self.shape)
        return ids if len(self.shape) == 2 else ids[0]


def own_lifelong(*sizes):
    return hr.Lifelong(*sizes, representation_learner=PlainHedge, predictor_learner=PlainHedge)


HOLDERS = [
    Holder("Lifelong", lambda: hr.Lifelong(6, 5), (6, 5)),
    Holder("Lifelong-own", lambda: own_lifelong(6, 5), (6, 5), proved=False),
    Holder("Covered", lambda: hr.Covered(hr.BranchingHedge, 30, 0.1), (30,)),
    Holder("Covered-own", lambda: hr.Covered(PlainHedge, 30, 0.1), (30,), proved=False),
    Holder("CoveredLifelong", lambda: hr.CoveredLifelong(hr.Lifelong, 6, 5, 0.1), (6, 5)),
    Holder(
        "CoveredLifelong-own", lambda: hr.CoveredLifelong(own_lifelong, 6, 5, 0.1), (6, 5), False
    ),
]
pytestmark = pytest.mark.parametrize("holder", HOLDERS, ids=lambda holder: holder.name)


def trained(holder, rng):
    learner = holder.make()
    holder.replay(learner, holder.rounds(rng, 4))
    return learner


def books(learner):
    return learner.rounds, learner.total_paid, learner.regret.tolist(), learner.weights.tolist()


def test_the_calls_are_those_of_a_learner(holder):
    learner, model = holder.make(), hr.Lifelong(1, 1) if len(holder.shape) == 2 else hr.Hedge(1)

    def signature(owner, name):
        """Without what a cover rules out: sleepers, and a caller's own children."""
        parameters = inspect.signature(getattr(owner, name)).parameters.values()
        return [
            (p.name, p.kind, p.default)
            for p in parameters
            if p.kind is not p.KEYWORD_ONLY or not p.name.endswith(("awake", "parents"))
        ]

    for name in ("update", "learn", "replay", "mix", "sample", "top", "weights_of", "regret_bound"):
        assert signature(learner, name) == signature(model, name)
    for name in ("sample", "top", "mix", "weights_of", "learn"):
        assert signature(learner, name) == signature(hr.Hedge(1), name)
    assert learner.clip is False
    assert learner.loss_range == ((0, 1) if holder.name != "Covered-own" else None)
    assert isinstance(learner.settings, dict)


def test_replay_and_learn_equal_update(holder, rng):
    rounds = holder.rounds(rng, 9)
    updated, replayed, taught = holder.make(), holder.make(), holder.make()
    paid = [updated.update(losses) for losses in rounds]
    assert_allclose(holder.replay(replayed, rounds), paid, rtol=1e-12)
    assert [taught.learn(losses, 0, "absolute") for losses in rounds] == paid
    assert books(replayed) == books(updated) == books(taught)
    assert updated.total_paid == pytest.approx(sum(paid))


def test_queries_agree_with_the_weights(holder, rng):
    learner = trained(holder, rng)
    weights, size = learner.weights.ravel(), np.prod(holder.shape)
    assert weights.sum() == pytest.approx(1)
    forecasts = rng.normal(size=(*holder.shape, 2))
    flat = forecasts.reshape(size, 2)
    assert learner.mix(forecasts[..., 0]) == pytest.approx(weights @ flat[:, 0])
    assert_allclose(learner.mix(forecasts), weights @ flat)
    forecasts.flat[0] = np.nan
    held = np.nan_to_num(flat[:, 0], nan=0.5).clip(0, 0.5)
    assert learner.mix(forecasts[..., 0], within=(0, 0.5)) == pytest.approx(weights @ held)
    numbers = rng.permutation(size)
    assert_allclose(learner.weights_of(holder.unflat(numbers)), weights[numbers])

    *ids, heaviest = learner.top(3)
    assert_allclose(heaviest, np.sort(weights)[::-1][:3])
    assert_allclose(heaviest, weights[holder.flat(ids if len(ids) == 2 else ids[0])])
    drawn = holder.flat(learner.sample(20_000, rng=0))
    assert_allclose(np.bincount(drawn, minlength=size) / 20_000, weights, atol=0.02)
    assert weights[holder.flat(learner.sample(rng=0))] > 0


def test_the_bound_holds_against_an_adversary(holder):
    learner = holder.make()
    for step in range(60):
        if step % 20 == 0 and len(holder.shape) == 2:
            learner.start_task()
        learner.update(learner.weights >= learner.weights.max() / 2)
        assert np.all(learner.regret <= learner.regret_bound() + 1e-12)
    assert np.isfinite(learner.regret_bound()).all() == holder.proved


@pytest.mark.parametrize("value", [np.nan, np.inf, 3.0])
def test_a_bad_loss_is_named_and_changes_nothing(holder, rng, value):
    if value == 3 and holder.name == "Covered-own":
        pytest.skip("it has no range")
    learner = trained(holder, rng)
    twin, rounds = copy.deepcopy(learner), holder.rounds(rng, 30) ** 2
    bad = rounds.copy()
    bad[29].flat[17] = value
    for row, call in [
        (None, lambda: learner.update(bad[29])),
        (29, lambda: holder.replay(learner, bad)),
    ]:
        with pytest.raises(hr.BadValue) as raised:
            call()
        assert (raised.value.row, holder.flat(raised.value.expert)) == (row, 17)
        assert_array_equal(raised.value.value, value)
        assert books(learner) == books(twin)
    for call in (learner.update, learner.mix, lambda table: learner.learn(table, 0)):
        with pytest.raises(ValueError, match=r"shape|must be|lengths"):
            call(rounds[0][:-1])
    with pytest.raises(ValueError, match="must be an existing"):
        learner.weights_of([30] if len(holder.shape) == 1 else ([0], [5]))
    assert_array_equal(holder.replay(learner, rounds), holder.replay(twin, rounds))


def test_resuming_changes_nothing(holder, rng, tmp_path):
    unbroken, resumed = holder.make(), holder.make()
    for losses in holder.rounds(rng, 8):
        resumed = pickle.loads(pickle.dumps(resumed))
        if holder.proved:
            resumed.save(tmp_path / "saved")
            resumed = hr.load(tmp_path / "saved")
        assert resumed.update(losses) == unbroken.update(losses)
    assert books(resumed) == books(unbroken)
    if not holder.proved:
        with pytest.raises(TypeError, match="use pickle"):
            resumed.save(tmp_path / "saved")


def test_ctrl_c_keeps_whole_rounds(holder, rng):
    row = holder.rounds(rng, 1)[0]
    learner = holder.make()

    def interrupt(done):
        if done > 600:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        holder.replay(learner, np.broadcast_to(row, (10**6, *row.shape)), progress=interrupt)
    twin = holder.make()
    holder.replay(twin, np.broadcast_to(row, (learner.rounds, *row.shape)))
    assert learner.rounds < 10**6
    assert books(learner) == books(twin)
    assert learner.update(1 - row) == twin.update(1 - row)


def test_two_threads_take_turns(holder, rng):
    losses, shared, alone = holder.rounds(rng, 1)[0], holder.make(), holder.make()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(shared.update, [losses] * 30))
    holder.replay(alone, np.array([losses] * 30))
    assert books(shared) == books(alone)


def test_an_override_is_honoured_by_every_call(holder, rng):
    stock = holder.make()

    class Own(type(stock)):
        @property
        def weights(self):
            return np.eye(1, np.prod(holder.shape), 7).reshape(holder.shape)

        def update(self, rewards):
            return super().update(1 - rewards)

    learner, rounds = holder.make(), holder.rounds(rng, 5)
    learner.__class__ = Own
    assert_allclose(holder.replay(learner, rounds), holder.replay(stock, 1 - rounds))
    assert learner.learn(rounds[0], 0, "absolute") == stock.update(1 - rounds[0])
    assert learner.mix(rounds[0]) == rounds[0].flat[7]
    assert holder.flat(learner.sample()) == 7
    assert learner.top(1)[-1] == learner.weights_of(holder.unflat([7])) == 1
