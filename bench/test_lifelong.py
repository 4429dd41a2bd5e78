"""BranchingProd and Lifelong: one round, beside NumPy, numba and the yardsticks."""

import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding
from bench.peers.lifelong import NumbaProd, NumpyLifelong, NumpyProd, read_and_write

LATE_ROUND = 900  # The race then ends near round 1,000, still with ten rates.
SHAPES = [(1200, 1000), (40_000, 30), (3, 400_000), (150_000, 8), (64, 8), (8, 8)]


def draw(shape):
    """Several rounds of losses; for a large shape, more than the cache holds."""
    return np.random.default_rng(0).random((8, *shape))


@pytest.mark.parametrize("size", [10, 1000, 100_000, 1_000_000])
def test_prod(race, size):
    rounds, learner = draw([size]), hr.BranchingProd(size)
    ours = feeding(learner.update, rounds)
    for _ in range(LATE_ROUND):
        ours()
    # A small learner plays many more rounds during the race, and so pays for more rates.
    grid = np.zeros(LATE_ROUND.bit_length() * size)
    peers = {
        "NumPy": feeding(NumpyProd(size, LATE_ROUND).update, rounds),
        "numba": feeding(NumbaProd(size, LATE_ROUND).update, rounds),
        "read and write": lambda: read_and_write(grid),
    }
    targets = {"at_least": {"NumPy": 4}, "at_most": {"read and write": 1.5}}
    race("BranchingProd.update", f"N = {size:,}", ours, peers, **(targets if size == 10**6 else {}))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("learner", [hr.BranchingHedge, hr.AdaHedge], ids=lambda cls: cls.__name__)
def test_lifelong(race, learner, shape):
    rounds, life = draw(shape), hr.Lifelong(*shape, predictor_learner=learner)
    ours = feeding(life.update, rounds)
    for _ in range(256):
        ours()
    flat = hr.BranchingHedge(rounds[0].size)
    peers = {"flat round": feeding(flat.update, rounds.reshape(len(rounds), -1))}
    if learner is hr.BranchingHedge:
        peers["NumPy"] = feeding(NumpyLifelong(*shape, 256).update, rounds)
    at_most = {"flat round": 3} if shape in SHAPES[:3] else {}
    case = f"{shape[0]:,} x {shape[1]:,}"
    race(f"Lifelong.update with {learner.__name__}", case, ours, peers, at_most=at_most)


@pytest.mark.parametrize("shape", SHAPES[:2], ids=str)
@pytest.mark.parametrize("call", ["mix", "weights", "sample", "top", "start_task", "MLPoly update"])
def test_other_calls(race, call, shape):
    rounds = draw(shape)
    life, yardstick = hr.Lifelong(*shape), hr.Lifelong(*shape)
    life.replay([rounds])
    if call == "MLPoly update":
        ours = feeding(hr.Lifelong(*shape, predictor_learner=hr.MLPoly).update, rounds)
    elif call == "mix":
        ours = feeding(life.mix, rounds)
    else:
        ours = (lambda: life.weights) if call == "weights" else getattr(life, call)
    peers = {"update": feeding(yardstick.update, rounds)}
    race("Lifelong's other calls", f"{call}, {shape[0]:,} x {shape[1]:,}", ours, peers, laps=3)
