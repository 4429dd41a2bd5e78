"""The claims of Koolen's talk "Luckiness in Multi-Scale Online Learning" about learning."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

import hedgerow as hr
from hedgerow._types import Floats
from hedgerow.environments import Adaptive, MultiScale
from hedgerow.reproduction.curves import Curve, Panel, sweep
from hedgerow.reproduction.effort import Effort
from hedgerow.reproduction.findings import Check, Evidence, exponent_check


def own_scale(effort: Effort) -> Evidence:
    """Muscada's regret against an expert is of order sqrt(T) times that expert's own scale."""
    scales = np.logspace(-4, 0, 5)

    def pseudo_regret(learner: hr.Learner, rounds: int, best: int) -> Floats:
        # Coins tilted by 1 / sqrt(T) are the hardest to tell from fair ones.
        world = MultiScale(scales, rounds, gap=1 / math.sqrt(rounds), best=best)
        return effort.pseudo_regret(learner, world, 32)

    def by_scale(label: str, learner: hr.Learner) -> Curve:
        curve = sweep(label, range(len(scales)), lambda best: pseudo_regret(learner, 4096, best))
        return curve.against(scales)

    evidence = Evidence()
    one_scale = [
        by_scale("Hedge", hr.Hedge(5, loss_range=(-1, 1))),
        by_scale("AdaHedge", hr.AdaHedge(5)),
    ]
    muscada = by_scale("Muscada", hr.Muscada(scales))
    evidence.rate("the best expert's scale", "pseudo-regret", [muscada], ">=", 1, one_scale)
    by_rounds = sweep(
        "Muscada, best scale 0.01",
        (1024, 4096, 16384),
        lambda t: pseudo_regret(hr.Muscada(scales), t, 2),
    )
    evidence.rate("T", "pseudo-regret", [by_rounds], "<=", 0.5)

    learner = hr.Muscada(scales)
    # Each expert loses its whole scale while it holds more weight than it did at the start.
    start = learner.weights
    hr.run(learner, Adaptive(5, 4096, strategy=lambda w: np.where(w >= start, scales, -scales)))
    evidence.within_bound(learner.regret / learner.regret_bound())
    return evidence


def luckiness(effort: Effort) -> Evidence:
    """With a gap, Muscada's regret is constant, while FTRL's on the same losses is sqrt(T)."""
    scales, horizons = np.array([0.1, 0.3, 1.0, 3.0]), (4096, 16384, 65536)

    def curve(label: str, make: Callable[[int], hr.Learner]) -> Curve:
        def measure(rounds: int) -> Floats:
            world = MultiScale(scales, rounds, gap=0.3, best=1)
            return effort.pseudo_regret(make(rounds), world, 16)

        return sweep(label, horizons, measure)

    muscada = curve("Muscada", lambda _: hr.Muscada(scales))
    ftrl = curve("FTRL", lambda t: hr.MultiScaleHedge(scales, t))
    return Evidence(
        [
            exponent_check("T", "pseudo-regret", muscada, "=", 0),
            exponent_check("T", "pseudo-regret", ftrl, "=", 0.5),
        ],
        [Panel("T", "pseudo-regret", [muscada, ftrl], [0, 0.5])],
    )


def slide_bound(effort: Effort) -> Evidence:
    """The formulas on the talk's main slide keep the regret against expert k below mu_k."""
    scales, losses, rounds = np.array([0.001, 1.0]), np.array([0.0, 1.0]), 1000
    literal, repaired = hr.Muscada(scales, tuning="closed_form"), hr.Muscada(scales)
    shares = np.empty((2, rounds, 1))
    v = 0.0
    for t in range(rounds):
        tilted = literal.weights / scales
        tilted /= tilted.sum()
        v += 4 * (tilted @ (losses - tilted @ losses) ** 2) / (tilted @ scales**2)
        literal.update(losses)
        repaired.update(losses)
        shares[0, t] = literal.regret[0] / (scales[0] * math.sqrt(v * math.log(2)))
        shares[1, t] = repaired.regret[0] / repaired.regret_bound()[0]
    erratum = (
        "No learner that starts uniform can meet this bound: with scales (0.001, 1) and losses "
        "(0, 1), round 1 alone costs 1/2. Muscada's default start and step repair it."
    )
    labels = ["the slide's tuning: regret / mu", "default tuning: regret / regret_bound()"]
    marks = np.unique(np.geomspace(1, rounds, 13).round().astype(int))
    curves = [
        Curve(label, marks * 1.0, share[marks - 1])
        for label, share in zip(labels, shares, strict=True)
    ]
    return Evidence(
        [
            Check(labels[0], "<=", 1, float(shares[0].max()), erratum=erratum),
            Check(labels[1], "<=", 1, float(shares[1].max())),
        ],
        [Panel("T", "regret / bound", curves)],
    )
