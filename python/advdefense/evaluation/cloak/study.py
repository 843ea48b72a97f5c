"""Runs the cloak's measurements on the study runner, and sums them up."""

from typing import Any

from matplotlib.figure import Figure
from tabulate import tabulate

from ...intruders.model_files import load_classifier
from ...pretrained import SURROGATES, UNSEEN, VALIDATION
from ..plots import CLEAN_COLOUR, DEFENDED_COLOUR, draw_legend, grouped, new_figure
from ..studies.runner import Point, Row, Run, Study, Summary, run_study
from .costs import COST_SNRS_DB, RESAMPLED_SNR_DB, CostPoint
from .inputs import INPUTS
from .links import CASES, LinkPoint
from .motion import CHANNELS, PACKET_BITS, MotionPoint
from .motion import SNR_DB as MOTION_SNR_DB
from .privacy import SNR_DB, PrivacyPoint

CHANCE = 1 / len(INPUTS)
_BANDWIDTHS = (0.16, 0.35, 0.7)
# Of each input. The accuracy at the longest listening time then has a deviation of 0.8 points,
# and of 1.2 for the listeners on features, which are slower.
_CAPTURES, _FEATURE_CAPTURES, _CONTROL_CAPTURES = 80, 40, 8
_STEPS = 200  # of retraining


def run_cloak_scorecard(run: Run) -> Summary:
    return run_study("scorecard-cloak", Study(points, summarise, plot), run)


def networks() -> tuple[str, ...]:
    """One shipped network of each architecture and window: the one that knows most modulations."""
    cards = {name: load_classifier(name).card for name in (*SURROGATES, *VALIDATION, *UNSEEN)}
    names = sorted(cards, key=lambda name: len(cards[name].classes))
    best = {(cards[n].architecture, cards[n].window): n for n in names if cards[n].sps == 8}
    return tuple(best.values())


def points(run: Run) -> list[Point]:
    if run.quick:
        return [
            *(PrivacyPoint(group, on, 2, 30) for group in (("field",), ()) for on in (True, False)),
            CostPoint(_BANDWIDTHS[-1], 40),
            *(LinkPoint(name, 20_000) for name in CASES),
            *(MotionPoint(name, 20) for name in CHANNELS),
        ]
    names = networks()
    groups = (names[::2], names[1::2], ())
    return [
        *(
            PrivacyPoint(
                group,
                True,
                (_CAPTURES if group else _FEATURE_CAPTURES) * run.scale,
                _STEPS * run.scale,
            )
            for group in groups
        ),
        *(PrivacyPoint(group, False, _CONTROL_CAPTURES, _STEPS * run.scale) for group in groups),
        *(CostPoint(bandwidth, 300 * run.scale) for bandwidth in _BANDWIDTHS),
        *(LinkPoint(name, 300_000 * run.scale) for name in CASES),
        *(MotionPoint(name, 4000 * run.scale) for name in CHANNELS),
    ]


def _listeners(rows: list[Row]) -> list[dict[str, Any]]:
    """For each: its longest listening time, and its best accuracy at any shorter one."""
    heard = grouped((row for row in rows if "intruder" in row), lambda row: row["intruder"])
    results = []
    for name, each in heard.items():
        by_kind = grouped(sorted(each, key=lambda row: row["samples"]), lambda row: row["kind"])
        *shorter, longest = by_kind["cloaked"]
        results.append(
            {key: longest[key] for key in ("samples", "verdicts", "accuracy", "low", "high")}
            | {"intruder": name, "clean_accuracy": by_kind["bare"][-1]["accuracy"]}
            | {"shorter_accuracy": max((row["accuracy"] for row in shorter), default=None)}
        )
    return results


def summarise(rows: list[Row]) -> Summary:
    kinds, listeners = grouped(rows, lambda row: row["kind"]), _listeners(rows)
    strongest = max(kinds["cloaked"], key=lambda row: row["accuracy"])
    privacy = [
        [
            row["intruder"],
            row["samples"],
            f"{row['clean_accuracy']:.1%}",
            f"{row['accuracy']:.1%} ({row['low']:.1%} to {row['high']:.1%})",
            "" if row["shorter_accuracy"] is None else f"{row['shorter_accuracy']:.1%}",
        ]
        for row in listeners
    ]
    labels = {f"cost_db_at_{snr_db}": f"extra energy at {snr_db} dB, dB" for snr_db in COST_SNRS_DB}
    labels |= {
        "resampled_cost_db": f"at {RESAMPLED_SNR_DB} dB and 50 ppm, by the stock resampler",
        "error_db": "error with no noise, dB",
        "multipath_error_db": "the same with multipath, dB",
        "width": "99.9% width, in bandwidths",
        "peak_to_average_db": "peak to average (99.9%), dB",
        "lowest_snr_db": "lowest SNR for 9 frames in 10, dB",
        "lowest_burst_snr_db": "the same for a stranger's lone frames, dB",
        "frame_samples": "frame, samples",
        "delay_samples": "delay, samples",
    }
    costs = [
        [label, *(_number(row[key]) for row in kinds["cost"])] for key, label in labels.items()
    ]
    links = [
        [
            row["link"],
            row["snr_db"],
            f"{row['bare']:.2g}",
            f"{row['cloaked']:.2g}",
            f"{row['count']} {row['unit']}",
        ]
        for row in kinds["link"]
    ]
    motion = [
        [row["channel"], f"{row['bare']:.1%}", f"{row['cloaked']:.1%}", row["packets"]]
        for row in kinds["motion"]
    ]
    tables = {
        f"The cloak: retrained listeners on {len(INPUTS)} inputs at {SNR_DB} dB": (
            privacy,
            ["listener", "samples", "bare", "cloaked (95% interval)", "best on fewer samples"],
        ),
        "What it costs. The first three rows have no clock offset": (
            costs,
            ["bandwidth", *(str(row["bandwidth"]) for row in kinds["cost"])],
        ),
        "Stock links at equal power: the share of bits or packets lost, or the audio's error": (
            links,
            ["link", "SNR in band, dB", "bare", "cloaked", "of"],
        ),
        f"Stock GMSK at {MOTION_SNR_DB} dB a sample: packets of {PACKET_BITS} bits lost": (
            motion,
            ["channel, in bandwidths", "bare", "cloaked", "of"],
        ),
    }
    texts = [
        f"{title}\n\n{tabulate(*table, disable_numparse=True)}" for title, table in tables.items()
    ]
    verdict = (
        f"Behind the cloak the best listener is right on {strongest['accuracy']:.1%} of "
        f"{strongest['verdicts']} verdicts, and chance is {CHANCE:.1%}."
    )
    data = {
        "inputs": INPUTS,
        "chance": CHANCE,
        "strongest_accuracy": strongest["accuracy"],
        "listeners": listeners,
        "costs": kinds["cost"],
        "links": kinds["link"],
        "motion": kinds["motion"],
    }
    return Summary("\n\n".join([*texts, verdict]), data)


def _number(value: float | None) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def plot(rows: list[Row]) -> dict[str, Figure]:
    listeners = _listeners(rows)[::-1]
    figure = new_figure(9, 1.5 + 0.25 * len(listeners))
    axes, names = figure.subplots(), [row["intruder"] for row in listeners]
    for key, label, colour in (
        ("clean_accuracy", "bare", CLEAN_COLOUR),
        ("accuracy", "cloaked", DEFENDED_COLOUR),
    ):
        axes.plot([100 * row[key] for row in listeners], names, "o", color=colour, label=label)
    low, high = ([100 * row[key] for row in listeners] for key in ("low", "high"))
    axes.hlines(names, low, high, color=DEFENDED_COLOUR)
    axes.axvline(100 * CHANCE, color="grey", ls=":", lw=1, label="chance")
    axes.set(xlim=(0, 102), xlabel=f"accuracy on {len(INPUTS)} inputs after retraining, %")
    draw_legend(figure, axes)
    return {"listeners": figure}
