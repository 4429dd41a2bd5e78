"""A learner written in Python goes wherever ours go, and an override is honoured by every call."""

import copy
import functools
import pickle
import random
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow.environments import Recorded, Stochastic
from tests.forecasting.support import stream, table
from tests.lifelong.streams import perform, random_calls
from tests.own_learners import Duck, PlainHedge

STOCK = functools.partial(hr.Hedge, eta=2.0, loss_range=None)


class Gains(hr.Hedge):
    def update(self, rewards, parents=None):
        return super().update(1 - np.asarray(rewards), parents)


class Exploring(hr.Hedge):
    @property
    def weights(self):
        return 0.5 * super().weights + 0.5 / self.n_experts


class Fragile(PlainHedge):
    """Raises half-way through an update, once the fuse has burnt down."""

    fuse = np.inf

    def update(self, losses, parents=None):
        super().update(losses, parents)
        Fragile.fuse -= 1
        if Fragile.fuse < 0:
            raise ZeroDivisionError


@pytest.fixture
def burn(monkeypatch):
    return lambda updates: monkeypatch.setattr(Fragile, "fuse", updates)


def test_weights_and_update_give_the_other_calls(rng):
    mine, ours = PlainHedge(7), STOCK(7)
    losses, awake = rng.random((20, 7)), rng.random((20, 7)) < 0.8
    gappy = np.where(awake, losses, np.nan)

    def results(learner):
        return [
            *learner.replay(losses),
            *learner.replay(gappy, awake=awake),
            learner.learn(gappy[0], 0.3, "absolute", awake=awake[0]),
            learner.learn(np.arange(8), 2, lambda f, y: (f - y) ** 2 / 50, parents=[3]),
            learner.mix(np.arange(8), within=(1, 5)),
            *learner.mix(np.eye(8, 3)),
            *learner.weights_of([7, 0]),
            *np.concatenate(learner.top(3)),
            *learner.sample(10, rng=1),
            learner.n_experts,
        ]

    assert_allclose(results(mine), results(ours), rtol=1e-10)
    assert mine.settings == {"eta": 2.0}
    assert_array_equal(pickle.loads(pickle.dumps(mine)).weights, mine.weights)
    with pytest.raises(TypeError, match="use pickle"):
        mine.save("anywhere")


def test_a_subclass_may_use_any_attribute_of_its_own():
    class Plain(hr.Learner):
        def __init__(self):
            self.weights, self.n_experts, self.rounds, self.clip = np.array([0.25, 0.75]), 2, 0, 9

        def update(self, losses):
            self.rounds += 1

    class Tagged(hr.Hedge):
        def __init__(self):
            super().__init__(2)
            self.settings, self.loss_range, self.clip, self.retired = "a", "b", "c", "d"

    plain = Plain()
    assert plain.replay([[0, 1], [1, 0]]).tolist() == [0.75, 0.25]
    assert plain.rounds == 2
    assert hr.aggregate([[1, 3]], [2], copy.deepcopy(Tagged()), gradient=False).predictions == 2


def test_a_missing_half_of_the_protocol_is_named():
    with pytest.raises(NotImplementedError, match="Empty needs to define weights"):
        type("Empty", (hr.Learner,), {})().sample()
    with pytest.raises(NotImplementedError, match=r"Half needs to define update\(losses"):
        type("Half", (hr.Learner,), {"weights": [1]})().replay([[0]])


def test_an_update_of_a_subclass_is_honoured(rng):
    rewards = rng.random((30, 3))
    mine, ours = Gains(3), hr.Hedge(3)
    assert_allclose(mine.replay(rewards), ours.replay(1 - rewards))
    assert mine.learn(rewards[0], 0, "absolute") == pytest.approx(ours.update(1 - rewards[0]))
    result = hr.aggregate(rewards, np.zeros(30), Gains, "absolute", gradient=False)
    assert_allclose(result.weights[-1], hedge_on_rewards(rewards[:-1]))
    life = hr.Lifelong(1, 3, predictor_learner=Gains)
    life.replay([rewards[:, None]])
    assert_allclose(life.weights[0], hedge_on_rewards(rewards))


def hedge_on_rewards(rewards):
    learner = hr.Hedge(3)
    learner.replay(1 - rewards)
    return learner.weights


def test_an_update_set_on_the_object_is_honoured():
    learner, seen = hr.Hedge(2), []
    learner.update = seen.append
    learner.replay([[0, 1]]), learner.learn([1, 0], 0)
    assert np.array(seen).tolist() == [[0, 1], [1, 0]]


def test_the_weights_of_a_subclass_are_honoured(rng):
    learner, paid, regret = Exploring(4, 1.0), 0, np.zeros(4)
    for _ in range(20):
        losses, awake = rng.random(4) * [0, 1, 1, 1], np.array([1, 1, *rng.integers(2, size=2)])
        expected = np.average(losses, weights=learner.weights * awake)
        assert learner.update(losses, awake=awake) == pytest.approx(expected)
        paid, regret = paid + expected, regret + awake * (expected - losses)
    learner = copy.deepcopy(learner)
    weights = learner.weights
    assert weights.min() > 0.125
    assert_allclose(learner.mix(np.eye(4)), weights)
    assert_allclose(learner.weights_of([1]), weights[1])
    assert_allclose(learner.top(1)[1], weights[0])
    assert_allclose(np.bincount(learner.sample(20_000, rng=0)) / 20_000, weights, atol=0.02)
    assert learner.total_paid == pytest.approx(paid)
    learner.retire([3]), learner.branch([1], into=[3]), learner.branch([2])
    assert_allclose(learner.regret, regret[[0, 1, 2, 1, 2]])
    assert np.isinf(learner.regret_bound()).all()


@pytest.mark.parametrize("base", [hr.Bayes, lambda n: hr.Muscada([1, 2], clip=True)])
def test_an_override_that_changes_nothing_pays_what_its_base_pays(base):
    stock, mine = base(2), base(2)
    same = property(lambda self: type(stock).weights.fget(self))
    cls = type("Same", (type(stock),), {"weights": same})
    mine = cls.__new__(cls)
    mine.__setstate__(stock.__getstate__())
    for losses in ([0.5, 9], [-1, 0]):
        assert mine.update(losses) == pytest.approx(stock.update(losses))


@pytest.mark.parametrize("learner", [PlainHedge, Duck])
def test_it_runs_at_both_levels_of_lifelong(learner):
    calls = random_calls(np.random.default_rng(3), [2, 3], 40)
    mine, ours = (
        hr.Lifelong(2, [2, 3], representation_learner=each, predictor_learner=each)
        for each in (learner, STOCK)
    )
    for call in calls:
        mine = copy.deepcopy(mine)
        assert perform(mine, [call]) == pytest.approx(perform(ours, [call]))
        assert_allclose(np.concatenate(mine.weights), np.concatenate(ours.weights), atol=1e-12)
    assert_allclose(mine.regret, ours.regret, atol=1e-10)


def test_many_python_learners_in_lifelong_stay_on_the_calling_thread(rng):
    hr.set_threads(2)
    losses = rng.random((1100, 2))
    mine, ours = (hr.Lifelong(1100, 2, predictor_learner=each) for each in (PlainHedge, STOCK))
    assert mine.update(losses) == pytest.approx(ours.update(losses))
    assert_allclose(mine.weights, ours.weights)


@pytest.mark.parametrize(
    "rule", [PlainHedge, PlainHedge(4), Duck(4)], ids=["class", "made", "duck"]
)
@pytest.mark.parametrize("gradient", [True, False])
def test_it_is_a_rule_and_gets_dense_rows(rule, gradient):
    forecasts, y = (values / 30 for values in table(gaps=0.2))
    mine, ours = (hr.aggregate(forecasts, y, each, gradient=gradient) for each in (rule, STOCK))
    assert_allclose(mine.predictions, ours.predictions)
    for live in (mine.aggregator, ours.aggregator):
        live.add("child", parent=1), live.add("grandchild", parent="child"), live.retire(0)
    resumed, rows = pickle.loads(pickle.dumps(mine.aggregator)), np.c_[forecasts, y]
    assert_allclose(stream(resumed, rows, y), stream(ours.aggregator, rows, y))
    with pytest.raises(TypeError, match="use pickle"):
        resumed.save("anywhere")


def test_a_learner_that_raises_leaves_its_holder_as_it_was(rng, burn):
    losses = rng.random((6, 3, 4))
    rows = losses.reshape(6, 12)
    alone, covered = Fragile(12), hr.Covered(Fragile, 12, 0.3)
    life = hr.Lifelong(3, 4, representation_learner=Fragile, predictor_learner=Fragile)
    below = hr.Lifelong(3, 4, representation_learner=Fragile, predictor_learner=hr.MLPoly)
    live = hr.Aggregator(12, Fragile)
    for holder, call, updates in [
        (alone, lambda each: each.replay(rows), 6),
        (covered, lambda each: each.update(rows[0]), 1),
        (covered, lambda each: each.replay(rows), 6),
        (life, lambda each: each.update(np.r_[losses[0], losses[1, :1]], [0]), 5),
        (life, lambda each: each.replay([two_rounds_for(each)]), 10),
        (below, lambda each: each.update(losses[0]), 1),
        (live, lambda each: each.update(rows[0], 0.5), 1),
        (live, lambda each: each.replay(rows, rows[:, 0]).predictions, 6),
    ]:
        twin = copy.deepcopy(holder)
        for fuse in range(updates):
            burn(fuse)
            with pytest.raises(ZeroDivisionError):
                call(holder)
        burn(np.inf)
        assert_array_equal(call(holder), call(twin))
        assert str(holder.weights) == str(twin.weights)


def two_rounds_for(life):
    return np.linspace(0, 1, 2 * life.n_representations * 4).reshape(2, -1, 4)


def test_a_subclass_of_ours_keeps_no_row_of_a_replay_that_fails():
    learner = Gains(2)
    with pytest.raises(hr.BadValue, match="expert 1 is -6") as raised:
        learner.replay([[0, 1], [0, 1], [0, 7]])
    assert (raised.value.row, learner.rounds, learner.weights.tolist()) == (2, 0, [0.5, 0.5])


def test_ctrl_c_inside_an_update_keeps_whole_rounds():
    class Interrupted(PlainHedge):
        def update(self, losses):
            self.totals[0] += losses[0]
            if polls[-1] > 0:
                signal.raise_signal(signal.SIGINT)
            self.totals[1] += losses[1]

    learner, polls = Interrupted(2), [0]
    with pytest.raises(KeyboardInterrupt):
        learner.replay(np.broadcast_to(1.0, (10**6, 2)), progress=polls.append)
    assert learner.totals.tolist() == [polls[-1]] * 2


class PerturbedLeader(hr.Learner):
    def __init__(self, n_experts, generator):
        self.totals, self.parts = np.zeros(n_experts), {"generator": generator}

    @property
    def weights(self):
        noise = [9 * self.parts["generator"].random() for _ in self.totals]
        return np.eye(len(self.totals))[(self.totals + noise).argmin()]

    def update(self, losses, parents=None):
        self.totals += losses


@pytest.mark.parametrize(
    "entrant",
    [
        PerturbedLeader(3, np.random.default_rng(0)),
        PerturbedLeader(3, np.random.RandomState(0)),
        PerturbedLeader(3, random.Random(0)),
        lambda seed: PerturbedLeader(3, np.random.default_rng(seed)),
    ],
    ids=["Generator", "RandomState", "Random", "function"],
)
def test_compare_gives_fresh_randomness_to_each_seed(rng, entrant):
    world = Recorded(rng.random((30, 3)))
    first, again = (hr.compare([entrant], world, seeds=8).traces["PerturbedLeader"] for _ in "ab")
    paid = [trace.paid[-1] for trace in first]
    assert len(set(paid)) == 8
    assert paid == [trace.paid[-1] for trace in again]


def test_compare_labels_learners_by_the_settings_that_differ():
    learners = [
        *(hr.Hedge(5, eta) for eta in (None, 0.1, 5)),
        *(PlainHedge(5, eta) for eta in (1, 2)),
        *(hr.MLPoly(5) for _ in "ab"),
        hr.FixedShare(5, alpha=0.1),
        *(hr.AdaHedge(5, prior=prior) for prior in (None, [4, 3, 1, 1, 1])),
    ]
    assert list(hr.compare(learners, Stochastic(5, 3), seeds=1).traces) == [
        *("Hedge", "Hedge(eta=0.1)", "Hedge(eta=5)"),
        *("PlainHedge(eta=1)", "PlainHedge(eta=2)"),
        *("MLPoly", "MLPoly #2", "FixedShare"),
        *("AdaHedge", "AdaHedge(start=[0.4, 0.3, 0.1, ...])"),
    ]


def forwarding(base):
    """A subclass whose override changes nothing."""

    class Forwarding(base):
        def update(self, losses, parents=None):
            return super().update(losses, parents)

    return Forwarding


@pytest.mark.parametrize("share", [False, "in_turn"])
def test_each_series_starts_a_python_rule_afresh(share):
    forecasts, y = (values / 30 for values in table())
    mine, ours = (
        hr.aggregate(forecasts, y, rule, by=np.arange(120) // 40, share=share)
        for rule in (PlainHedge, STOCK)
    )
    assert_allclose(mine.predictions, ours.predictions)


def test_an_override_may_call_the_members_that_rest_on_it(rng):
    class Squared(hr.Hedge):
        @property
        def weights(self):
            masses = self.weights_of(None) ** 2
            return masses / masses.sum()

        def update(self, losses, parents=None):
            return super().replay([np.sqrt(losses)]).item()

    class Halving(hr.Lifelong):
        def update(self, table):
            return self.learn(np.asarray(table) / 2, 0, "absolute")

    losses, mine, ours = rng.random((5, 3)), Squared(3, 1.0), hr.Hedge(3, 2.0)
    mine.update(losses[0]), mine.replay(losses[1:]), ours.replay(np.sqrt(losses))
    assert_allclose(mine.weights, ours.weights)
    assert_allclose(mine.mix(np.eye(3)), ours.weights)
    assert_allclose(*(Halving(1, 3).replay([losses]), hr.Lifelong(1, 3).replay([losses / 2])))


def test_a_stated_range_counts_wherever_the_learner_goes():
    Hedge = forwarding(hr.Hedge)
    assert hr.Covered(Hedge(1, clip=True), 2, 0.1).learn([np.nan, 3], 0) == 1
    assert Hedge(3, clip=True).replay([[np.nan, 5, 0]], awake=[[0, 1, 1]]) == 0.5
    with pytest.raises(ValueError, match="accept every loss"):
        hr.Lifelong(2, 3, predictor_learner=lambda n: Hedge(n), loss_range=(0, 3))
    hr.Lifelong(2, 3, predictor_learner=Hedge, loss_range=(0, 3)).update(np.full((2, 3), 3))
    plain = PlainHedge(2)
    plain.loss_range, plain.clip = (0, 1), True
    assert (plain.learn([np.nan, 0], 0), plain.totals.tolist()) == (0.5, [1, 0])


def test_a_subclass_of_bayes_stays_bayesian():
    mine, ours = forwarding(hr.Bayes)(3), hr.Bayes(3)
    for learner in (mine, ours):
        learner.replay([[0, np.nan, 5], [1, 2, np.inf]], awake=[[1, 0, 1], [1, 1, 1]])
        learner.observe([0.5, 0.25, 1])
    assert_allclose(mine.weights, ours.weights)
    assert mine.log_evidence == pytest.approx(ours.log_evidence)


def test_undoing_keeps_the_objects_that_the_user_holds(burn):
    learner, log = Fragile(1), []
    learner.lock, learner.log, rows = threading.Lock(), log, [[0, 0.5, 1], [1, 0, 0.5]]
    covered = hr.Covered(learner, 3, 0.1)
    for call in (
        covered.replay,
        lambda rows: covered.update(rows[0]),
        lambda _: learner.learn([1], 0),
    ):
        burn(call == covered.replay)
        with pytest.raises(ZeroDivisionError):
            call(rows)
        assert covered.learner is learner
        assert learner.log is log
        assert (learner.totals.tolist(), covered.rounds) == ([0], 0)
    burn(np.inf)
    assert_allclose(covered.replay(rows), hr.Covered(STOCK, 3, 0.1).replay(rows))
