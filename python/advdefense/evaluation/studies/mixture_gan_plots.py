"""The figures of the mixture-GAN study."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...resilience.frames import CLASSES
from ...resilience.methods import DEFAULT_METHOD, METHODS
from .runner import Row


def select(rows: list[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def plot(rows: list[Row]) -> dict[str, Figure]:
    return {"confusion": _confusion(rows), "strength": _strength(rows), "samples": _samples(rows)}


def _confusion(rows: list[Row]) -> Figure:
    figure = Figure((9, 3.2), layout="constrained")
    panels = {
        "Clean": ("undefended", "clean"),
        "Attacked": ("undefended", "fgsm"),
        "Defended": (DEFAULT_METHOD, "fgsm"),
    }
    for axes, (title, (method, attack)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        row = select(rows, part="table", method=method, attack=attack)[0]
        shares = np.array(row["confusion"]) / np.sum(row["confusion"], 1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (truth, label), share in np.ndenumerate(shares):
            colour = "white" if share > 0.5 else "black"
            axes.text(label, truth, f"{100 * share:.1f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(CLASSES)), CLASSES)
        axes.set_yticks(range(len(CLASSES)), CLASSES)
        axes.set(title=f"{title}: {row['accuracy']:.1%}", xlabel="Named, % of row")
    figure.axes[0].set_ylabel("Sent")
    return figure


def _strength(rows: list[Row]) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    panels = {"curve": "Black-box FGSM", "white-box": "White-box PGD"}
    for axes, (part, title) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for method, marker in zip(METHODS, "osv^DP*Xph", strict=False):
            line = select(rows, part=part, method=method)
            strengths, accuracies = ([row[key] for row in line] for key in ("psr_db", "accuracy"))
            axes.plot(strengths, accuracies, marker=marker, markersize=4, label=method)
        axes.set(title=title, xlabel="Perturbation-to-signal ratio, dB", ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Accuracy")
    figure.axes[0].legend(fontsize="small", loc="lower left")
    return figure


def _samples(rows: list[Row]) -> Figure:
    """A row for each generator, and a constellation for each of its frames."""
    generators = select(rows, part="collapse")
    columns = len(generators[0]["symbols"])
    figure = Figure((1.05 * columns + 0.4, 1.05 * len(generators)), layout="constrained")
    for line, row in zip(figure.subplots(len(generators), columns), generators, strict=True):
        for axes, symbols in zip(line, row["symbols"], strict=True):
            axes.plot(*np.transpose(symbols), ".", markersize=2)
            axes.set(xlim=(-1.7, 1.7), ylim=(-1.7, 1.7), xticks=[], yticks=[], aspect="equal")
        line[0].set_ylabel(row["generator"].replace(", ", ",\n"), fontsize="small")
    return figure
