"""Drawing that the demo and the scorecard share."""

import numpy as np
from matplotlib.axes import Axes

from ..intruders.confusion import Confusion

CLEAN_COLOUR, DEFENDED_COLOUR = "#0072b2", "#d55e00"


def draw_confusion(axes: Axes, confusion: Confusion, title: str) -> None:
    """Each row in percent of its true class."""
    shares = confusion.counts / np.maximum(confusion.counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.005:
            colour = "white" if share > 0.55 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
    # A user's class name is text, even if it holds a dollar sign.
    axes.set_xticks(range(len(confusion.labels)), confusion.labels, rotation=45, parse_math=False)
    axes.set_yticks(range(len(confusion.truths)), confusion.truths, parse_math=False)
    axes.set(xlabel="called", ylabel="sent", title=title)
