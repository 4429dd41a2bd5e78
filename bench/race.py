"""Times ours beside its peers, interleaved, so that all see the same machine."""

import itertools
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    table: str
    case: str
    seconds: dict  # Name -> best time of a call; "hedgerow" first.
    at_least: dict  # Peer -> how many times faster we mean to be.
    at_most: dict  # Yardstick -> how many times its cost we allow ourselves.

    def verdicts(self):
        ours = self.seconds["hedgerow"]
        for name, target in self.at_least.items():
            yield f"{target:g}x faster than {name}", self.seconds[name] / ours >= target
        for name, target in self.at_most.items():
            yield f"within {target:g}x of {name}", ours / self.seconds[name] <= target


class Race:
    def __init__(self, benchmark):
        self.benchmark = benchmark
        self.results = []

    def __call__(self, table, case, ours, peers, *, at_least=None, at_most=None, laps=5):
        """Race the callable `ours` against the named callables in `peers`. Once per test."""
        entrants = {"hedgerow": ours, **peers}
        best = dict.fromkeys(entrants, float("inf"))
        calls = {}
        for _ in range(laps):
            for name, call in entrants.items():
                if name not in calls:
                    first = _time(call, 1)  # It may compile.
                    warm = first if laps == 1 else _time(call, 1)
                    calls[name] = max(1, min(5000, int(0.02 / warm)))
                    if laps == 1:
                        best[name] = first
                        continue
                best[name] = min(best[name], _time(call, calls[name]))
                _wait_until_idle()
        self.benchmark.group = table
        self.benchmark.extra_info.update(best)
        self.benchmark.pedantic(ours, rounds=min(laps, 3), iterations=calls["hedgerow"])
        self.results.append(Result(table, case, best, at_least or {}, at_most or {}))
        return best


def _wait_until_idle():
    """BLAS and OpenMP threads spin after a call, which would slow the next entrant."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def _time(call, times):
    start = time.perf_counter()
    for _ in range(times):
        call()
    return (time.perf_counter() - start) / times


def duration(seconds):
    unit, scale = next(
        (pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)] if seconds >= pair[1]),
        ("ns", 1e-9),
    )
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def markdown(results):
    """A table for each group. In brackets, a peer's time over ours."""
    lines = []
    for table, group in itertools.groupby(
        sorted(results, key=lambda r: r.table), lambda r: r.table
    ):
        group = list(group)
        names = list(dict.fromkeys(name for result in group for name in result.seconds))
        lines += [f"### {table}", "", f"| | {' | '.join(names)} | targets |"]
        lines.append("|---" * (len(names) + 2) + "|")
        for result in group:
            cells = [_cell(result, name) for name in names]
            verdicts = list(result.verdicts())
            missed = [target for target, met in verdicts if not met]
            verdict = f"missed: {'; '.join(missed)}" if missed else "met" * bool(verdicts)
            lines.append(f"| {result.case} | {' | '.join(cells)} | {verdict} |")
        lines.append("")
    return "\n".join(lines)


def _cell(result, name):
    if name not in result.seconds:
        return ""
    ratio = result.seconds[name] / result.seconds["hedgerow"]
    shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    if ratio < 0.001:
        return duration(result.seconds[name])
    return duration(result.seconds[name]) + (f" ({shown}x)" if name != "hedgerow" else "")
