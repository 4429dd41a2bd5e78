"""The talk's own tunings: what they compute, and the bound that they do not keep."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from tests.reference import muscada as reference


def test_the_slides_tuning_breaks_the_slides_bound():
    scales, losses = [0.001, 1], np.tile([0, 1], (1000, 1))
    slide, proved = hr.Muscada(scales, tuning="closed_form"), hr.Muscada(scales)
    slide.replay(losses), proved.replay(losses)
    assert slide.mu[0] == pytest.approx(0.001 * np.sqrt(slide.v * np.log(2)))
    assert slide.regret[0] > 100 * slide.mu[0]
    assert np.all(slide.regret_bound() == np.inf)
    assert proved.regret[0] <= proved.regret_bound()[0] < slide.regret[0] / 100


def test_the_slides_clock_can_reach_four_a_round():
    learner = hr.Muscada([1, 1], tuning="closed_form")
    learner.update([1, -1])
    assert learner.v == pytest.approx(4)


def test_the_slide_is_uniform_until_the_losses_differ():
    learner = hr.Muscada([1e6, 0.3, 7], tuning="closed_form")
    learner.replay(np.full((20, 3), 0.1))
    assert learner.v == 0
    assert_allclose(learner.weights, 1 / 3, rtol=1e-12)


@pytest.mark.parametrize("difference", [1e-6, 1e-15, 1e-140])
def test_the_slide_survives_a_tiny_first_difference(difference):
    learner = hr.Muscada([1, 5, 1e6], tuning="closed_form")
    for losses in ([0, difference, 0], [0.3] * 3, [0.1] * 3, [1, -1, 5]):
        learner.update(losses)
        assert learner.v > 0
        assert learner.weights.sum() == pytest.approx(1, abs=1e-12)


def test_multi_scale_hedge_with_equal_scales_is_hedge(rng):
    losses = rng.uniform(-3, 3, (50, 7))
    hedge = hr.Hedge(7, eta=np.sqrt(2 * np.log(7) / 50) / 3, loss_range=None)
    paid = hr.MultiScaleHedge([3] * 7, horizon=50).replay(losses)
    assert_allclose(paid, hedge.replay(losses), atol=1e-11)


def test_multi_scale_hedge_takes_hints(rng):
    scales = np.logspace(0, 3, 9)
    ours, statement = hr.MultiScaleHedge(scales, 30), reference.MultiScaleHedge(scales, 30)
    for hint, losses in scales * rng.uniform(-1, 1, (30, 2, 9)):
        ours.set_hint(hint), statement.set_hint(hint)
        assert_allclose(ours.weights, statement.weights, rtol=1e-10, atol=1e-13)
        assert ours.update(losses) == pytest.approx(statement.update(losses), abs=1e-9)
