"""Awkward inputs and surroundings, each beside the plain case or the bare cost of the job."""

import multiprocessing
import pickle
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding, uniform_rows
from bench.peers.hedge import NumPyHedge
from hedgerow.tables import read_table
from tests.contract.case import all_cases

ODD = 999_983
FORMS = {
    "bool": lambda rows: rows < 0.5,
    "int64": lambda rows: (rows < 0.5).astype(np.int64),
    "every second element": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "Fortran order": np.asfortranarray,
    "all tied": lambda rows: np.full_like(rows, 0.5),
    "float16": lambda rows: rows.astype(np.float16),
}


def numpy_hedge(n_experts):
    return NumPyHedge(np.zeros(n_experts), 0)


@pytest.mark.parametrize("call", ["update", "replay"])
@pytest.mark.parametrize("form", FORMS)
def test_form(race, form, call):
    plain = uniform_rows(ODD)[:16]
    awkward = FORMS[form](plain)

    def drive(learner, rows):
        return feeding(learner.update, rows) if call == "update" else lambda: learner.replay(rows)

    peers = {
        "NumPy": drive(numpy_hedge(ODD), awkward),
        "plain float64": drive(hr.BranchingHedge(ODD), plain),
    }
    ours = drive(hr.BranchingHedge(ODD), awkward)
    race(f"forms of {ODD:,} losses", f"{call}, {form}", ours, peers, at_least={"NumPy": 2}, laps=2)


@pytest.mark.parametrize("n_experts", [1, 33, 4097, 32_769, 250_007])
def test_odd_size(race, n_experts):
    rows = uniform_rows(n_experts)
    peers = {"NumPy": feeding(numpy_hedge(n_experts).update, rows)}
    ours = feeding(hr.BranchingHedge(n_experts).update, rows)
    race("odd sizes", f"{n_experts:,}", ours, peers, at_least={"NumPy": 2})


def test_a_chain_that_branches_every_round(race):
    losses, growing, fixed = uniform_rows(ODD + 10**5), hr.BranchingHedge(ODD), hr.Hedge(ODD)

    def grow(row):
        size = growing.n_experts
        growing.update(row[: size + 1], [size - 1])

    peers = {"plain": feeding(fixed.update, losses[:, :ODD])}
    race(
        "surroundings", "a child every round", feeding(grow, losses), peers, at_most={"plain": 1.5}
    )


def test_beside_a_busy_process(race):
    rows = uniform_rows(ODD)

    def rounds(learner):
        return lambda: [learner.update(row) for row in rows]

    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            ours, peers = rounds(hr.BranchingHedge(ODD)), {"NumPy": rounds(numpy_hedge(ODD))}
            race(
                "surroundings",
                "32 rounds beside a busy process",
                ours,
                peers,
                at_least={"NumPy": 2},
            )
        finally:
            busy.kill()


def _rounds_in_worker(make):
    learner = make(ODD)
    return [learner.update(row) for row in uniform_rows(ODD)]


def test_inside_multiprocessing(race):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        race(
            "surroundings",
            "32 rounds in each of two processes",
            lambda: pool.map(_rounds_in_worker, [hr.BranchingHedge] * 2, 1),
            {"NumPy": lambda: pool.map(_rounds_in_worker, [numpy_hedge] * 2, 1)},
            at_least={"NumPy": 2},
        )


PLAIN_CASES = {case.learner.__name__: case for case in reversed(all_cases())}


@pytest.mark.parametrize("name", sorted(PLAIN_CASES))
def test_growth(race, name):
    rows = uniform_rows(10**7)
    large, usual = PLAIN_CASES[name].make(10**7), PLAIN_CASES[name].make(10**6)
    small = PLAIN_CASES[name].make(10)
    peers = {
        "1e6 experts": feeding(usual.update, rows.reshape(-1, 10**6)),
        "10 experts": feeding(small.update, rows[0, :10_000].reshape(-1, 10)),
    }
    ours = feeding(large.update, rows)
    race("a round at 1e7 experts", name, ours, peers, at_most={"1e6 experts": 25}, laps=2)


@pytest.mark.parametrize("call", ["save", "load", "pickle", "regret", "sample a million"])
def test_other_calls(race, call, tmp_path):
    learner, rng = hr.BranchingHedge(ODD), np.random.default_rng(0)
    learner.replay(uniform_rows(ODD))
    totals, weights = learner.regret, learner.weights
    learner.save(tmp_path / "ours")
    np.savez(tmp_path / "theirs", totals)
    ours, numpy = {
        "save": (lambda: learner.save(tmp_path / "ours"), lambda: np.savez(tmp_path / "t", totals)),
        "load": (
            lambda: hr.load(tmp_path / "ours"),
            lambda: dict(np.load(tmp_path / "theirs.npz")),
        ),
        "pickle": (lambda: pickle.dumps(learner), lambda: pickle.dumps(totals)),
        "regret": (lambda: learner.regret, lambda: 1.0 - totals),
        "sample a million": (
            lambda: learner.sample(10**6, rng),
            lambda: rng.choice(ODD, 10**6, p=weights),
        ),
    }[call]
    race(f"other calls at {ODD:,} experts", call, ours, {"NumPy": numpy}, laps=3)


@pytest.mark.parametrize("shape", [(20, 3), (200_000, 10), (20, 100_000)])
def test_read_table(race, shape, tmp_path):
    path = tmp_path / "losses.csv"
    np.savetxt(path, np.random.default_rng(0).random(shape), "%.6f", ",")
    peers = {"numpy.loadtxt": lambda: np.loadtxt(path, delimiter=",")}
    race("reading a table", "{:,} x {:,}".format(*shape), lambda: read_table(path), peers, laps=2)


def test_dask(race):
    def chunk(block_id=None):
        return np.random.default_rng(block_id).random((25, 250_000), dtype=np.float32)

    losses = da.map_blocks(chunk, chunks=((25,) * 4, (250_000,) * 4), meta=np.empty((0, 0), "f4"))
    peers = {"only computing the losses": lambda: losses.max().compute()}
    ours = lambda: hr.distributed.replay(losses)  # noqa: E731
    race("Dask", "100 x 1,000,000, lazy", ours, peers, at_most=dict.fromkeys(peers, 1.5), laps=2)


STARTS = {
    "import and one round": ["-c", "import hedgerow as hr; hr.Hedge(2).update([0, 1])"],
    "hedgerow --help": ["-m", "hedgerow", "--help"],
    "hedgerow replay, .npy": ["-m", "hedgerow", "replay", "small.npy"],
    "hedgerow replay, .csv": ["-m", "hedgerow", "replay", "small.csv"],
    "hedgerow game, .csv": ["-m", "hedgerow", "game", "small.csv"],
    "hedgerow aggregate": ["-m", "hedgerow", "aggregate", "small.csv"],
    "hedgerow demo": ["-m", "hedgerow", "demo"],
}


@pytest.mark.parametrize("name", STARTS)
def test_start(race, name, tmp_path):
    matrix = np.random.default_rng(0).random((20, 3))
    np.save(tmp_path / "small.npy", matrix)
    np.savetxt(tmp_path / "small.csv", matrix, delimiter=",", header="a,b,y", comments="")

    def process(arguments):
        command = [sys.executable, *arguments]
        return lambda: subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    peers = {"import numpy": process(["-c", "import numpy"])}
    race("a whole process", name, process(STARTS[name]), peers, laps=2)
