"""Theorems 1 to 4 of Wu, Hong and Lu, and their comparison with earlier learners."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import hedgerow as hr
from hedgerow._types import Floats
from hedgerow.environments import Adaptive, Adversarial, Environment, Stochastic
from hedgerow.reproduction.curves import Curve, Panel, sweep
from hedgerow.reproduction.effort import Effort
from hedgerow.reproduction.findings import (
    Evidence,
    Relation,
    exponent_check,
)

Maker = Callable[[int], hr.Learner]

FAMILY = 8
HORIZONS = (256, 1024, 4096, 16384)
STEPS = (1, 4, 16, 64)
_GAP = 0.2


def final_size(steps: int) -> int:
    """The number of experts after `steps` branching steps, of which the start is the first."""
    return 1 + (FAMILY - 1) * steps


def _adversarial_rates(make: Maker, effort: Effort, steps_name: str) -> Evidence:
    """Regret against T and M, in the coin-flipping world and against an adaptive adversary."""

    shares_of_bound: list[float] = []

    def regret(kind: type[Adversarial], rounds: int, steps: int = 8) -> Floats:
        world = kind(FAMILY, rounds, branchings=steps - 1)
        return effort.regret(make(FAMILY), world, 48, shares_of_bound)

    kinds = {"coins": Adversarial, "adaptive": Adaptive}
    by_rounds = [sweep(label, HORIZONS, partial(regret, kind)) for label, kind in kinds.items()]
    by_steps = [sweep(label, STEPS, partial(regret, kind, 4096)) for label, kind in kinds.items()]
    roots = np.sqrt(np.log([final_size(m) for m in STEPS]))
    evidence = Evidence()
    evidence.rate("T", "regret", by_rounds, "<=", 0.5)
    evidence.rate(
        steps_name, "regret / sqrt(ln N)", [c.divided(roots) for c in by_steps], "<=", 0.5
    )
    evidence.within_bound(shares_of_bound)
    return evidence


def theorem_1(effort: Effort) -> Evidence:
    """Algorithm 1 has adversarial regret O(sqrt(T M ln N))."""
    evidence = _adversarial_rates(hr.BranchingHedge, effort, "M")
    # Coins would test the world and not the learner here: the best of N random walks nears its
    # sqrt(2 ln N) from below, so at any feasible N its fitted exponent is above 1/2.
    sizes = (16, 128, 1024, 8192)
    curve = sweep(
        "adaptive", sizes, lambda n: effort.regret(hr.BranchingHedge(n), Adaptive(n, 1024))
    )
    evidence.rate("ln N", "regret", [curve.against(np.log(sizes))], "<=", 0.5)
    return evidence


def theorem_3(effort: Effort) -> Evidence:
    """Algorithm 2 has adversarial regret O(sqrt(T (M* ln N + ln T))), M* on the best one's line."""
    evidence = _adversarial_rates(hr.BranchingProd, effort, "M*")

    def with_decoys(label: str, make: Maker) -> Curve:
        steps = (4, 16, 64, 256)
        curve = sweep(
            label,
            steps,
            lambda m: effort.regret(make(FAMILY), Adaptive(FAMILY, 4096, decoys=m - 1)),
        )
        return curve.divided(np.sqrt(np.log(FAMILY - 1 + curve.x)))

    x_label, y_label = "M off the best line", "regret / sqrt(ln N)"
    first = with_decoys("Algorithm 1", hr.BranchingHedge)
    evidence.rate(
        x_label, y_label, [with_decoys("Algorithm 2", hr.BranchingProd)], "<=", 0, [first]
    )
    return evidence


def _stochastic(rounds: int, gap: float = _GAP, steps: int = 8, n: int = FAMILY) -> Stochastic:
    return Stochastic(n, rounds, gap=gap, branchings=steps - 1, epsilon=gap / 8, lookalikes=n)


def _stochastic_rates(make: Maker, effort: Effort, with_log_t: bool) -> Evidence:
    """Pseudo-regret against each quantity in min(ln N / gap, sqrt(T ln N))."""
    log_name = "ln NT" if with_log_t else "ln N"

    def logarithm(world: Stochastic) -> float:
        size = world.n_experts + world.lookalikes + world.branchings * world.children
        return math.log(size * (world.rounds if with_log_t else 1))

    def over_log(world: Stochastic, power: float = 1) -> Floats:
        measured = effort.pseudo_regret(make(world.n_experts), world, 48)
        return np.asarray(measured / logarithm(world) ** power)

    evidence, y_label, label = Evidence(), f"pseudo-regret / {log_name}", f"gap {_GAP}"
    by_rounds = sweep(label, (1024, 4096, 16384), lambda t: over_log(_stochastic(t)))
    evidence.rate("T", y_label, [by_rounds], "<=", 0)
    by_steps = sweep(label, STEPS, lambda m: over_log(_stochastic(4096, steps=m)))
    evidence.rate("M", y_label, [by_steps], "<=", 0)
    # The claim is about small gaps. Above 1/16, Algorithm 2's constant is still rising.
    by_gap = sweep("T = 65536", (16, 32, 64), lambda x: over_log(_stochastic(65536, gap=1 / x)))
    evidence.rate("1 / gap", y_label, [by_gap], "<=", 1)
    hardest = sweep(
        "gap 2 / sqrt(T)", HORIZONS, lambda t: over_log(_stochastic(t, 2 / t**0.5), 0.5)
    )
    evidence.rate("T", f"pseudo-regret / sqrt({log_name})", [hardest], "<=", 0.5)
    return evidence


def theorem_2(effort: Effort) -> Evidence:
    """Algorithm 1 has pseudo-regret O(min(ln N / gap, sqrt(T ln N))), whatever M is."""
    return _stochastic_rates(hr.BranchingHedge, effort, with_log_t=False)


def theorem_4(effort: Effort) -> Evidence:
    """Algorithm 2 has pseudo-regret O(min(ln NT / gap, sqrt(T ln NT))), whatever M is."""
    return _stochastic_rates(hr.BranchingProd, effort, with_log_t=True)


def contenders(rounds: int, steps: int) -> dict[str, hr.Learner]:
    """Both algorithms and their rivals. SplitHedge alone is told the horizon and M."""
    split_rate = math.sqrt(8 * steps * math.log(FAMILY) / rounds)
    return {
        "BranchingHedge": hr.BranchingHedge(FAMILY),
        "BranchingProd": hr.BranchingProd(FAMILY),
        "RestartHedge": hr.RestartHedge(FAMILY),
        "SplitHedge": hr.SplitHedge(FAMILY, split_rate),
        "FollowTheLeader": hr.FollowTheLeader(FAMILY),
        "AdaHedge": hr.AdaHedge(FAMILY),
        "AdaNormalHedge": hr.AdaNormalHedge(FAMILY),
    }


def comparison(effort: Effort) -> Evidence:
    """Algorithm 1 beats restarts and splits on i.i.d. losses, and the leader under attack."""

    def race(
        x: tuple[int, ...], setting: Callable[[int], tuple[Environment, int]]
    ) -> dict[str, Curve]:
        def measure(name: str, value: int) -> Floats:
            world, steps = setting(value)
            learner = contenders(world.rounds, steps)[name]
            if isinstance(world, Adaptive):
                return effort.regret(learner, world)
            return effort.pseudo_regret(learner, world, 32)

        return {n: sweep(n, x, partial(measure, n)) for n in contenders(1, 1)}

    horizons = (1024, 4096, 16384)
    by_rounds = race(horizons, lambda t: (_stochastic(t), 8))
    by_steps = race(STEPS[:3], lambda m: (_stochastic(8192, steps=m), m))
    attacked = race(horizons, lambda t: (Adaptive(FAMILY, t, branchings=7), 8))
    iid, adversary = "pseudo-regret, i.i.d.", "regret, adaptive adversary"
    claims: list[tuple[str, str, Curve, Relation, float]] = [
        ("T", iid, by_rounds["BranchingHedge"], "<=", 0),
        ("T", iid, by_rounds["SplitHedge"], ">=", 0.5),
        ("M", iid, by_steps["BranchingHedge"], "<=", 0),
        ("M", iid, by_steps["RestartHedge"], ">=", 1),
        ("T", adversary, attacked["BranchingHedge"], "<=", 0.5),
        ("T", adversary, attacked["FollowTheLeader"], ">=", 1),
    ]
    return Evidence(
        [exponent_check(*claim) for claim in claims],
        [
            Panel("T", iid, list(by_rounds.values())),
            Panel("M", iid, list(by_steps.values())),
            Panel("T", adversary, list(attacked.values())),
        ],
    )
