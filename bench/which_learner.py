"""Prints the table of docs/which-learner.md: every learner's mean regret in seven worlds."""

import math

import numpy as np

import hedgerow as hr
from hedgerow.environments import Adaptive, Adversarial, MultiScale, Recorded, Stochastic

N, ROUNDS, STEPS, SEEDS = 8, 4096, 16, 20
SCALES = np.logspace(-3, 0, N)


def changing_leader():
    """Each expert is the best, by 0.2, for an eighth of the rounds."""
    chances = 0.5 - 0.2 * np.repeat(np.eye(N), ROUNDS // N, axis=0)
    return Recorded(np.random.default_rng(0).random(chances.shape) < chances)


WORLDS = {
    "gap 0.2": Stochastic(N, ROUNDS, gap=0.2, branchings=STEPS - 1, lookalikes=N),
    "gap 0.02": Stochastic(N, ROUNDS, gap=0.02, branchings=STEPS - 1, lookalikes=N),
    "coins": Adversarial(N, ROUNDS, branchings=STEPS - 1),
    "adaptive": Adaptive(N, ROUNDS, branchings=STEPS - 1),
    "decoys": Adaptive(N, ROUNDS, decoys=255),
    "changes": changing_leader(),
    "scales": MultiScale(SCALES, ROUNDS, gap=0.05, best=2),
}


def learners(world):
    wide = isinstance(world, MultiScale)
    ranged = {"loss_range": (-1, 1) if wide else (0, 1)}
    split_rate = math.sqrt(8 * STEPS * math.log(N) / ROUNDS) / (2 if wide else 1)
    return {
        "BranchingHedge": hr.BranchingHedge(N, **ranged),
        "BranchingProd": hr.BranchingProd(N, **ranged),
        "Muscada": hr.Muscada(SCALES) if wide else hr.Muscada(np.full(N, 0.5), center=0.5),
        "Hedge": hr.Hedge(N, **ranged),
        "AdaHedge": hr.AdaHedge(N),
        "FixedShare": hr.FixedShare(N),
        "MLPoly": hr.MLPoly(N),
        "AdaNormalHedge": hr.AdaNormalHedge(N, **ranged),
        "AdaNormalHedge, tracking": hr.AdaNormalHedge(N, tracking=True, **ranged),
        "FollowTheLeader": hr.FollowTheLeader(N),
        "RestartHedge": hr.RestartHedge(N, **ranged),
        "SplitHedge": hr.SplitHedge(N, split_rate, **ranged),
    }


def column(world):
    seeds = 1 if isinstance(world, Adaptive | Recorded) else SEEDS
    result = hr.compare(learners(world), world, seeds=seeds, checkpoints=1, progress=True)
    bands = result.bands("pseudo_regret" if hasattr(world, "gap") else "regret")
    return {name: band.mean[-1] for name, band in bands.items()}


if __name__ == "__main__":
    columns = [column(world) for world in WORLDS.values()]
    print(f"| | {' | '.join(WORLDS)} |\n|---{'|--:' * len(WORLDS)}|")
    for name in columns[0]:
        figures = [values[name] for values in columns]
        cells = [f"{x:.0f}" if abs(x) >= 10 else f"{x:.2g}" for x in figures]
        print(f"| {name} | {' | '.join(cells)} |")
