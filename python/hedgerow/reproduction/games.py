"""The claims of Koolen's talk about solving zero-sum games by multi-scale self-play."""

from __future__ import annotations

from typing import Literal

import numpy as np

import hedgerow as hr
from hedgerow._types import Floats
from hedgerow.reproduction.curves import Curve, sweep
from hedgerow.reproduction.effort import Effort
from hedgerow.reproduction.findings import Check, Evidence

_TALKS_GAME = np.array([[10.0, 90.0], [0.0, -10.0]])
_HORIZONS = (1000, 10_000, 100_000)
_PLAYED = 15


def _padded_game(seed: int, largest: float) -> Floats:
    """A random game of scale 1, and as many dominated strategies again, of scale `largest`."""
    rng = np.random.default_rng(seed)
    played, unplayed = rng.uniform(-1, 1, (2, _PLAYED, _PLAYED))
    bad_rows, bad_columns = rng.uniform(1, 2, (2, _PLAYED, _PLAYED))
    return np.block([[played, -bad_columns], [bad_rows, largest * unplayed]])


def _gap(
    matrix: Floats, rounds: int, scales: Literal["own", "common"] = "own", hints: bool = True
) -> float:
    """The gap of the average plays after exactly `rounds` rounds."""
    solution = hr.solve_game(
        matrix, 0, "muscada", max_iterations=rounds, hints=hints, scales=scales
    )
    return float(solution.history[-1][1])


def game_scale(effort: Effort) -> Evidence:
    """In self-play, the gap follows the saddle point's scale and not the largest entry's."""

    def by_largest(scales: Literal["own", "common"]) -> Curve:
        return sweep(
            f"{scales} scales",
            (100, 1000, 10_000),
            lambda x: [_gap(_padded_game(seed, x), 10_000, scales) for seed in effort.seeds(32)],
        )

    evidence = Evidence()
    own, common = by_largest("own"), by_largest("common")
    evidence.rate("the largest entry", "gap at T = 10,000", [own], "<=", 0, [common])
    # The largest entry is 90 and the saddle point's scale is 10.
    ratio = _gap(_TALKS_GAME, 10_000, "common") / _gap(_TALKS_GAME, 10_000)
    evidence.checks.append(
        Check("the talk's game: gap with common over own scales", ">=", 9, ratio)
    )
    return evidence


def game_optimism(effort: Effort) -> Evidence:
    """The gap falls as 1 / sqrt(T) in self-play, and as 1 / T with optimism."""

    def padded(label: str, hints: bool) -> Curve:
        games = [_padded_game(seed, 100) for seed in effort.seeds(16)]
        return sweep(label, _HORIZONS, lambda t: [_gap(game, t, hints=hints) for game in games])

    evidence = Evidence()
    evidence.rate("T", "gap", [padded("30 x 30, no hints", False)], "<=", -0.5)
    talks = sweep("the talk's game, hints", _HORIZONS, lambda t: _gap(_TALKS_GAME, t))
    evidence.rate("T", "gap", [padded("30 x 30, hints", True), talks], "<=", -1)
    return evidence
