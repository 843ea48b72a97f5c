"""The scorecard's plots."""

from collections import defaultdict
from statistics import mean
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ...phy.modulations import PAPER_CLASSES
from ..plots import (
    CLEAN_COLOUR,
    DEFENDED_COLOUR,
    draw_chance,
    draw_legend,
    new_figure,
)
from .plan import STRENGTHS
from .summary import main_defenses

_CURVES = (
    ("clean_accuracy", "clean", CLEAN_COLOUR),
    ("relabelled", "relabelled", DEFENDED_COLOUR),
    ("accuracy", "defended", "#009e73"),
)


def draw_all(data: dict[str, Any]) -> dict[str, Figure]:
    # A user's file name is text, even if it holds a dollar sign.
    with rc_context({"text.parse_math": False}):
        figures = {"spectra": _spectra(data)}
        if main_defenses(data):
            figures["accuracy"] = _accuracy(data)
        if any(f"{name} at {STRENGTHS[0]:g}" in data["defenses"] for name in data["defenses"]):
            figures["strength"] = _strength(data)
    return figures


def _accuracy(data: dict[str, Any]) -> Figure:
    """A row for each defence, and a column for each kind of intruder, its members averaged."""
    panels: dict[tuple[str, str], dict[float, list]] = defaultdict(lambda: defaultdict(list))
    defenses = main_defenses(data)
    for row in data["privacy"]:
        if (
            row["sps"] == 8
            and row["credited"]
            and row["defense"] in defenses
            and row["group"] != "tuning"
        ):
            is_alone = row["group"] in ("patient", "yours") or (
                row["group"] == "unseen" and not row["binding"]
            )
            kind = row["intruder"] if is_alone else row["group"]
            panels[row["defense"], kind][row["snr_db"]].append(row)
    kinds = list(dict.fromkeys(kind for _, kind in panels))
    figure = new_figure(2.1 * len(kinds), 0.8 + 1.8 * len(defenses))
    grid = figure.subplots(len(defenses), len(kinds), sharex=True, sharey=True, squeeze=False)
    for (defense, kind), by_snr in panels.items():
        axes = grid[defenses.index(defense), kinds.index(kind)]
        for key, label, colour in _CURVES:
            values = [100 * mean(row[key] for row in rows) for rows in by_snr.values()]
            axes.plot(list(by_snr), values, "o-", ms=3, color=colour, label=label)
        draw_chance(axes, next(iter(by_snr.values()))[0]["classes"])
        axes.set(
            ylim=(0, 102),
            title=kind if defense == defenses[0] else "",
            ylabel=f"{defense}, %",
            xlabel="SNR, dB",
        )
        axes.label_outer()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _strength(data: dict[str, Any]) -> Figure:
    figure = new_figure(6.5, 4)
    axes = figure.subplots()
    for name in data["defenses"]:
        if f"{name} at {STRENGTHS[0]:g}" not in data["defenses"]:
            continue
        labels = {0: "none", 1: name} | {
            strength: f"{name} at {strength:g}" for strength in STRENGTHS
        }
        points = {s: data["defenses"][label] for s, label in sorted(labels.items())}
        points = {
            s: point for s, point in points.items() if point["link_cost_worst_db"] is not None
        }
        costs = [point["link_cost_worst_db"] for point in points.values()]
        for kind, style in (("worst", "s--"), ("mean", "o-")):
            values = [100 * point[f"unseen_relabelled_{kind}"] for point in points.values()]
            axes.plot(costs, values, style, label=f"{name}, {kind} of the unseen intruders")
        for strength, place in zip(points, zip(costs, values, strict=True), strict=True):
            axes.annotate(f"{strength:g}", place, xytext=(-6, -14), textcoords="offset points")
    draw_chance(axes, len(PAPER_CLASSES))
    axes.set(
        xlabel="link cost of the worst modulation, dB",
        ylabel="relabelled accuracy, %",
        ylim=(0, 102),
    )
    axes.set_title("Privacy against link cost, at each strength")
    axes.legend()
    return figure


def _spectra(data: dict[str, Any]) -> Figure:
    shown = ("none", *main_defenses(data), "keyed")
    rows = [row for row in data["costs"] if row["defense"] in shown]
    modulations = [
        m for m in ("GFSK", "QPSK", "QAM16") if any(row["modulation"] == m for row in rows)
    ]
    figure = new_figure(1 + 4 * len(modulations), 3.5)
    for axes, modulation in zip(
        figure.subplots(1, len(modulations), squeeze=False)[0], modulations, strict=True
    ):
        for row in (row for row in rows if row["modulation"] == modulation):
            axes.plot(
                *row["spectrum"],
                lw=0.8,
                color=f"C{shown.index(row['defense'])}",
                label=row["defense"],
            )
        axes.set(title=modulation, xlabel="cycles a symbol", ylabel="dB", ylim=(-70, 20))
    draw_legend(figure, axes)
    return figure
