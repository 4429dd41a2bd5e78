"""Figures of traces and comparisons."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hedgerow._checks import check_count
from hedgerow._extras import require
from hedgerow._types import Floats, Ids
from hedgerow.runs.curves import Band, Curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMED_EXPERTS = 8
_VISIBLE_WEIGHT = 0.005
_FAINT = "0.75"


def regret(trace: Curves, ax: Axes | None) -> Axes:
    """See `Trace.plot`."""
    ax = _axes(ax)
    ax.plot(trace.rounds, trace.regret, label="regret")
    if trace.pseudo_regret is not None:
        ax.plot(trace.rounds, trace.pseudo_regret, label="pseudo-regret")
    if np.isfinite(trace.bound).any():
        ax.plot(trace.rounds, trace.bound, "--", color="0.4", label="proved bound")
    ax.set(xlabel="round", ylabel="regret", title=_title(trace))
    ax.legend(frameon=False)
    return ax


def bands(curves: dict[str, Band], quantity: str, title: str, ax: Axes | None) -> Axes:
    """See `Comparison.plot`."""
    ax = _axes(ax)
    lines = []
    for band in curves.values():
        lines += ax.plot(band.rounds, band.mean)
        colour = lines[-1].get_color()
        ax.fill_between(band.rounds, band.low, band.high, color=colour, alpha=0.2, linewidth=0)
    ax.set(xlabel="round", ylabel=quantity.replace("_", "-"), title=_literal(title))
    # A space keeps Matplotlib from hiding a name that starts with an underscore.
    ax.legend(lines, [f" {_literal(name)}" for name in curves], frameon=False)
    return ax


def weights(trace: Curves, ax: Axes | None) -> Axes:
    """See `Trace.plot_weights`."""
    ax = _axes(ax)
    named = _most_weighted(trace)
    shares = [(trace.leader_weights * (trace.leaders == expert)).sum(axis=1) for expert in named]
    labels = [f"{expert} (best)" if expert == trace.best else str(expert) for expert in named]
    colours = [f"C{k + (k >= 7)}" for k in range(len(named))]  # C7 is the others' grey.
    if len(named) < len(trace.parents):
        shares.append(np.maximum(0, 1 - sum(shares, np.zeros(len(trace.rounds)))))
        labels.append("others")
        colours.append("0.88")
    ax.stackplot(trace.rounds, shares, labels=labels, colors=colours, linewidth=0)
    ax.set(xlabel="round", ylabel="weight", ylim=(0, 1), title=_title(trace))
    ax.margins(x=0)
    ax.legend(title="expert", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def _most_weighted(trace: Curves) -> Ids:
    """The experts with the most weight over time, in order of birth."""
    is_best = trace.leaders == trace.best
    seen = is_best | (trace.leader_weights >= _VISIBLE_WEIGHT)
    experts, positions = np.unique(trace.leaders[seen], return_inverse=True)
    durations = np.diff(trace.rounds, prepend=0)[:, None]
    areas = np.bincount(positions, (trace.leader_weights * durations)[seen]).astype(np.float64)
    areas[experts == trace.best] = np.inf
    return np.sort(experts[np.argsort(-areas)[:_NAMED_EXPERTS]])


def tree(trace: Curves, ax: Axes | None, max_experts: int) -> Axes:
    """See `Trace.plot_tree`."""
    ax = _axes(ax)
    shown = _thinned(trace, check_count("plot_tree", "max_experts", max_experts, 1, 100_000))
    row = {expert: k for k, expert in enumerate(_depth_first(shown, trace.parents))}
    end = trace.rounds[-1]
    children = [expert for expert in shown if trace.parents[expert] >= 0]
    ax.hlines([row[e] for e in shown], trace.born[shown], end, color=_FAINT, linewidth=0.8)
    ax.vlines(
        trace.born[children],
        [row[trace.parents[child]] for child in children],
        [row[child] for child in children],
        color=_FAINT,
        linewidth=0.8,
    )
    line = _lineage(trace.best, trace.parents)[::-1]
    ax.step(
        [*trace.born[line], end],
        [row[expert] for expert in [*line, trace.best]],
        where="post",
        color="C3",
        label=f"line of the best expert, {trace.best}",
    )
    heavy: Floats = trace.leader_weights[-1][trace.leaders[-1] >= 0]
    ax.scatter(
        np.full(len(heavy), end),
        [row[expert] for expert in trace.leaders[-1][: len(heavy)]],
        s=200 * heavy,
        color="C0",
        linewidth=0,
        zorder=3,
        label="final weight, by area",
    )
    total = len(trace.parents)
    count = f"{total:,}" if len(shown) == total else f"{len(shown):,} of {total:,}"
    ax.set(xlabel="round", ylabel=f"{count} experts", yticks=[], title=_title(trace))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
    return ax


def _lineage(expert: int, parents: Ids) -> list[int]:
    """The expert, its parent, and so on up to a founder."""
    line = []
    while expert >= 0:
        line.append(expert)
        expert = int(parents[expert])
    return line


def _thinned(trace: Curves, max_experts: int) -> list[int]:
    """The best, the heaviest and a sample of the rest, each with its ancestors."""
    kept: set[int] = set()
    for expert in [trace.best, *trace.leaders[-1].tolist()]:
        kept.update(_lineage(expert, trace.parents))
    # Children are drawn apart, or a crowd of founders would hide that anyone branched.
    rng, children = np.random.default_rng(0), np.flatnonzero(trace.parents >= 0)
    total = len(trace.parents)
    for expert in [
        *rng.choice(children, min(len(children), max_experts // 2), replace=False),
        *rng.choice(total, min(total, max_experts), replace=False),
    ]:
        if len(kept) >= max_experts:
            break
        kept.update(_lineage(int(expert), trace.parents))
    return sorted(kept)


def _depth_first(experts: list[int], parents: Ids) -> list[int]:
    """Each expert followed by its descendants, the youngest child first, so no lines cross."""
    children: dict[int, list[int]] = {}
    for expert in experts:
        children.setdefault(int(parents[expert]), []).append(expert)
    order, stack = [], children[-1][::-1]
    while stack:
        order.append(stack.pop())
        stack += children.get(order[-1], [])
    return order


def _title(trace: Curves) -> str:
    return _literal(f"{trace.learner} in {trace.environment}")


def _literal(text: str) -> str:
    """`text` in a form that Matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    assert ax is not None
    return ax
