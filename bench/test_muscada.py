"""A whole Muscada round, against NumPy, numba and a BranchingHedge round."""

import numpy as np
import pytest

import hedgerow as hr
from bench.losses import feeding, uniform_rows
from bench.peers.muscada import NumbaMuscada, NumPyMuscada


def workload(n_experts, kind):
    """Scales over six decades, and rows of losses to draw from at random.

    "noise": every expert has mean 0. "gap": their means differ, so the weights concentrate.
    "shocks": half of each loss is common to all experts, so last round's answers guess badly.
    """
    rng = np.random.default_rng(1)
    scales = 10 ** rng.uniform(-3, 3, n_experts)
    rows = 2 * uniform_rows(n_experts) - 1
    if kind == "shocks":
        rows += rng.uniform(-1, 1, (len(rows), 1))
        rows /= 2
    if kind != "gap":
        half = len(rows) // 2
        rows[half : 2 * half] = -rows[:half]
    rows *= scales
    return scales, [rows[k] for k in rng.integers(len(rows), size=20_000)]


def in_tens(learner, rows):
    """Rounds differ in their passes, so the best single round would flatter."""
    play = feeding(learner.update, rows)
    return lambda: [play() for _ in range(10)]


@pytest.mark.parametrize(
    ("n_experts", "kind", "start"),
    [(10**k, "noise", 20) for k in (1, 3, 5, 6)]
    + [(10**6, "shocks", 20), (10**6, "gap", 500), (10**7, "noise", 5)],
)
def test_round(race, n_experts, kind, start):
    scales, rows = workload(n_experts, kind)
    ours = hr.Muscada(scales)
    for row in rows[:start]:
        ours.update(row)
    peers = {
        "NumPy": NumPyMuscada(ours),
        "numba": NumbaMuscada(ours, tuned=False),
        "tuned numba": NumbaMuscada(ours, tuned=True),
    }
    for row in rows[start : start + 2]:
        paid = ours.update(row)
        for peer in peers.values():
            assert (peer.update(row), peer.v) == pytest.approx((paid, ours.v), rel=1e-8)

    entrants = {"hedgerow": ours, **peers}
    calls = {name: in_tens(entrant, rows[start + 2 :]) for name, entrant in entrants.items()}
    calls["BranchingHedge"] = in_tens(hr.BranchingHedge(n_experts), uniform_rows(n_experts))
    at_least, at_most = dict.fromkeys(peers, 2), {}
    if n_experts == 10**6:
        at_least, at_most = at_least | {"NumPy": 8, "numba": 4}, {"BranchingHedge": 15}
    before = ours.rounds, ours._core.passes()
    race(
        "Muscada, ten rounds",
        f"{n_experts:,}, {kind}",
        calls.pop("hedgerow"),
        calls,
        at_least=at_least,
        at_most=at_most,
        laps=1 if n_experts > 10**6 else 4,
    )
    passes = (ours._core.passes() - before[1]) / (ours.rounds - before[0])
    newton = peers["NumPy"].passes / peers["NumPy"].rounds
    print(f"\n{n_experts:,}, {kind}: {passes:.2f} passes a round; Newton's method {newton:.2f}")


@pytest.mark.parametrize("n_experts", [10, 10**6])
@pytest.mark.parametrize("use", ["float32", "hint and weights", "closed_form", "MultiScaleHedge"])
def test_other_uses(race, n_experts, use):
    scales, rows = workload(n_experts, "noise")
    learner, plain = hr.Muscada(scales), hr.Muscada(scales)
    play, fed = learner.update, rows
    if use == "float32":
        fed = [row.astype(np.float32) for row in rows[: len(uniform_rows(n_experts))]]
    elif use == "closed_form":
        play = hr.Muscada(scales, tuning=use).update
    elif use == "MultiScaleHedge":
        play = hr.MultiScaleHedge(scales, 1000).update
    else:

        def play(losses):
            learner.weights, learner.update(losses), learner.set_hint(losses)

    peers = {"a plain round": feeding(plain.update, rows)}
    race("Muscada, one round of other uses", f"{n_experts:,}, {use}", feeding(play, fed), peers)
