"""Scales, priors, centres and hints: what is accepted, and how the rest is refused."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.contract.test_inputs import assert_refused
from tests.support import snapshot

MAKERS = {
    "proved": hr.Muscada,
    "closed_form": partial(hr.Muscada, tuning="closed_form"),
    "MultiScaleHedge": partial(hr.MultiScaleHedge, horizon=10),
}


@pytest.fixture(params=MAKERS.values(), ids=MAKERS)
def make(request):
    return request.param


@pytest.mark.parametrize(
    ("scales", "message"),
    [
        ([1, -2], "scale of expert 1 is -2.*not negative"),
        ([1, 1, np.nan], "scale of expert 2 is nan"),
        ([np.inf, 1], "scale of expert 0 is inf"),
        ([1e300], r"scale of expert 0 is 1e\+300"),
        ([1e-310], "scale of expert 0 is 1e-310"),
        ([1, 0, 1e-31], "scale of expert 2 is 1e-31.*1e-30 of the largest"),
        ([], "not 0"),
        (3, "one dimension"),
        ([[1, 2]], "one dimension"),
        (["a"], "real numbers"),
        (np.broadcast_to(1.0, 10**12), "experts, not 1000000000000"),
    ],
)
def test_bad_scales_are_refused(make, scales, message):
    with pytest.raises(ValueError, match=message):
        make(scales)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prior": [-1, 2]}, "prior of expert 0 is -1"),
        ({"prior": [0.5, np.nan]}, "prior of expert 1 is nan"),
        ({"prior": [1]}, "received 1 prior weights"),
        ({"prior": [0.5, 0.5], "tuning": "closed_form"}, "a prior needs"),
        ({"tuning": "fast"}, "tuning needs"),
        ({"center": np.nan}, "center needs"),
        ({"center": 10**400}, "center needs"),
        ({"center": [1, 2]}, "one number for all experts"),
        ({"clip": "yes"}, "clip needs"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        hr.Muscada([1, 2], **arguments)


@pytest.mark.parametrize("horizon", [0, -1, 2.5, None, np.inf])
def test_a_bad_horizon_is_refused(horizon):
    with pytest.raises(ValueError, match="horizon needs"):
        hr.MultiScaleHedge([1, 2], horizon)


def test_a_prior_may_be_float32_or_tiny():
    assert_allclose(hr.Muscada([1] * 3, np.float32([0.1, 0.2, 0.7])).weights, [0.1, 0.2, 0.7], 1e-6)
    assert np.all(np.isfinite(hr.Muscada([1, 1e30], [1, 5e-324]).regret_bound()))


def test_zero_scales_are_raised(make):
    assert_array_equal(make([0, 8, 0.5]).scales, [0.5, 8, 0.5])
    learner = make([0, 0])
    assert_array_equal(learner.scales, [1, 1])
    assert learner.update([0, 0]) == 0
    assert_allclose(learner.weights, 0.5)


@pytest.mark.parametrize("unit", [1e-289, 1e289])
def test_the_extreme_units_work(make, unit):
    plain, scaled = make([1, 9]), make([unit, 9 * unit])
    assert scaled.update([unit, -unit]) / unit == pytest.approx(plain.update([1, -1]))
    assert_allclose(scaled.weights, plain.weights)


def test_a_loss_is_held_to_its_own_scale_and_a_childs_to_its_parents(make):
    learner = make([10, 30], center=120)
    assert_refused(learner, lambda: learner.update([131, 131]), r"expert 0 is 131.*\[110, 130\]")
    assert_refused(learner, lambda: learner.update([120, 120, 140, 140], [1, 0]), "expert 3 is 140")


@pytest.mark.parametrize("pending", [False, True])
@pytest.mark.parametrize("n_experts", [3, 40_003])
def test_a_bad_hint_or_loss_keeps_the_pending_hint(rng, pending, n_experts):
    learner, bad = hr.Muscada(np.full(n_experts, 2)), np.zeros(n_experts)
    if pending:
        learner.set_hint(rng.random(n_experts))
    for value in (2.5, np.nan, -np.inf):
        bad[-1] = value
        named = f"of expert {n_experts - 1} is {value}"
        assert_refused(learner, lambda: learner.set_hint(bad), f"hint {named}")
        assert_refused(learner, lambda: learner.update(bad), f"loss {named}")
    assert_refused(learner, lambda: learner.set_hint([0, 0]), "received 2 hints")


def test_the_closed_form_takes_no_hint():
    learner = hr.Muscada([1, 2], tuning="closed_form")
    assert_refused(learner, lambda: learner.set_hint([0, 0]), "takes no hints")


def test_rounding_at_the_edge_is_clamped(make):
    rounded, exact = make([0.1, 0.3]), make([0.1, 0.3])
    assert rounded.update(np.float32([0.1, -0.3])) == exact.update([0.1, -0.3])
    assert snapshot(rounded) == snapshot(exact)
    assert_refused(exact, lambda: exact.update([0.1001, 0]), "expert 0")


def test_a_far_centre_does_not_widen_the_range(make):
    learner = make([1, 1], center=1e9)
    assert_refused(learner, lambda: learner.update([1e9, 1e9 + 1.1]), "expert 1")


def test_clip_clamps_finite_losses_only(make):
    wild, tame = make([1e-3, 2], clip=True), make([1e-3, 2], clip=True)
    assert wild.update([1e308, -7, 50], [1]) == tame.update([1e-3, -2, 0], [1])
    assert snapshot(wild) == snapshot(tame)
    assert_refused(wild, lambda: wild.update([0, np.inf, 0]), "expert 1 is inf.*finite")


def test_the_centre_may_move_between_rounds(make, rng, tmp_path):
    moving, still = make([1, 8]), make([1, 8])
    for center in rng.uniform(-500, 500, 10):
        losses = rng.uniform(-1, 1, 2) * [1, 8]
        moving.center = center
        moving.save(tmp_path / "learner")
        moving = hr.load(tmp_path / "learner")
        assert moving.update(center + losses) == pytest.approx(center + still.update(losses))
    assert_allclose(moving.regret, still.regret, atol=1e-9)
    assert_refused(moving, lambda: setattr(moving, "center", np.inf), "center needs")


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_a_state_with_an_impossible_number_is_refused(make, value):
    learner = make([1, 5, 9])
    learner.update([1, -1, 2])
    version, settings, arrays = learner.__getstate__()
    for name, array in arrays.items():
        if array.dtype == float and array.size and not name.startswith("total_paid"):
            damaged = {**arrays, name: np.full_like(array, value)}
            with pytest.raises(ValueError, match=r"\w"):
                make([1]).__setstate__((version, settings, damaged))
