"""The figure of an aggregation."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow._extras import require
from hedgerow._types import Floats, Ids
from hedgerow.forecasting.hindsight import Hindsight

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 1000
_COLOURS = [f"C{k}" for k in (0, 1, 2, 3, 4, 5, 6, 8, 9, 7)]


def draw(rule: str, past: Hindsight, weights: Floats | None, top: int) -> "Figure":
    pyplot = require("matplotlib.pyplot", "plot")
    panels = 2 if weights is None else 3
    figure, axes = pyplot.subplots(
        panels, sharex=True, figsize=(9, 2.7 * panels), layout="constrained"
    )
    times, time_label = _time_axis(past)
    shown = _leading_experts(past, weights, top)
    if weights is not None:
        _draw_weights(axes[0], times, weights, shown)
    lines = _draw_losses(axes[-2], axes[-1], times[past.rows], past, shown)
    axes[-1].set_xlabel(time_label)
    for axis in axes:
        axis.margins(x=0)
        axis.spines[["top", "right"]].set_visible(False)

    labels = [rule, "uniform mix", *(str(past.inputs.names[k])[:40] for k in shown)]
    if weights is not None and len(shown) < weights.shape[1]:
        lines.append(axes[0].collections[-1])
        labels.append(f"{weights.shape[1] - len(shown):,} others")
    # Names are set afterwards, so that a leading underscore or a dollar sign is only text.
    legend = figure.legend(lines, ["-"] * len(lines), loc="outside right upper", frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, usetex=False)
    result: Figure = figure
    return result


def _time_axis(past: Hindsight) -> tuple[Any, str]:
    index = past.inputs.frame.index
    if index is not None and index.dtype.kind == "M" and index.is_monotonic_increasing:
        return index.tz_localize(None).to_numpy(), ""
    return np.arange(past.inputs.frame.rows), "row"


def _leading_experts(past: Hindsight, weights: Floats | None, top: int) -> Ids:
    """The best expert, then those with the most weight."""
    totals = past.expert_losses.sum(axis=0)
    merit = -totals if weights is None else weights.sum(axis=0)
    merit[totals.argmin()] = np.inf
    return np.argsort(-merit, kind="stable")[:top]


def _draw_weights(axis: Any, times: Any, weights: Floats, shown: Ids) -> None:
    bands = weights[:, shown]
    bands = np.c_[bands, np.maximum(weights.sum(axis=1) - bands.sum(axis=1), 0)]
    starts = np.arange(0, len(bands), -(-len(bands) // _MOST_POINTS))
    means = np.add.reduceat(bands, starts) / np.diff(starts, append=len(bands))[:, None]
    axis.stackplot(times[starts], means.T, colors=[*_COLOURS[: len(shown)], "0.87"], linewidth=0)
    named = means[:, :-1].sum(axis=1).max()  # Among thousands, even the heaviest are light.
    axis.set(ylabel="weight", ylim=(0, min(1, 2 * named) or 1))


def _draw_losses(
    loss_axis: Any, regret_axis: Any, times: Any, past: Hindsight, shown: Ids
) -> list[Any]:
    """Returns the lines for the legend. An expert asleep loses what the aggregation does."""
    own = past.own_losses
    experts = np.where(past.awake[:, shown], past.expert_losses[:, shown], own[:, None])
    totals = np.c_[own, past.uniform_losses, experts].cumsum(axis=0)
    points = np.unique(np.linspace(0, len(own) - 1, _MOST_POINTS).astype(int))
    times, totals = times[points], totals[points]
    styles: list[dict[str, Any]] = [
        {"color": "black", "linewidth": 2, "zorder": 3},
        {"color": "0.45", "linestyle": "--"},
        *({"color": colour, "linewidth": 1.2} for colour in _COLOURS),
    ]
    lines = []
    for total, style in zip(totals.T, styles, strict=False):
        lines += loss_axis.plot(times, total, **style)
        regret_axis.plot(times, totals[:, 0] - total, **style)
    loss_axis.set_ylabel(f"cumulative {past.loss.name} loss")
    regret_axis.set_ylabel("regret (below 0: ahead)")

    # A curve that has diverged leaves the frame rather than flattening the others.
    sound = totals[-1] <= 30 * max(totals[-1, 0], totals[-1, 1:].min())
    if not sound.all() and totals[-1, 0] > 0:
        kept = totals[:, sound]
        for axis, values in ((loss_axis, kept), (regret_axis, totals[:, :1] - kept)):
            margin = 0.05 * (np.ptp(values) or totals[-1, 0])
            axis.set_ylim(values.min() - margin, values.max() + margin)
    return lines
