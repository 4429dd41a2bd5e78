"""`hedgerow demo`."""

import time
from typing import Annotated, Any

import numpy as np
import typer

from hedgerow._checks import check_count
from hedgerow._progress import progress_bar
from hedgerow.cli.common import JsonOption, print_json, print_table
from hedgerow.learners.hedge import BranchingHedge
from hedgerow.runtime import build_info

_BRANCHING_STEPS = 5


def demo(
    experts: Annotated[int, typer.Option(help="How many experts to end with.")] = 1_048_576,
    rounds: Annotated[int, typer.Option(help="How many rounds to play.")] = 1500,
    seed: Annotated[int, typer.Option(help="The seed of the losses.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Grow one expert into over a million, and compare the regret with its bound.

    Each expert loses 1 with its own probability, and otherwise 0. Five times in the first half of
    the run, children are born whose probabilities are near their parents'.

    Example: hedgerow demo --experts 10000000 --rounds 200
    """
    check_count("demo", "--experts", experts, 1, 200_000_000)
    check_count("demo", "--rounds", rounds, 2 * _BRANCHING_STEPS, 10**9)
    report = _play(experts, rounds, check_count("demo", "--seed", seed, 0, 2**63))
    if as_json:
        print_json(report)
        return
    history, leaders = report["history"], report["leaders"]
    print_table(list(history[0]), [list(row.values()) for row in history])
    print("\nLeaders")
    print_table([key.replace("_", " ") for key in leaders[0]], [[*r.values()] for r in leaders])
    print(
        f"\nThe learner took {report['learner_seconds']:.2f} s:"
        f" {report['ns_per_expert_round']:.2f} ns an expert a round"
        f" ({report['simd']}, threads: {report['threads']})."
    )


def _play(experts: int, rounds: int, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    sizes = {
        step * rounds // (2 * _BRANCHING_STEPS): round(experts ** (step / _BRANCHING_STEPS))
        for step in range(1, _BRANCHING_STEPS + 1)
    }
    learner = BranchingHedge(1)
    # Probabilities in 256ths: drawing one byte an expert keeps the dice from dwarfing the learner.
    odds = np.array([128], dtype=np.uint8)
    history, seconds, expert_rounds = [], 0.0, 0
    with progress_bar("Playing", rounds) as advance:
        for played in range(1, rounds + 1):
            parents = None
            if played in sizes:
                parents = np.arange(sizes[played] - len(odds)) % len(odds)
                inherited = odds[parents] + rng.normal(0, 10, len(parents)).round()
                odds = np.concatenate([odds, inherited.clip(1, 255).astype(np.uint8)])
            dice = rng.bit_generator.random_raw(len(odds) // 8 + 1).view(np.uint8)
            losses = dice[: len(odds)] < odds
            started = time.perf_counter()
            learner.update(losses, parents)
            seconds += time.perf_counter() - started
            expert_rounds += len(odds)
            if played in sizes or played in (3 * rounds // 4, rounds):
                history.append(
                    {
                        "round": played,
                        "experts": learner.n_experts,
                        "regret": float(learner.regret.max()),
                        "bound": float(learner.regret_bound().max()),
                    }
                )
            advance(played)
    family = learner.parents
    return {
        "history": history,
        "leaders": [
            {"expert": i, "parent": family[i], "weight": weight, "mean_loss": odds[i] / 256}
            for i, weight in zip(*learner.top(5), strict=True)
        ],
        "learner_seconds": seconds,
        "ns_per_expert_round": 1e9 * seconds / expert_rounds,
        **build_info(),
    }
