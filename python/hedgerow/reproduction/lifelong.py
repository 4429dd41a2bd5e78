"""Theorems 5, 6, 8 and 9 of Wu, Hong and Lu."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import hedgerow as hr
from hedgerow._types import Floats
from hedgerow.environments import (
    Adversarial,
    AdversarialLifelong,
    ForkingLifelong,
    LifelongEnvironment,
    StochasticLifelong,
)
from hedgerow.reproduction.branching import FAMILY, STEPS, contenders, final_size
from hedgerow.reproduction.curves import Curve, sweep
from hedgerow.reproduction.effort import Effort
from hedgerow.reproduction.findings import Evidence

_HORIZONS = (256, 1024, 4096)
_TASKS = (1, 4, 16)


def _algorithm_3(world: LifelongEnvironment) -> hr.Lifelong:
    return hr.Lifelong(world.n_experts, world.n_predictors)


def _with_ada_hedge(world: LifelongEnvironment) -> hr.Lifelong:
    return hr.Lifelong(
        world.n_experts,
        world.n_predictors,
        representation_learner=hr.AdaHedge,
        predictor_learner=hr.AdaHedge,
    )


def _both_levels(rounds: int) -> AdversarialLifelong:
    return AdversarialLifelong(
        4, 4, tasks=4, task_rounds=rounds // 4, branchings=3, predictor_branchings=1
    )


def _representations_only(steps: int) -> AdversarialLifelong:
    return AdversarialLifelong(FAMILY, 1, tasks=4, task_rounds=512, branchings=steps - 1)


def _predictors_only(steps: int) -> AdversarialLifelong:
    """Half of the branching steps are the starts of tasks."""
    tasks = steps // 2
    return AdversarialLifelong(
        1, FAMILY, tasks=tasks, task_rounds=2048 // tasks, predictor_branchings=1
    )


def theorem_5(effort: Effort) -> Evidence:
    """Algorithm 3 has adversarial regret O(sqrt(T (M_g ln N_G + ln T)) + sqrt(T M_H ln N_H))."""
    shares_of_bound: list[float] = []

    def regret(world: LifelongEnvironment) -> Floats:
        return effort.regret(_algorithm_3(world), world, 48, shares_of_bound)

    evidence = Evidence()
    by_rounds = sweep("both levels branch", _HORIZONS, lambda t: regret(_both_levels(t)))
    evidence.rate("T", "regret", [by_rounds], "<=", 0.5)
    outer = sweep("one predictor", STEPS, lambda m: regret(_representations_only(m)))
    roots = np.sqrt(np.log([final_size(m) for m in STEPS]))
    evidence.rate("M_g", "regret / sqrt(ln N_G)", [outer.divided(roots)], "<=", 0.5)
    inner = sweep("one representation", (2, 8, 32), lambda m: regret(_predictors_only(m)))
    evidence.rate("M_H", "regret", [inner], "<=", 0.5)
    evidence.within_bound(shares_of_bound)
    return evidence


def theorem_6(effort: Effort) -> Evidence:
    """Algorithm 3 has pseudo-regret O((ln N_G T + K ln N_H) / gap), and O(sqrt(T)) with no gap."""

    def measure(rounds: int, tasks: int = 2, gap: float = 0.2, steps: int = 4) -> Floats:
        world = StochasticLifelong(
            FAMILY, 4, tasks=tasks, task_rounds=rounds // tasks, gap=gap, branchings=steps - 1
        )
        return effort.pseudo_regret(_algorithm_3(world), world, 16)

    def logs(rounds: ArrayLike, steps: ArrayLike = 4) -> Floats:
        return np.asarray(
            np.log((1 + (FAMILY - 1) * np.asarray(steps)) * np.asarray(rounds)) + 2 * math.log(4)
        )

    evidence, y_label = Evidence(), "pseudo-regret / (ln N_G T + K ln N_H)"
    by_rounds = sweep("gap 0.2", (2048, 8192, 32768), measure)
    evidence.rate("T", y_label, [by_rounds.divided(logs(by_rounds.x))], "<=", 0)
    by_steps = sweep("gap 0.2", STEPS, lambda m: measure(4096, steps=m))
    evidence.rate("M_g", y_label, [by_steps.divided(logs(4096, STEPS))], "<=", 0)
    by_tasks = sweep("gap 0.2", _TASKS, lambda k: measure(1024 * k, tasks=k))
    evidence.rate("K", "pseudo-regret", [by_tasks], "<=", 1)
    by_gap = sweep("T = 16384", (4, 8, 16), lambda x: measure(16384, gap=1 / x))
    evidence.rate("1 / gap", "pseudo-regret", [by_gap], "<=", 1)
    hardest = sweep("gap 2 / sqrt(T)", _HORIZONS, lambda t: measure(t, gap=2 / t**0.5))
    evidence.rate("T", "pseudo-regret", [hardest], "<=", 0.5)
    return evidence


def _for_each_learner(
    measure: Callable[[hr.Lifelong, LifelongEnvironment], Floats],
    x: Sequence[int],
    make_world: Callable[[int], LifelongEnvironment],
) -> list[Curve]:
    """A lower bound is about every learner, so a more adaptive one is tried beside Algorithm 3."""

    def at(make_learner: Callable[[LifelongEnvironment], hr.Lifelong], value: int) -> Floats:
        world = make_world(value)
        return measure(make_learner(world), world)

    learners = {"Algorithm 3": _algorithm_3, "AdaHedge at both levels": _with_ada_hedge}
    return [sweep(label, x, partial(at, make)) for label, make in learners.items()]


def theorem_8(effort: Effort) -> Evidence:
    """Any learner can be made to suffer regret of order sqrt(T M_G) + sqrt(T M_H)."""
    for_each_learner = partial(_for_each_learner, partial(effort.regret, seeds=32))
    evidence = Evidence()
    evidence.rate("T", "regret", for_each_learner(_HORIZONS, _both_levels), ">=", 0.5)
    evidence.rate("M_G", "regret", for_each_learner(STEPS, _representations_only), ">=", 0.5)
    evidence.rate("M_H", "regret", for_each_learner((2, 8, 32), _predictors_only), ">=", 0.5)

    def single_task(name: str, steps: int) -> Floats:
        world = Adversarial(FAMILY, 2048, branchings=steps - 1)
        return effort.regret(contenders(2048, steps)[name], world, 32)

    curves = [sweep(name, STEPS, partial(single_task, name)) for name in contenders(1, 1)]
    evidence.rate("M", "regret, one task", curves, ">=", 0.5)
    return evidence


def theorem_9(effort: Effort) -> Evidence:
    """With K tasks, even i.i.d. losses can force pseudo-regret of order sqrt(T K)."""
    for_each_learner = partial(_for_each_learner, partial(effort.pseudo_regret, seeds=24))

    def forking(rounds: int, tasks: int) -> ForkingLifelong:
        return ForkingLifelong(4, 4, tasks=tasks, task_rounds=rounds // tasks, predictor_gap=0)

    def without_forks(tasks: int) -> Floats:
        gap = forking(4096, tasks).gap
        assert gap is not None
        world = StochasticLifelong(
            4, 4, tasks=tasks, task_rounds=4096 // tasks, gap=gap, predictor_gap=0
        )
        return effort.pseudo_regret(_algorithm_3(world), world, 24)

    def relearning(tasks: int) -> StochasticLifelong:
        length = 4096 // tasks
        gap = math.sqrt(math.log(4) / length) / 4
        return StochasticLifelong(1, 4, tasks=tasks, task_rounds=length, gap=gap)

    evidence = Evidence()
    y_label = "pseudo-regret, forks"
    evidence.rate("T", y_label, for_each_learner(_HORIZONS, lambda t: forking(t, 8)), ">=", 0.5)
    control = sweep("Algorithm 3, same gap, no forks", STEPS, without_forks)
    by_tasks = for_each_learner(STEPS, lambda k: forking(4096, k))
    evidence.rate("K", y_label, by_tasks, ">=", 0.5, [control])
    evidence.rate("K", "pseudo-regret, predictors", for_each_learner(STEPS, relearning), ">=", 0.5)
    return evidence
