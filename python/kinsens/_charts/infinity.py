"""The place of the steady state on an axis of time: a strip at the end, labelled ∞."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from kinsens._base.labels import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

SIGN = "∞"
WIDTH = 0.08  # of the strip, as a share of the chart
_GAP = 0.025
_NAME = "steady state"


def right_edge(ax: Axes) -> float:
    """Of the chart with its strip, if it has one, as a share of the axes."""
    return 1 + (_GAP + WIDTH) * any(child.get_label() == _NAME for child in ax.child_axes)


def strip(ax: Axes) -> Axes:
    """Axes of its own, so that the axis of time can be zoomed or made logarithmic. They share the vertical one."""
    for child in ax.child_axes:
        if child.get_label() == _NAME:
            return cast("Axes", child)
    side = ax.inset_axes((1 + _GAP, 0, WIDTH, 1), sharey=ax, label=_NAME, facecolor="#F2F2F2")
    side.set_xlim(-1, 1)
    side.set_xticks([0], [SIGN], fontsize="large")
    side.tick_params(axis="y", which="both", left=False, labelleft=False)
    side.yaxis.get_offset_text().set_visible(False)
    side.spines[["top", "right", "left"]].set_visible(False)
    return side


def places(count: int) -> Floats:
    """Across the strip, so that equal values do not hide each other."""
    return np.linspace(-0.8, 0.8, count + 2)[1:-1]


def mark(ax: Axes, values: Floats, colors: Sequence[str]) -> None:
    """A dot for each steady value, and an arrowhead at the edge for one that grows without bound."""
    side = strip(ax)
    for x, value, color in zip(places(len(values)), values, colors, strict=True):
        if np.isinf(value):
            edge, head = (1, "^") if value > 0 else (0, "v")
            side.plot(x, edge, head, color=color, transform=side.get_xaxis_transform(), clip_on=False)
        else:
            side.plot(x, value, "o", color=color, markersize=5)


def label_last_cell(axis: Axis, edges: Floats) -> None:
    """Where the last cell of a map is the steady state."""
    finite = axis.get_major_locator().tick_values(edges[0], edges[-2]) if len(edges) > 2 else []
    ticks = [tick for tick in finite if edges[0] <= tick <= edges[-2] + 1e-9 * (edges[-2] - edges[0])]
    axis.set_ticks([*ticks, (edges[-2] + edges[-1]) / 2], [*(f"{tick:g}" for tick in ticks), SIGN])
