"""Limits, warm starts, progress, Ctrl-C and memory."""

import os
import pickle
import signal
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import hedgerow as hr
from hedgerow.games import SolveInterrupted, UnfinishedWarning
from tests.games import zoo
from tests.games.memory import extra_copies


@pytest.fixture(params=["muscada", "auto"])
def endless(request, rng):
    """Arguments for a solve that would run for minutes."""
    if request.param == "muscada":
        return zoo.uniform(rng, 50, 50), 0, "muscada"
    return zoo.random_sparse(rng, 20_000, 20), 0, "auto"


def assert_best_pair(matrix, s):
    assert not s.converged
    assert s.gap == min(gap for _, gap in s.history)
    assert s.gap == pytest.approx(zoo.gap_of(matrix, s.row, s.column), abs=1e-14)


@pytest.mark.parametrize("limit", [1, 30, 300])
def test_iteration_limit(rng, limit):
    matrix = zoo.noisy_low_rank(rng, 300, 300)
    s = hr.solve_game(matrix, max_iterations=limit)
    assert (s.status, s.iterations) == ("max_iterations", limit)
    assert_best_pair(matrix, s)


def test_every_cut_of_a_sparse_solve_gives_a_certified_pair(rng):
    matrix = zoo.on_graph(rng, zoo.path(600))
    for limit in range(1, hr.solve_game(matrix).iterations - 4, 3):
        s = hr.solve_game(matrix, max_iterations=limit)
        assert s.iterations == limit
        assert_best_pair(matrix, s)


@pytest.mark.parametrize("seconds", [1e-9, 0.05])
def test_time_limit(endless, seconds):
    s = hr.solve_game(*endless, time_limit=seconds)
    assert s.status == "time_limit"
    assert_best_pair(endless[0], s)


def test_a_tolerance_below_rounding_error_warns(rng):
    matrix = zoo.uniform(rng, 200, 200)
    with pytest.warns(UnfinishedWarning, match="stalled"):
        s = hr.solve_game(matrix, 1e-30)
    assert_best_pair(matrix, s)
    assert s.gap < 1e-13


def test_ctrl_c_keeps_the_best_pair(endless):
    reports = []

    def progress(iterations, gap):
        reports.append(gap)
        threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt) as caught:
        hr.solve_game(*endless, time_limit=300, progress=lambda *now: reports or progress(*now))
    assert isinstance(caught.value, SolveInterrupted)
    s = pickle.loads(pickle.dumps(caught.value)).solution
    assert s.status == "interrupted"
    assert s.gap <= reports[0]
    assert_best_pair(endless[0], s)


def test_an_error_in_progress_is_raised(endless):
    with pytest.raises(ZeroDivisionError):
        hr.solve_game(*endless, time_limit=300, progress=lambda iterations, gap: 1 / 0)


def test_the_progress_bar_draws_on_a_terminal(rng, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    hr.solve_game(zoo.uniform(rng, 50, 50), 0, "muscada", time_limit=0.3, progress=True)
    assert "Closing the gap" in capsys.readouterr().err


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_warm_start_saves_iterations(rng, order):
    matrix = np.asarray(zoo.noisy_low_rank(rng, 300, 250), order=order)
    cold = hr.solve_game(matrix)
    assert hr.solve_game(matrix, start=cold).iterations == 0
    warm = hr.solve_game(
        matrix + 1e-4 * np.asarray(zoo.uniform(rng, 300, 250), order=order), start=cold
    )
    assert warm.converged
    assert warm.iterations < cold.iterations / 2


def test_a_bad_start_does_no_harm(rng):
    matrix = zoo.uniform(rng, 300, 300)
    assert hr.solve_game(matrix, start=(np.eye(300)[7], np.full(300, 1e308))).converged


def test_a_start_follows_its_labels(rng):
    frame = pd.DataFrame(zoo.uniform(rng, 6, 6), index=list("abcdef"), columns=list("uvwxyz"))
    changed = frame.iloc[::-1, ::-1].assign(dominated=-5.0)
    s = hr.solve_game(changed, start=hr.solve_game(frame))
    assert (s.converged, s.iterations) == (True, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitizers hold on to freed memory")
def test_memory_stays_within_one_more_copy():
    assert extra_copies(5000, "float32") < 1
