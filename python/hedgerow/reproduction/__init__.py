"""An experiment for each claim of hedgerow's two sources, with a computed verdict.

The sources are Wu, Hong and Lu, "Lifelong Learning with Branching Experts", and Koolen's talk
"Luckiness in Multi-Scale Online Learning".

>>> finding = reproduce("luckiness", quick=True)
>>> [(check.claimed, round(check.measured, 1), check.verdict) for check in finding.checks]
[(0, 0.0, 'holds'), (0.5, 0.5, 'near')]
"""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from hedgerow._checks import check_count, check_flag, refuse
from hedgerow.reproduction import branching, covering, games, lifelong, multi_scale
from hedgerow.reproduction.effort import Effort
from hedgerow.reproduction.findings import Check, Evidence, Finding

__all__ = ["EXPERIMENTS", "Check", "Finding", "claim", "reproduce", "reproduce_each"]

# The first line of each docstring is the claim that the experiment tests.
EXPERIMENTS: dict[str, Callable[[Effort], Evidence]] = {
    "theorem-1": branching.theorem_1,
    "theorem-2": branching.theorem_2,
    "theorem-3": branching.theorem_3,
    "theorem-4": branching.theorem_4,
    "theorem-5": lifelong.theorem_5,
    "theorem-6": lifelong.theorem_6,
    "corollary-7": covering.corollary_7,
    "theorem-8": lifelong.theorem_8,
    "theorem-9": lifelong.theorem_9,
    "comparison": branching.comparison,
    "own-scale": multi_scale.own_scale,
    "luckiness": multi_scale.luckiness,
    "slide-bound": multi_scale.slide_bound,
    "game-scale": games.game_scale,
    "game-optimism": games.game_optimism,
}


def claim(name: str) -> str:
    """What the experiment called `name` tests."""
    if name not in EXPERIMENTS:
        refuse("reproduce", "the name", f"to be one of {', '.join(EXPERIMENTS)}", name)
    return (EXPERIMENTS[name].__doc__ or "").partition("\n")[0]


def reproduce(name: str, *, seed: int = 0, quick: bool = False) -> Finding:
    """Run one of `EXPERIMENTS`. `quick` uses an eighth of the seeds, so its errors are wider."""
    statement = claim(name)
    effort = Effort(
        check_count("reproduce", "seed", seed, 0, 2**32), check_flag("reproduce", "quick", quick)
    )
    evidence = EXPERIMENTS[name](effort)
    return Finding(name, statement, evidence.checks, evidence.panels)


def reproduce_each(
    names: Sequence[str], *, seed: int = 0, quick: bool = False, jobs: int = 1
) -> Generator[Finding, None, None]:
    """The findings for `names`, in order, from up to `jobs` processes. `jobs` changes none."""
    one = partial(reproduce, seed=seed, quick=quick)
    jobs = min(check_count("reproduce", "jobs", jobs, 1, 1024), len(names))
    if jobs <= 1:
        yield from map(one, names)
        return
    # With the default action for Ctrl-C, workers end at once and print no traceback.
    pool = ProcessPoolExecutor(
        jobs, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_DFL)
    )
    try:
        yield from pool.map(one, names)
    finally:
        pool.shutdown(cancel_futures=True)
