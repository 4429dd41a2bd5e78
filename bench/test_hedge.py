"""BranchingHedge against NumPy, JAX and numba, and against only touching the memory."""

import jax.numpy as jnp
import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding, uniform_rows
from bench.peers.hedge import Floor, JaxHedge, NumbaHedge, NumPyHedge

NEVER_SLOWER = {"NumPy": 1, "JAX": 1, "numba": 1}
# The least total of the 99% of experts who are far behind. From 2e5 on, a weight underflows.
STAGES = {"late": 0, "very late": 2e5}
SIZES = [(10**k, "float64") for k in range(1, 8)] + [(10**k, "float32") for k in (1, 3, 6, 7)]


def entrants(n_experts, stage=None):
    """Ours and the peers, in one state. Late in a run, 1% of the experts share the lead."""
    totals, rounds = np.zeros(n_experts), 0
    ours = hr.BranchingHedge(n_experts)
    if stage:
        rng = np.random.default_rng(0)
        totals = rng.uniform(STAGES[stage], 1e6, n_experts) * (rng.random(n_experts) > 0.01)
        rounds = 10**6
        version, settings, arrays = ours.__getstate__()
        arrays.update(totals=totals, rounds=np.array([rounds]))
        ours.__setstate__((version, settings, arrays))
    return ours, {
        "NumPy": NumPyHedge(totals, rounds),
        "JAX": JaxHedge(totals, rounds),
        "numba": NumbaHedge(totals, rounds, tuned=False),
        "tuned numba": NumbaHedge(totals, rounds, tuned=True),
        "floor": Floor(totals, rounds),
    }


@pytest.mark.parametrize(
    ("n_experts", "dtype", "stage"),
    [(*size, None) for size in SIZES]
    + [(10**6, dtype, stage) for stage in STAGES for dtype in ("float64", "float32")],
)
def test_update(race, n_experts, dtype, stage):
    rows = uniform_rows(n_experts, dtype)
    ours, peers = entrants(n_experts, stage)
    for row in rows[:2]:
        paid = ours.update(row)
        assert all(peers[name].update(row) == pytest.approx(paid) for name in list(peers)[:-1])
    calls = {name: feeding(peer.update, rows) for name, peer in peers.items()}
    calls["JAX"] = feeding(peers["JAX"].update, map(jnp.asarray, rows))
    at_least, at_most = dict(NEVER_SLOWER), {}
    if n_experts == 10:
        at_least["NumPy"] = 10
    if n_experts == 10**6 and hr.build_info()["simd"] == "avx512":
        at_least |= {"NumPy": 6, "JAX": 4, "tuned numba": 1.5}
        at_most = {"floor": 1.5}
    case = f"{n_experts:,} {dtype}" + (f", {stage}" if stage else "")
    race("update", case, feeding(ours.update, rows), calls, at_least=at_least, at_most=at_most)


@pytest.mark.parametrize(
    ("n_experts", "dtype"), [*((10**k, "float64") for k in (1, 3, 5, 6, 7)), (10**6, "float32")]
)
def test_replay(race, n_experts, dtype):
    rows = uniform_rows(n_experts, dtype)
    ours, peers = entrants(n_experts)
    del peers["numba"]
    paid = ours.replay(rows[:3])
    assert all(peers[name].replay(rows[:3]) == pytest.approx(paid) for name in list(peers)[:-1])
    calls = {name: lambda peer=peer: peer.replay(rows) for name, peer in peers.items()}
    on_device = jnp.asarray(rows)
    calls["JAX"] = lambda: peers["JAX"].replay(on_device)
    at_least = {"NumPy": 7 if n_experts == 10**6 else 1, "JAX": 1}
    case = f"{len(rows):,} x {n_experts:,} {dtype}"
    race("replay", case, lambda: ours.replay(rows), calls, at_least=at_least, laps=3)


@pytest.mark.parametrize("query", ["weights", "sample", "top", "mix"])
@pytest.mark.parametrize("n_experts", [1000, 10**6])
def test_query(race, n_experts, query):
    rows, rng = uniform_rows(n_experts), np.random.default_rng(0)
    learner = hr.BranchingHedge(n_experts)
    learner.replay(rows)
    totals = -learner.regret

    def weights():
        masses = np.exp(0.3 * (totals.min() - totals))
        return masses / masses.sum()

    ours, numpy = {
        "weights": (lambda: learner.weights, weights),
        "sample": (lambda: learner.sample(rng=rng), lambda: rng.choice(n_experts, p=weights())),
        "top": (lambda: learner.top(10), lambda: np.argpartition(weights(), -10)[-10:]),
        "mix": (feeding(learner.mix, rows), feeding(lambda row: weights() @ row, rows)),
    }[query]
    peers = {"NumPy": numpy, "a round": feeding(hr.BranchingHedge(n_experts).update, rows)}
    race("queries", f"{query}, {n_experts:,}", ours, peers, at_most={"a round": 3})


@pytest.mark.parametrize("n_experts", [1000, 10**6, 10**7])
def test_branch(race, n_experts):
    learner, parents = hr.BranchingHedge(n_experts), np.arange(8)
    small = hr.BranchingHedge(8)
    peers = {"8 experts": lambda: small.branch(parents)}
    race(
        "branch 8 children",
        f"{n_experts:,}",
        lambda: learner.branch(parents),
        peers,
        at_most={"8 experts": 2},
    )
