"""The figure of a finding."""

from __future__ import annotations

import io
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow._extras import require
from hedgerow._files import replacing
from hedgerow._types import PathLike
from hedgerow.reproduction.curves import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "os^vDPX"


def draw(title: str, panels: list[Panel]) -> Figure:
    """A log-log panel for each sweep, with standard errors and a guide at the claimed slope."""
    count = len(panels)
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    size = (max(6, 4 * columns), 3.4 * rows + 0.4)
    figure: Figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    figure.suptitle(textwrap.fill(title, int(11.5 * size[0])), fontsize=11)
    for index, panel in enumerate(panels, start=1):
        _draw_panel(figure.add_subplot(rows, columns, index), panel)
    return figure


def _draw_panel(ax: Axes, panel: Panel) -> None:
    ax.set(xscale="log", yscale="log", xlabel=panel.x_label, ylabel=panel.y_label)
    for k, curve in enumerate(panel.curves):
        marker = _MARKERS[k % len(_MARKERS)]
        ax.errorbar(curve.x, curve.mean, curve.error, marker=marker, ms=4, label=curve.label)
    for slope, curve, dashes in zip(panel.slopes, panel.curves, ("--", ":"), strict=False):
        # Through the curve's first point, so that any other rate shows as a widening wedge.
        guide = curve.mean[0] * (curve.x / curve.x[0]) ** slope
        ax.plot(curve.x, guide, dashes, color="black", lw=1, zorder=3, label=f"slope {slope:g}")
    low, high = ax.get_ylim()
    # A flat curve should look flat, and the legend needs room above it.
    margin = max(1, np.sqrt(4 * low / high))
    low, high = low / margin, high * margin
    legend_rows = len(panel.curves) + len(panel.slopes)
    columns = 2 if legend_rows > 4 else 1
    ax.set_ylim(low, high * (high / low) ** (0.08 * -(-legend_rows // columns)))
    ax.legend(frameon=False, fontsize=8, loc="upper left", ncols=columns)
    _label_ticks(ax, np.unique(np.concatenate([curve.x for curve in panel.curves])))


def _label_ticks(ax: Axes, x: Any) -> None:
    ticker = require("matplotlib.ticker", "plot")
    if len(x) <= 6:
        ax.set_xticks(x)
    low, high = ax.get_ylim()
    if high / low < 300:
        ax.yaxis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 3, 5) if high / low < 15 else (1, 2, 5))
        )
    ax.minorticks_off()
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(
            lambda value, _: f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
        )


def save(figure: Figure, path: PathLike) -> None:
    """Write the figure as a PNG of few colours, which is a quarter of the usual size."""
    full = io.BytesIO()
    figure.savefig(full, format="png", dpi=90)
    image = require("PIL.Image", "plot")
    small = image.open(full).convert("RGB").quantize(48, image.Quantize.MAXCOVERAGE)
    with replacing(path) as file:
        small.save(file, format="png", optimize=True)
