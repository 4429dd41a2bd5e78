"""`method="muscada"` is the talk's algorithm, and does what the talk says."""

import numpy as np
import pytest
import scipy.sparse as sp

import hedgerow as hr
from hedgerow.games import UnfinishedWarning
from tests.games import zoo

TALK = [[10, 90], [0, -10]]


def gap_after(matrix, rounds, **options):
    s = hr.solve_game(matrix, 0, "muscada", max_iterations=rounds, **options)
    assert s.iterations == s.history[-1][0] == rounds
    return s.history[-1][1]


def lopsided(rng, huge):
    """The last 15 rows and columns are dominated, and `huge` where they meet."""
    block = lambda low, high: rng.uniform(low, high, (15, 15))  # noqa: E731
    return np.block([[block(-1, 1), block(-2, -1)], [block(1, 2), block(-huge, huge)]])


@pytest.mark.parametrize("hints", [True, False])
@pytest.mark.parametrize("scales", ["own", "common"])
def test_it_is_two_muscadas(rng, hints, scales):
    matrix = zoo.multi_scale(rng, 7, 9)
    sizes = [abs(matrix).max(axis=axis) for axis in (1, 0)]
    players = [hr.Muscada(s if scales == "own" else np.full(len(s), s.max())) for s in sizes]
    totals = [0, 0]
    for _ in range(40):
        p, q = (player.weights for player in players)
        totals = [totals[0] + p / 40, totals[1] + q / 40]
        for player, losses in zip(players, [matrix @ q, -p @ matrix], strict=True):
            player.update(losses)
            if hints:
                player.set_hint(losses)
    expected = zoo.gap_of(matrix, *totals)
    assert gap_after(matrix, 40, hints=hints, scales=scales) == pytest.approx(expected, rel=1e-8)


def test_the_talks_game():
    assert gap_after(TALK, 5000) * 5000 == pytest.approx(21, rel=0.01)
    assert gap_after(TALK, 5000, scales="common") * 5000 == pytest.approx(237, rel=0.01)


def test_the_gap_follows_the_saddle_points_scale():
    small, large = (lopsided(np.random.default_rng(0), huge) for huge in (10, 1000))
    assert gap_after(large, 10_000) < 2 * gap_after(small, 10_000)
    assert gap_after(large, 10_000, scales="common") > 100 * gap_after(large, 10_000)


def test_hints_turn_root_t_into_t(rng):
    matrix = lopsided(rng, 100)
    assert gap_after(matrix, 500) / gap_after(matrix, 50_000) > 70
    assert gap_after(matrix, 500, hints=False) / gap_after(matrix, 50_000, hints=False) < 20


def test_it_stops_at_the_tolerance():
    s = hr.solve_game(TALK, 0.01, "muscada")
    assert s.converged
    assert s.iterations == pytest.approx(2100, rel=0.02)
    assert hr.solve_game(TALK, method="muscada").converged


def test_the_default_limit_warns(monkeypatch):
    monkeypatch.setattr("hedgerow.games.solve._DEFAULT_ROUNDS", 100)
    with pytest.warns(UnfinishedWarning, match="after 100 iterations"):
        hr.solve_game(TALK, 1e-9, "muscada")


@pytest.mark.parametrize("unit", [1e-295, 1e299])
def test_any_unit(rng, unit):
    matrix = zoo.uniform(rng, 4, 5)
    assert gap_after(matrix * unit, 50) / unit == pytest.approx(gap_after(matrix, 50), rel=1e-6)


def test_scales_of_zero_and_too_far_apart_for_one_learner():
    assert hr.solve_game([[0, 0, 0], [1, -2, 1e-40], [-2, 1, 0]], 1e-2, "muscada").converged


def test_other_forms_play_the_same(rng):
    matrix = zoo.mostly_zero(rng, 80, 70)
    expected = pytest.approx(gap_after(matrix, 50), rel=1e-8)
    assert gap_after(sp.csr_array(matrix), 50) == expected
    assert gap_after(np.asfortranarray(-matrix), 50, maximize=True) == expected


def test_a_start_is_the_prior(rng):
    matrix = zoo.uniform(rng, 20, 20)
    start = hr.solve_game(matrix + 0.01 * zoo.uniform(rng, 20, 20))
    assert gap_after(matrix, 20, start=start) < gap_after(matrix, 20) / 3
