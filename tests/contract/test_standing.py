"""Every learner takes a prior, sleepers and retirement, or refuses one by name."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.contract.test_inputs import assert_refused
from tests.support import snapshot


def with_prior(case, prior):
    if "prior" in case.lacks:
        pytest.skip(f"{case.name} takes no prior")
    return case.learner(**{**case.arguments(len(prior)), "prior": prior})


def needs_sleep(case):
    if "awake" in case.lacks:
        pytest.skip(f"{case.name} takes no awake")


def uneven_prior(rng, n_experts):
    prior = 37 * rng.random(n_experts) ** 3 * (rng.random(n_experts) > 0.2)
    prior[rng.integers(n_experts)] = 5
    return prior


def random_call(case, rng, learner, weighty, losses_for=None):
    """A method's name and keywords. `weighty` marks the experts with a prior above 0."""
    n, retired = learner.n_experts, learner.retired
    living = np.setdiff1d(np.arange(n), retired)
    keeper, kind = rng.choice(np.flatnonzero(weighty)), rng.random()
    if kind < 0.15:
        return "retire", {"ids": np.setdiff1d(rng.integers(n, size=1 + n // 5), keeper)}
    if kind < 0.3:
        places = rng.permutation(retired)[: rng.integers(1, 2 + n // 5)]
        return "branch", {"parents": rng.choice(living, len(places)), "into": places}
    parents = rng.choice(living, rng.integers(1, 4) * (rng.random() < 0.15))
    if kind < 0.35:
        return "branch", {"parents": parents}
    call = {"parents": parents}
    levels = np.ones(n)
    if "awake" not in case.lacks and rng.random() < 0.6:
        levels = rng.choice([0, 0, 0.25, 1, 1], n) if rng.random() < 0.5 else rng.random(n) < 0.6
        levels[keeper] = 1
        call["awake"] = levels
    losses = rng.random(n + len(parents))
    if losses_for:
        losses[:n] = losses_for(learner.weights_of(None, awake=levels))
    losses[retired] = np.nan
    losses[:n][levels == 0] = np.nan
    return "update", {"losses": losses, **call}


def assert_follows_statement(case, rng, n_experts, calls):
    ours, statement = case.make(n_experts), case.statement(**case.arguments(n_experts))
    if "prior" not in case.lacks and rng.random() < 0.7:
        prior = uneven_prior(rng, n_experts)
        ours = with_prior(case, prior)
        statement.set_prior(prior)
    for _ in range(calls):
        name, keywords = random_call(case, rng, ours, statement.prior > 0)
        result, expected = (getattr(each, name)(**keywords) for each in (ours, statement))
        if name == "update":
            assert result == pytest.approx(expected, abs=1e-10)
        assert_allclose(ours.weights, statement.weights, rtol=1e-9, atol=1e-13)
        assert not ours.weights[statement.prior == 0].any()
        assert_allclose(ours.regret, statement.regret, atol=1e-10)
        assert_array_equal(ours.retired, np.flatnonzero(statement.retired))
        assert np.all(ours.regret <= ours.regret_bound() + 1e-12)


@given(st.integers(2, 35), st.integers(0, 2**32))
def test_equals_its_statement(case, n_experts, seed):
    assert_follows_statement(case, np.random.default_rng(seed), n_experts, 16)


def test_equals_its_statement_over_many_chunks(case, rng):
    assert_follows_statement(case, rng, 20_003, 14)


def mirrored(case, prior):
    """A learner, and a statement that serves only to say who has weight."""
    learner = case.make(len(prior)) if "prior" in case.lacks else with_prior(case, prior)
    weighty = np.ones(len(prior), bool) if "prior" in case.lacks else prior > 0

    def perform(name, keywords, *learners):
        nonlocal weighty
        results = [getattr(each, name)(**keywords) for each in learners]
        if name == "retire":
            weighty[keywords["ids"]] = False
        elif "into" in keywords:
            weighty[keywords["into"]] = weighty[keywords["parents"]]
        else:
            weighty = np.append(weighty, weighty[keywords["parents"]])
        return results, weighty

    return learner, weighty, perform


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_holds_against_an_adversary(case, seed):
    rng = np.random.default_rng(seed)
    learner, weighty, perform = mirrored(case, np.geomspace(1, 1e-6, 6) if seed % 2 else np.ones(6))
    for step in range(400):
        # The heaviest of those awake lose. Late in the run, only rounds are played.
        name, keywords = random_call(case, rng, learner, weighty, lambda w: w >= w.max() / 2)
        if step < 100 * seed or (name == "update" and not len(keywords["parents"])):
            _, weighty = perform(name, keywords, learner)
            assert np.all(learner.regret <= learner.regret_bound() + 1e-9)


def test_a_light_expert_that_is_always_right_is_within_its_bound(case):
    learner = with_prior(case, [1, 1, 1e-9])
    for _ in range(20):
        learner.replay(np.tile([1, 1, 0], (20, 1)))
        assert np.all(learner.regret <= learner.regret_bound() + 1e-9)
    plain = case.make(3)
    plain.update([1, 1, 0])
    assert_array_equal(np.isinf(learner.regret_bound()), np.isinf(plain.regret_bound()))


def test_no_bit_depends_on_threads_reading_or_resuming(case, rng):
    calm, weighty, perform = mirrored(case, uneven_prior(rng, 40_003))
    busy = copy.deepcopy(calm)
    for _ in range(12):
        name, keywords = random_call(case, rng, calm, weighty)
        hr.set_threads(1)
        expected = getattr(calm, name)(**keywords)
        hr.set_threads(3)
        busy = pickle.loads(pickle.dumps(busy))
        busy.weights, busy.top()
        (result,), weighty = perform(name, keywords, busy)
        assert_array_equal(result, expected)
    assert snapshot(busy) == snapshot(calm)


def test_a_prior_is_in_any_unit_and_leaves_the_books_alone(case):
    prior = np.array([1.0, 0, 3, 4])
    learner = with_prior(case, prior)
    assert (learner.rounds, learner.total_paid, learner.regret.tolist()) == (0, 0, [0] * 4)
    if "awake" not in case.lacks:  # The multi-scale learners tilt it by the scales.
        assert_allclose(learner.weights, prior / 8)
    for unit in (1e-300, 1e300):
        assert_allclose(with_prior(case, prior * unit).weights, learner.weights)
    paid = learner.update([1, 0.25, 0.5, 0])
    assert learner.regret[1] == pytest.approx(paid - 0.25)
    assert (learner.weights[1], learner.regret_bound()[1]) == (0, np.inf)


def test_an_expert_with_a_prior_of_zero_never_matters(case, rng):
    losses = rng.random((1500, 3)) / 2 + 0.5
    perfect, hopeless = with_prior(case, [0, 1, 2]), with_prior(case, [0, 1, 2])
    paid = [
        each.replay(np.c_[[own] * 1500, losses[:, 1:]])
        for own, each in enumerate([perfect, hopeless])
    ]
    assert_allclose(*paid, rtol=1e-9)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ([0, 0], "prior is 0 for every expert"),
        ([1, -1], "prior of expert 1 is -1"),
        ([np.nan, 1], "prior of expert 0 is nan"),
        ([1, np.inf], "prior of expert 1 is inf"),
    ],
)
def test_a_bad_prior_is_refused(case, prior, message):
    with pytest.raises(ValueError, match=message):
        with_prior(case, prior)


def test_what_a_learner_lacks_is_refused_by_name(case):
    if "prior" in case.lacks:
        with pytest.raises(ValueError, match="a prior needs"):
            case.learner(**case.arguments(2), prior=[1, 2])
    learner = case.make(2)
    if "awake" in case.lacks:
        assert_refused(learner, lambda: learner.update([0, 1], awake=[1, 0]), "takes no awake")
        assert_refused(learner, lambda: learner.replay([[0, 1]], awake=[[1, 0]]), "takes no awake")
    assert learner.weights_of(None, awake=[0, 1]).tolist() == [0, 1]


def test_a_sleeper_has_no_weight_and_no_regret(case, rng):
    needs_sleep(case)
    learner = case.make(5)
    learner.replay(rng.random((4, 5)))
    before, awake = learner.regret, np.array([True, False, True, True, False])
    learner.update([0.2, np.nan, 0.9, 0.4, np.inf], awake=awake)
    assert_allclose(learner.regret[~awake], before[~awake], atol=1e-14)
    weights = learner.weights_of(None, awake=awake)
    assert not weights[~awake].any()
    assert learner.mix([1, np.nan, 2, 3, np.nan], awake=awake) == pytest.approx(
        weights @ [1, 0, 2, 3, 0]
    )
    assert awake[learner.sample(50, rng=0, awake=awake)].all()
    assert learner.top(1, awake=awake)[0] == weights.argmax()


@pytest.mark.parametrize("n_experts", [4, 9000])
def test_replay_with_sleepers_and_the_retired_equals_update(case, rng, n_experts):
    replayed, updated = case.make(n_experts), case.make(n_experts)
    replayed.retire([1]), updated.retire([1])
    awake = rng.random((6, n_experts)) < (2 if "awake" in case.lacks else 0.7)
    awake[:, 0] = True
    losses = np.where(awake, rng.random(awake.shape), np.nan)
    losses[:, 1] = np.nan
    levels = [None] * 6 if "awake" in case.lacks else awake
    paid = [updated.update(row, awake=each) for row, each in zip(losses, levels, strict=True)]
    assert replayed.replay(losses, awake=None if levels is not awake else awake).tolist() == paid
    assert snapshot(replayed) == snapshot(updated)


def test_a_population_of_fixed_size_keeps_its_memory(case, rng):
    learner, sizes = case.make(8), []
    for _ in range(30):
        learner.update(rng.random(8))
        ranked = learner.top(8)[0]
        learner.retire(ranked[-2:])
        assert_array_equal(learner.branch(ranked[:2], into=ranked[-2:]), ranked[-2:])
        assert_array_equal(learner.parents[ranked[-2:]], ranked[:2])
        assert_allclose(learner.weights[ranked[-2:]], learner.weights[ranked[:2]])
        sizes.append(sum(map(len, snapshot(learner)[1].values())))
    assert (learner.n_experts, len(learner.retired)) == (8, 0)
    assert sizes[-1] == sizes[-10] or case.variant == "tracking"


def test_bad_calls_are_named_and_change_nothing(case, rng):
    learner = case.make(4)
    learner.update(rng.random(4))
    learner.retire([1, 3, 1])
    row, good = [0.5, np.nan, 0.5, np.nan], [[0.5] * 4] * 3
    calls = [
        (lambda: learner.retire([0, 2]), "retire every expert"),
        (lambda: learner.retire([0, 4]), "ids has 4.*0 to 3"),
        (lambda: learner.retire([-1]), "ids has -1"),
        (lambda: learner.retire([True, False, False, False]), "integer ids"),
        (lambda: learner.branch([0], into=[2]), "expert 2, which has not retired"),
        (lambda: learner.branch([0, 0], into=[1, 1]), "expert 1 twice"),
        (lambda: learner.branch([0, 0], into=[1]), "into has 1 places.*2 parents"),
        (lambda: learner.branch([0], into=[]), "into has 0 places"),
        (lambda: learner.branch([0], into=[9]), "into has 9"),
        (lambda: learner.branch([1]), "is 1, which has retired"),
        (lambda: learner.branch([3], into=[1]), "is 3, which has retired"),
        (lambda: learner.update([*row, 0], [1]), "is 1, which has retired"),
        (lambda: learner.update([np.nan, 0, 0, 0]), "expert 0 is nan"),
        (lambda: learner.update([0, np.nan, np.nan, 0]), "expert 2 is nan"),
        (lambda: learner.replay([row, [0, 0, np.nan, 0]]), "row 1.*expert 2 is nan"),
        (lambda: learner.mix([0, np.nan, np.inf, 0]), "forecast of expert 2 is inf"),
        (lambda: learner.mix(row, awake=[0, 1, 0, 1]), "every expert is asleep"),
        (lambda: learner.weights_of([4]), "ids has 4"),
    ]
    wild = case.out_of_range
    calls += ("awake" not in case.lacks) * [
        (lambda: learner.update(row, awake=[0, 1, 0, 1]), "every expert is asleep"),
        (lambda: learner.update(row, awake=[1, 1, 1]), "3 entries of awake"),
        (lambda: learner.update(row, awake=[1, 0, 2, 0]), "activity of expert 2 is 2"),
        (lambda: learner.update(row, awake=[1, 0, np.nan, 0]), "activity of expert 2 is nan"),
        (lambda: learner.update([np.nan, 0, np.nan, 0], awake=[0, 1, 1, 1]), "expert 2 is nan"),
        (lambda: learner.update([0, 0, wild, 0], awake=[1, 1, 0.01, 1]), "expert 2 is"),
        (lambda: learner.replay(good, awake=[[1] * 4, [1] * 4, [0] * 4]), "row 2: every expert"),
        (lambda: learner.replay(good, awake=[[1] * 4]), "shape of the losses"),
    ]
    for call, message in calls:
        assert_refused(learner, call, message)


@pytest.mark.parametrize(
    "make",
    [
        lambda **prior: hr.Hedge(4, 1.0, loss_range=None, **prior),
        lambda **prior: hr.SplitHedge(4, 1.0, loss_range=None, **prior),
        lambda **prior: hr.FixedShare(4, 1.0, alpha=0, **prior),
        lambda **prior: hr.Bayes(4, **prior),
    ],
    ids=["Hedge", "SplitHedge", "FixedShare", "Bayes"],
)
@pytest.mark.parametrize("prior", [None, [1, 2, 3, 4]])
def test_the_awake_are_weighed_rightly_when_a_distant_leader_is_absent(make, prior):
    learner = make(prior=prior)
    learner.update([0, 1e5, 1e5 + 1, 3e5])
    expected = np.array([0, 1, np.exp(-1), 0]) * (prior or 1)
    expected /= expected.sum()
    awake, losses = [0, 1, 1, 1], np.array([np.nan, 0, 1, 0])
    assert_allclose(learner.weights_of(None, awake=awake), expected, rtol=1e-9)
    assert learner.mix(losses, awake=awake) == pytest.approx(expected[2])
    assert learner.mix(np.c_[losses, losses], awake=awake) == pytest.approx([expected[2]] * 2)
    paid = -np.log(expected[1:] @ np.exp(-losses[1:])) if type(learner) is hr.Bayes else expected[2]
    assert copy.deepcopy(learner).update(losses, awake=awake) == pytest.approx(paid)
    learner.retire([0])
    assert_allclose(learner.weights, expected, rtol=1e-9)
    assert learner.update(losses) == pytest.approx(paid)


def test_the_leaders_among_the_awake_share_by_their_priors():
    learner = hr.FollowTheLeader(4, prior=[1, 1, 3, 1])
    learner.update([0, 1, 1, 2])
    assert learner.weights_of(None, awake=[0, 1, 1, 1]).tolist() == [0, 0.25, 0.75, 0]


def test_the_weights_survive_the_retirement_of_a_distant_leader(case):
    learner = case.make(3)
    learner.replay(np.tile([0, 0.9, 1], (1500, 1)))
    learner.retire([0])
    for _ in range(3):
        assert learner.weights[0] == 0
        assert learner.weights.sum() == pytest.approx(1, abs=1e-12)
        assert 0.9 - 1e-12 <= learner.update([np.nan, 0.9, 1]) <= 1 + 1e-12
    assert np.all(learner.regret <= learner.regret_bound() + 1e-9)


@pytest.mark.parametrize("generations", [1, 1060, 1100])
def test_the_weights_survive_when_children_of_the_hopeless_take_over(case, generations):
    learner = case.make(2)
    learner.replay([[1, 0]] * 30)
    for _ in range(generations):
        learner.retire([1])
        learner.branch([0], into=[1])
    learner = copy.deepcopy(learner)
    assert_allclose(learner.weights, 0.5)
    assert learner.mix([[0.1], [0.3]]) == pytest.approx([0.2])
    assert learner.update([0.2, 0.2]) == pytest.approx(0.2)


def test_tiny_masses_and_tiny_values_do_not_underflow_together():
    unit, awake = 1e-230, [0, 1, 1]
    behind, light = hr.Hedge(3, 1, loss_range=None), hr.MLPoly(3, prior=[1, 1e-200, 1e-200])
    behind.update([0, 225, 225])
    for learner in (behind, light):
        assert learner.mix([0, unit, 3 * unit], awake=awake) / unit == pytest.approx(2)
        assert learner.mix([[0], [unit], [3 * unit]], awake=awake) / unit == pytest.approx([2])
    assert hr.Hedge(3, 1e-308, prior=[0, 1, 1]).update([0, 0, 1]) == 0.5


@pytest.mark.parametrize("rule", [hr.BOA, hr.FixedShare])
def test_a_rule_takes_no_notice_of_a_forecaster_with_a_prior_of_zero(rng, rule):
    forecasts = rng.normal(size=(200, 3)) * [1, 0.3, 1]
    tame, wild = (
        hr.aggregate(forecasts * [size, 1, 1], np.zeros(200), rule(3, prior=[0, 1, 1]))
        for size in (1, 1e6)
    )
    assert_allclose(tame.weights, wild.weights)
