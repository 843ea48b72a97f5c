"""The scorecard's plots."""

from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....phy.modulations import PAPER_CLASSES
from ...plots import draw_chance, draw_legend, grouped, new_figure
from ...studies.runner import Row
from ..plan import STRENGTHS
from .comparison import KINDS, main_defenses, score

_COMMON_MODULATION = "QPSK"  # every defence is costed on it, and none breaks it
_PERCENT = {"ylim": (0, 104), "ylabel": "named rightly, %"}


def draw_all(data: dict[str, Any]) -> dict[str, Figure]:
    # A user's file name is text, even if it holds a dollar sign.
    with rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figures = {
            "privacy-and-cost": _privacy_and_cost(data),
            "listening": _listening(data),
            "accuracy": _accuracy(data),
            "spectra": _spectra(data),
        }
        if swept := [n for n in data["defenses"] if f"{n} at {STRENGTHS[0]:g}" in data["defenses"]]:
            figures["strength"] = _strength(data, swept)
    return figures


def _styles(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """A defence has one look in every plot, and with a decoy it keeps its colour."""
    names = main_defenses(data)
    plain = [name for name in names if not name.endswith(" with decoy")]
    styles = {"none": {"color": "black", "marker": "x", "ls": "-", "label": "no defence"}}
    for name in names:
        colour = f"C{plain.index(name.removesuffix(' with decoy'))}"
        look = {"marker": "o", "ls": "-"} if name in plain else {"marker": "^", "ls": "--"}
        styles[name] = {"color": colour, "label": name} | look
    return styles


def _headline_rows(data: dict[str, Any], kind: str) -> dict[str, list[Row]]:
    rows = (r for r in data["strongest"] if r["listener_kind"] == kind and r["class_set"] != "all")
    return grouped(rows, lambda row: row["defense"])


def _three_panels() -> tuple[Figure, list[Axes]]:
    figure = new_figure(11, 3.6)
    panels = figure.subplots(1, len(KINDS), sharey=True)
    for axes, kind in zip(panels, KINDS.values(), strict=True):
        draw_chance(axes, len(PAPER_CLASSES))
        axes.set(title=f"The best {kind} listener", **_PERCENT)
        axes.label_outer()
    return figure, panels


def _privacy_and_cost(data: dict[str, Any]) -> Figure:
    figure, ready = new_figure(11, 4), _headline_rows(data, "ready-made")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    costs = {
        r["defense"]: r["link_cost_db"]
        for r in data["costs"]
        if r["modulation"] == _COMMON_MODULATION
    }
    for name, style in _styles(data).items():
        if costs[name] is None:
            continue
        overview = data["defenses"][name]
        accuracies = max(row["accuracy"] for row in ready[name]), overview["strongest_accuracy"]
        face = "none" if overview["link_cost_worst_db"] is None else style["color"]
        for axes, accuracy in zip(panels, accuracies, strict=True):
            axes.plot(
                costs[name], 100 * accuracy, **style | {"ls": "", "ms": 9, "mfc": face, "mew": 1.6}
            )
    titles = ("The best ready-made classifier", "The strongest listener of all")
    for axes, title in zip(panels, titles, strict=True):
        draw_chance(axes, len(PAPER_CLASSES))
        axes.set(
            title=title, xlabel=f"extra energy per bit for {_COMMON_MODULATION}, dB", **_PERCENT
        )
        axes.label_outer()
    draw_legend(figure, panels[0])
    return figure


def _listening(data: dict[str, Any]) -> Figure:
    figure, panels = _three_panels()
    for axes, kind in zip(panels, KINDS.values(), strict=True):
        curves = _headline_rows(data, kind)
        for name, style in _styles(data).items():
            rows = curves.get(name, [])
            points = [row["samples"] for row in rows], [100 * row["accuracy"] for row in rows]
            axes.plot(*points, ms=4, **style)
        axes.set_xscale("log", base=2)
        ticks = [128, 1024, 8192, 65536][: 3 + (kind == "adapted" and bool(data["keyed"]))]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.set_xlabel("samples heard, at 8 a symbol")
    draw_legend(figure, panels[0])
    return figure


def _accuracy(data: dict[str, Any]) -> Figure:
    """Each listener hears one window of its own length."""
    figure, panels = _three_panels()
    rows = [row for row in data["privacy"] if row["sps"] == 8 and row["credited"]]
    curves = grouped(rows, lambda row: (row["group"], row["defense"]))
    for axes, group in zip(panels, KINDS, strict=True):
        for name, style in _styles(data).items():
            by_snr = grouped(curves.get((group, name), []), lambda row: row["snr_db"])
            if len(snrs_db := sorted(by_snr)) > 1:
                best = [100 * max(map(score, by_snr[snr_db])) for snr_db in snrs_db]
                axes.plot(snrs_db, best, ms=4, **style)
        axes.set_xlabel("SNR per sample, dB")
    draw_legend(figure, panels[0])
    return figure


def _strength(data: dict[str, Any], names: list[str]) -> Figure:
    figure = new_figure(8, 3.6)
    axes = figure.subplots()
    costs = {
        r["defense"]: r["link_cost_db"]
        for r in data["costs"]
        if r["modulation"] == _COMMON_MODULATION
    }
    curves = {
        "strongest_accuracy": "the strongest listener",
        "unseen_relabelled_worst": "the best unseen",
        "unseen_relabelled_mean": "the mean of the unseen",
    }
    for name in names:
        labels = {0.0: "none", 1.0: name} | {s: f"{name} at {s:g}" for s in STRENGTHS}
        labels = {s: label for s, label in sorted(labels.items()) if costs[label] is not None}
        places = [costs[label] for label in labels.values()]
        for key, words in curves.items():
            values = [100 * data["defenses"][label][key] for label in labels.values()]
            axes.plot(places, values, "o-", ms=4, label=f"{name}: {words}")
        for strength, place in zip(labels, zip(places, values, strict=True), strict=True):
            axes.annotate(f"{strength:g}", place, xytext=(-6, -14), textcoords="offset points")
    draw_chance(axes, len(PAPER_CLASSES))
    axes.set(xlabel=f"extra energy per bit for {_COMMON_MODULATION}, dB", **_PERCENT)
    draw_legend(figure, axes)
    return figure


def _spectra(data: dict[str, Any]) -> Figure:
    styles = _styles(data)
    rows = [row for row in data["costs"] if styles.get(row["defense"], {}).get("ls") == "-"]
    panels = grouped(rows, lambda row: row["modulation"])
    shown = [name for name in ("GFSK", "QPSK", "QAM16") if name in panels]
    figure = new_figure(2.6 + 2.8 * len(shown), 3.2)
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        for row in panels[name]:
            axes.plot(*row["spectrum"], lw=0.8, **styles[row["defense"]] | {"marker": ""})
        axes.set(title=name, xlabel="cycles a symbol", ylabel="dB", ylim=(-70, 20))
    draw_legend(figure, axes)
    return figure
