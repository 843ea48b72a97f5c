"""Accuracy and BER against SNR, with a panel for each modulation."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...evaluation.plots import CLEAN_COLOUR, DEFENDED_COLOUR, grouped, new_figure
from ...recordings.truth import CLEAN
from .rows import Row

MOST_PANELS = 24
_COLUMNS = 3
_COLOURS = (DEFENDED_COLOUR, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c564b")
_INTRUDER_STYLES = (
    ("-", "o"),
    ("--", "s"),
    (":", "D"),
    ("-.", "^"),
    ((0, (6, 2, 1, 2, 1, 2)), "P"),
)
_HOLLOW = {"ls": "", "marker": "o", "mfc": "white"}
_LONGEST_LABEL = 60  # characters


def accuracy_figure(rows: list[Row]) -> Figure | None:
    rows = [row for row in rows if row["intruder_snr_db"] is not None]
    if not rows:
        return None
    colours, names = _colours(rows), list(rows[0]["intruders"])
    styles = {name: _INTRUDER_STYLES[i % len(_INTRUDER_STYLES)] for i, name in enumerate(names)}
    figure, panels = _panels(rows, "SNR at the intruder, dB", "intruder's accuracy, %")
    for axes, panel in panels:
        for defense, curve in _curves(panel, "intruder_snr_db"):
            for name, (dashes, marker) in styles.items():
                scores = [(row["intruder_snr_db"], row["intruders"][name]) for row in curve]
                marks = [
                    (snr, 100 * x["accuracy"], marker, x["is_evidence"])
                    for snr, x in scores
                    if x["verdicts"]
                ]
                _draw(axes, marks, colours[defense], dashes)
        axes.set_ylim(-4, 104)
    keys = {name: {"ls": dashes, "marker": marker} for name, (dashes, marker) in styles.items()}
    _legend(figure, colours, [*keys.items(), ("proves nothing", _HOLLOW)])
    return figure


def ber_figure(rows: list[Row]) -> Figure | None:
    colours = _colours(rows)
    rows = [row for row in rows if row["bits"] and row["snr_db"] is not None]
    if not rows:
        return None
    # A logarithmic axis has no 0, so that gets the decade under the lowest BER that could show.
    lowest = math.floor(math.log10(min(row["ber"] or 1 / row["bits"] for row in rows)))
    floor, decades = 10.0 ** (lowest - 1), range(lowest, 1)
    figure, panels = _panels(rows, "SNR at the receiver, dB", "BER after decoding")
    for axes, panel in panels:
        for defense, curve in _curves(panel, "snr_db"):
            marks = [(x["snr_db"], x["ber"] or floor, "o", not x["faults"]) for x in curve]
            _draw(axes, marks, colours[defense], "-")
            wrong = [row for row in curve if row["errors"]]
            snrs, lows, highs = ([x[k] for x in wrong] for k in ("snr_db", "ber_low", "ber_high"))
            axes.vlines(snrs, np.maximum(lows, floor), highs, color=colours[defense], alpha=0.4)
        axes.set(yscale="log", ylim=(floor / 2, 1))
        ticks = [floor, *(10.0**decade for decade in decades)]
        axes.set_yticks(ticks, ["0", *(f"$10^{{{decade}}}$" for decade in decades)])
        axes.minorticks_off()
    _legend(figure, colours, [("proves nothing", _HOLLOW)])
    return figure


def _colours(rows: list[Row]) -> dict[str, str]:
    names = dict.fromkeys(row["defense"] for row in rows)
    others = sorted(name for name in names if name != CLEAN)
    return {CLEAN: CLEAN_COLOUR} | {x: _COLOURS[i % len(_COLOURS)] for i, x in enumerate(others)}


def _panels(rows: list[Row], across: str, up: str) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    groups = list(grouped(rows, lambda row: row["modulation"]).items())[:MOST_PANELS]
    columns = 2 if len(groups) == 4 else min(len(groups), _COLUMNS)
    lines = math.ceil(len(groups) / columns)
    figure, panels = new_figure(2.4 + 3.6 * columns, 0.4 + 3.2 * lines), []
    for index, (modulation, group) in enumerate(groups):
        axes = figure.add_subplot(lines, columns, index + 1)
        axes.set_title(_short(modulation), parse_math=False)
        axes.set(xlabel=across, ylabel="" if index % columns else up)
        axes.grid(alpha=0.3)
        panels.append((axes, group))
    return figure, panels


def _curves(rows: list[Row], snr: str) -> list[tuple[str, list[Row]]]:
    """One for each defence, and no line from one experiment to another."""
    groups = grouped(sorted(rows, key=lambda x: x[snr]), lambda x: (x["defense"], x["experiment"]))
    return [(defense, curve) for (defense, _), curve in groups.items()]


def _draw(
    axes: Axes, marks: list[tuple[float, float, str, bool]], colour: str, dashes: Any
) -> None:
    """Each mark is its place, its shape, and whether it is filled."""
    # The clean curve is larger and underneath, so that it shows where a defended one covers it.
    size, layer = (8, 2) if colour == CLEAN_COLOUR else (4.5, 3)
    style: dict[str, Any] = {"color": colour, "zorder": layer}
    axes.plot([x for x, *_ in marks], [y for _, y, *_ in marks], ls=dashes, lw=size / 4, **style)
    for (marker, is_filled), group in grouped(marks, lambda mark: mark[2:]).items():
        face = colour if is_filled else "white"
        places = [x for x, *_ in group], [y for _, y, *_ in group]
        axes.plot(*places, ls="", marker=marker, ms=size, mfc=face, **style)


def _legend(
    figure: Figure, colours: dict[str, str], keys: list[tuple[str, dict[str, Any]]]
) -> None:
    entries = [(name, Line2D([], [], color=colour, lw=3)) for name, colour in colours.items()]
    entries += [(name, Line2D([], [], color="#555555", ms=5, **style)) for name, style in keys]
    handles = [handle for _, handle in entries]
    legend = figure.legend(handles, ["x"] * len(entries), loc="outside right upper", frameon=False)
    # Set afterwards, since a legend would drop a label with a leading underscore.
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=_short(name), parse_math=False)


def _short(label: str) -> str:
    text = "".join(x if x.isprintable() else " " for x in label)
    return textwrap.fill(text if len(text) <= _LONGEST_LABEL else f"…{text[-_LONGEST_LABEL:]}", 26)
