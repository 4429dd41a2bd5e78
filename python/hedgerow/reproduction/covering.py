"""Corollary 7 of Wu, Hong and Lu: huge classes behind a cover."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import hedgerow as hr
from hedgerow._types import Floats
from hedgerow.covers import Covered, CoveredLifelong
from hedgerow.environments import Adaptive, Continuum, ContinuumLifelong, Environment
from hedgerow.reproduction.curves import Curve, sweep
from hedgerow.reproduction.effort import Effort
from hedgerow.reproduction.findings import Evidence

Setting = Callable[[], tuple[Any, Environment]]

_POOLS = (1024, 4096, 16384)
_HORIZONS = (256, 1024, 4096)


def _one_task(n: int, rounds: int, epsilon: float) -> tuple[Covered, Continuum]:
    return Covered(hr.BranchingHedge, n, epsilon), Continuum(n, rounds)


def _four_tasks(n: int, rounds: int, epsilon: float) -> tuple[CoveredLifelong, ContinuumLifelong]:
    world = ContinuumLifelong(n, n, tasks=4, task_rounds=rounds // 4, lipschitz=1)
    return CoveredLifelong(hr.Lifelong, n, n, epsilon), world


def _bump_on_the_leader(weights: Floats) -> Floats:
    """A Lipschitz loss on [0, 1] that peaks at the heaviest expert."""
    points = np.linspace(0, 1, len(weights))
    return np.asarray(np.maximum(0, 1 - 4 * np.abs(points - points[weights.argmax()])))


def corollary_7(effort: Effort) -> Evidence:
    """Behind a cover, regret depends on the covering number and not on the size of the class."""

    def outcomes(setting: Setting) -> Floats:
        """For each seed, the pseudo-regret against the whole pool and the size of the cover."""
        rows = []
        for seed in effort.seeds(16):
            learner, world = setting()
            trace = hr.run(learner, world, seed=seed, checkpoints=1)
            rows.append((trace.to_dict()["pseudo_regret"][-1], learner.n_active))
        return np.array(rows).T

    pools: dict[str, dict[int, Setting]] = {
        "one task, epsilon 0.1": {n: partial(_one_task, n, 512, 0.1) for n in _POOLS},
        "four tasks, epsilon 0.4": {
            n * n: partial(_four_tasks, n, 256, 0.4) for n in (32, 64, 128)
        },
    }
    regrets, sizes = [], []
    for label, settings in pools.items():
        results = np.array([outcomes(setting) for setting in settings.values()])
        regrets.append(Curve(label, np.array(list(settings), dtype=np.float64), results[:, 0]))
        sizes.append(Curve(label, regrets[-1].x, results[:, 1]))
    evidence = Evidence()
    evidence.rate("the pool's size", "pseudo-regret", regrets, "<=", 0)
    evidence.rate("the pool's size", "active experts", sizes, "<=", 0)

    def attacked(n: int) -> Floats:
        world = Adaptive(n, 512, strategy=_bump_on_the_leader)
        return effort.regret(Covered(hr.BranchingHedge, n, 0.1), world, 1, shares_of_bound)

    # In smaller pools, the regret lies anywhere from 13 to its plateau of 23, as the grid falls.
    sizes_attacked = (4000, 16000, 64000)
    shares_of_bound: list[float] = []
    adversarial = sweep("adaptive adversary, epsilon 0.1", sizes_attacked, attacked)
    evidence.rate("the pool's size", "regret", [adversarial], "<=", 0)
    evidence.within_bound(shares_of_bound)

    # With epsilon of order 1 / sqrt(T), the term epsilon T is no larger than the rest, and the
    # covering number is a power of T.
    def over_log(
        make: Callable[[int, int, float], Any], n: int, factor: float, rounds: int
    ) -> Floats:
        measured = outcomes(partial(make, n, rounds, factor / math.sqrt(rounds)))[0]
        return np.asarray(measured / math.sqrt(math.log(rounds)))

    shrinking = [
        sweep("one task, epsilon 2 / sqrt(T)", _HORIZONS, partial(over_log, _one_task, 1000, 2)),
        sweep("four tasks, epsilon 8 / sqrt(T)", _HORIZONS, partial(over_log, _four_tasks, 32, 8)),
    ]
    evidence.rate("T", "pseudo-regret / sqrt(ln T)", shrinking, "<=", 0.5)
    return evidence
