"""Cover: quiet rounds beside a learner's round, and hard runs beside NumPy."""

import itertools
import threading

import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding
from bench.peers.lifelong import NumpyCover


def regression(size, rounds, dimensions=2):
    """Absolute errors of random linear models."""
    rng = np.random.default_rng(0)
    features = rng.uniform(-1, 1, (rounds, dimensions))
    errors = features @ rng.uniform(-1, 1, (dimensions, size)) - 0.3 * features[:, :1]
    return np.abs(errors, out=errors) / (dimensions + 1)


def classification(size, rounds):
    """Mistakes of random half-spaces in three dimensions."""
    rng = np.random.default_rng(0)
    return (rng.normal(size=(rounds, 3)) @ rng.normal(size=(3, size)) > 0).astype(np.float64)


def in_a_row(play, rounds):
    """Many rounds and the threads that they started, so that no work is put off past the timing."""

    def call():
        others = set(threading.enumerate())
        for _ in range(rounds):
            play()
        for thread in set(threading.enumerate()) - others:
            thread.join()

    return call


@pytest.mark.parametrize("past", ["stored", "stored float32", "recomputed"])
def test_quiet_rounds(race, past):
    """Eight rounds repeat with slight changes, so a few candidates on the edges leave."""
    size, rounds, rng = 10**6, regression(10**6, 8), np.random.default_rng(1)
    rounds = rounds.astype(np.float32) if "float32" in past else rounds
    nudged = []

    def history(indices, candidates):
        losses = rounds[:, candidates][indices % 8]
        return losses + 0.01 * (np.array(nudged)[indices, :, None] == candidates).any(axis=1)

    def playing(cover, log):
        clock = itertools.count()

        def play():
            losses, ids = rounds[next(clock) % 8], rng.integers(size, size=100)
            log.append(ids)
            kept = losses[ids]
            losses[ids] += 0.01
            cover.observe(losses)
            losses[ids] = kept

        for _ in range(16):
            play()
        return play

    cover = hr.Cover(size, 0.05, history if past == "recomputed" else None)
    ours = playing(cover, nudged)
    peers = {
        "flat round": feeding(hr.BranchingHedge(size).update, rounds),
        "NumPy": playing(NumpyCover(size, 0.05), []),
    }
    if past != "recomputed":
        copies = []
        peers["keeping a copy"] = feeding(lambda losses: copies.append(losses.copy()), rounds)
    ours, peers = in_a_row(ours, 160), {name: in_a_row(peer, 160) for name, peer in peers.items()}
    race("160 quiet rounds of 1,000,000", past, ours, peers, at_most={"flat round": 10}, laps=1)


HARD = {
    "2 parameters, 1e6 x 20": (lambda: regression(10**6, 20), 0.009),
    "2 parameters, 1e5 x 50": (lambda: regression(10**5, 50), 0.009),
    "6 parameters, 1e5 x 30": (lambda: regression(10**5, 30, 6), 0.12),
    "mistakes, 1e5 x 60": (lambda: classification(10**5, 60), 0.0),
    "noise, 5,000 x 20": (lambda: np.random.default_rng(0).random((20, 5000)), 0.4),
    "2 parameters, 100 x 1,000": (lambda: regression(100, 1000), 0.1),
}


@pytest.mark.parametrize("case", HARD)
def test_whole_run(race, case):
    make, epsilon = HARD[case]
    matrix, active = make(), {}

    def run(cls):
        cover = cls(matrix.shape[1], epsilon)
        for losses in matrix:
            cover.observe(losses)
        active[cls] = list(cover.active)

    run(hr.Cover)
    name = f"{case}, {len(active[hr.Cover]):,} active"
    peers = {"NumPy": lambda: run(NumpyCover)}
    race("Whole runs", name, lambda: run(hr.Cover), peers, at_least={"NumPy": 2}, laps=1)
    assert active[hr.Cover] == active[NumpyCover]
