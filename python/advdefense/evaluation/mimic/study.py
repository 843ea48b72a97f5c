"""Runs the mimic's measurements on the study runner, and sums them up."""

from tabulate import tabulate

from ...defenses.mimic import PAIRS
from ...phy.modulations import MODULATIONS
from ..plots import grouped
from ..stock_receivers import stock_links
from ..stock_receivers.measures import FLOOR_BITS
from ..studies.runner import Point, Row, Run, Study, Summary, run_study
from .links import NARROW, LoopPoint, MimicCostPoint
from .privacy import PLANTED_SHARE, SNR_DB, MimicPrivacyPoint

_CAPTURES, _CONTROL_CAPTURES = 1024, 32  # of each kind; the first gives a deviation of 1.1 points
_LESSONS, _STEPS = 256, 400


def run_mimic_scorecard(run: Run) -> Summary:
    return run_study("scorecard-mimic", Study(points, summarise, lambda rows: {}), run)


def points(run: Run) -> list[Point]:
    if run.quick:
        pair = PAIRS[1]
        return [
            *(
                MimicPrivacyPoint(*pair, 16, 32, 20, control, ("field",))
                for control in (False, True)
            ),
            LoopPoint(*pair, 5, 40_000),
            MimicCostPoint(*pair, 40_000),
        ]
    chosen: list[Point] = []
    for pair in PAIRS:
        links = range(len(stock_links(MODULATIONS[pair[0]])))
        chosen += [
            MimicPrivacyPoint(*pair, _CAPTURES * run.scale, _LESSONS * run.scale, _STEPS),
            MimicPrivacyPoint(*pair, _CONTROL_CAPTURES, _LESSONS, _STEPS, is_control=True),
            MimicCostPoint(*pair, 600_000 * run.scale),
            *(LoopPoint(*pair, index, FLOOR_BITS * run.scale) for index in links),
        ]
    return chosen


def summarise(rows: list[Row]) -> Summary:
    kinds = grouped(rows, lambda row: row["kind"])

    def pair(row: Row) -> str:
        return f"{row['modulation']} as {row['decoy']}"

    def judge(row: Row) -> str:
        return f"{row['intruder']}, {row['samples']} samples"

    def decibels(value: float | None) -> str:
        return "floor" if value is None else f"{value:.1f}"

    controls = {(pair(row), judge(row)): row["accuracy"] for row in kinds["control"]}
    privacy = [
        [name, *(f"{row['accuracy']:.1%} ({controls[pair(row), name]:.0%})" for row in each)]
        for name, each in grouped(kinds["privacy"], judge).items()
    ]
    loops = [
        [pair(row), row["receiver"], row["channel"]]
        + (
            [
                f"{row['timing_width']:.3g}",
                row["carrier_width"],
                f"{row['errors']} in {row['bits']}",
            ]
            if row["carrier_width"]
            else ["floor"]
        )
        for row in kinds["loops"]
    ]
    costs = [
        [pair(row), decibels(row["raw_cost_db"]), decibels(row["coded_cost_db"])]
        for row in kinds["cost"]
    ]
    tables = {
        f"Mimic or real decoy? Retrained judges at {SNR_DB} dB. In brackets, with "
        f"{PLANTED_SHARE:.0%} of the plain signal planted in the mimic": (
            privacy,
            ["judge", *grouped(kinds["privacy"], pair)],
        ),
        "The widest loops with no error floor": (
            loops,
            ["pair", "receiver", "channel", "timing", "carrier", "errors"],
        ),
        "Extra SNR, dB": (
            costs,
            ["pair", f"raw BER of 1%, loops of {NARROW}", "1e-4 behind cc_decoder"],
        ),
    }
    texts = [
        f"{title}\n\n{tabulate(*table, disable_numparse=True)}" for title, table in tables.items()
    ]
    best = max(kinds["privacy"], key=lambda row: row["accuracy"])
    verdict = (
        f"The best judge tells the mimic from its decoy in {best['accuracy']:.1%} of "
        f"{best['verdicts']} verdicts, and chance is 50%."
    )
    data = {"chance": 0.5, "strongest_accuracy": best["accuracy"], **kinds}
    return Summary("\n\n".join([*texts, verdict]), data)
