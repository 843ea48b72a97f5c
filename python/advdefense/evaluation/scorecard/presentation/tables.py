"""The scorecard's tables, in the sections of its report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ....phy.modulations import MODULATIONS
from ...plots import grouped
from ...studies.runner import Row
from ..costs import FLOOR_MARGIN_DB
from ..keyed_privacy import LENGTHS, SNR_DB
from ..privacy import HEADLINE_SNR_DB
from .comparison import KINDS, class_count, main_defenses

_GROUP_ORDER = ("surrogate", "tuning", "unseen", "yours", "resilient", "patient", "retrained")
_QUOTED_TIMES = (128, 1024, 8192)  # samples
CLASS_SETS = {"paper": "the paper's eight modulations", "all": "all that the generator covers"}


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    labels: int = 1  # the columns that hold words, which come first


@dataclass(frozen=True)
class Section:
    key: str  # by which the page finds its introduction and its plots
    tables: list[Table]


def sections(data: dict[str, Any]) -> list[Section]:
    """The overview comes first. Empty tables and sections are left out."""
    views = sorted(
        {(row["sps"], row["class_set"]) for row in data["listening"]},
        key=lambda view: (view[0] != 8, view[0], view[1] != "paper"),
    )
    found = {
        "overview": [_overview(data)],
        "listening": [_strongest(data, class_set) for class_set in CLASS_SETS],
        "link": _link_tables(data),
        "stock": [_stock(rows) for rows in grouped(data["stock"], lambda r: r["defense"]).values()],
        "keyed": [_keyed(data["keyed"])] if data["keyed"] else [],
        "intruders": [_intruders(data, *view) for view in views],
        "signal": _signal_tables(data),
    }
    filled = {key: [table for table in tables if table.rows] for key, tables in found.items()}
    return [Section(key, tables) for key, tables in filled.items() if tables]


def _decibels(value: float | None) -> str:
    return "floor" if value is None else f"{value:.1f}"


def _speed(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"


def _overview(data: dict[str, Any]) -> Table:
    body = []
    for name in main_defenses(data):
        row = data["defenses"][name]
        low, high = row["spr_lowest_db"], row["spr_highest_db"]
        body.append(
            [
                name,
                f"{row['strongest_listener']}, {row['strongest_samples']:,} samples",
                f"{row['strongest_accuracy']:.0%} ({row['strongest_clean_accuracy']:.0%})",
                f"{row['unseen_relabelled_mean']:.0%} ({row['unseen_clean_accuracy']:.0%})",
                _decibels(row["link_cost_worst_db"]),
                "" if low is None else f"{low:.1f} to {high:.1f}",
                _speed(data["speed"].get(name)),
            ]
        )
    return Table(
        "Each defence against its strongest listener. In brackets: with no defence",
        [
            "defence",
            "strongest listener",
            "its accuracy",
            "mean of unseen",
            "worst cost, dB",
            "SPR, dB",
            "speed over PGD",
        ],
        body,
        labels=2,
    )


def _strongest(data: dict[str, Any], class_set: str) -> Table:
    cells = {
        (row["defense"], row["listener_kind"], row["samples"]): f"{row['accuracy']:.0%}"
        for row in data["strongest"]
        if row["class_set"] == class_set
    }
    columns = [
        (kind, time)
        for kind in KINDS.values()
        for time in _QUOTED_TIMES
        if ("none", kind, time) in cells
    ]
    names = [
        name for name in ("none", *main_defenses(data)) if any(key[0] == name for key in cells)
    ]
    return Table(
        f"The best listener of each kind, by samples heard, on {CLASS_SETS[class_set]}. "
        f"Chance is {1 / class_count(data, class_set):.1%}",
        ["defence", *(f"{kind} {time:,}" for kind, time in columns)],
        [[name, *(cells.get((name, *column), "") for column in columns)] for name in names],
    )


def _intruders(data: dict[str, Any], sps: int, class_set: str) -> Table:
    rows = [
        row
        for row in data["listening"]
        if (row["sps"], row["class_set"], row["samples"]) == (sps, class_set, row["window"])
    ]
    cells = {(row["intruder"], row["defense"]): row for row in rows}
    defenses = [name for name in main_defenses(data) if any(row["defense"] == name for row in rows)]
    cleans = [row for row in rows if row["defense"] == "none"]
    body = []
    for clean in sorted(cleans, key=lambda row: _GROUP_ORDER.index(row["group"])):
        is_partial = clean["classes"] < class_count(data, class_set)
        name = clean["intruder"] + f" ({clean['classes']} classes)" * is_partial
        texts = [
            f"{row['accuracy']:.0%} / {row['relabelled']:.0%}" if row["credited"] else "no credit"
            for row in (cells[clean["intruder"], defense] for defense in defenses)
        ]
        body.append(
            [clean["group"], name, f"{clean['window']:,}", f"{clean['accuracy']:.0%}", *texts]
        )
    heard = [
        max(row["verdicts"] * row["window"] for row in rows if row["defense"] == name)
        for name in ("none", *defenses)
    ]
    return Table(
        f"Accuracy / relabelled accuracy on {CLASS_SETS[class_set]}, at {HEADLINE_SNR_DB} dB and "
        f"{sps} samples per symbol",
        ["group", "intruder", "window", "clean", *defenses],
        [*body, ["", "samples heard", "", *(f"{count:,}" for count in heard)]],
        labels=2,
    )


def _by_modulation(title: str, rows: list[Row], text: Callable[[Row], str]) -> Table:
    modulations = [name for name in MODULATIONS if any(row["modulation"] == name for row in rows)]
    cells = {(row["defense"], row["modulation"]): text(row) for row in rows}
    return Table(
        title,
        ["", *modulations],
        [
            [name, *(cells.get((name, modulation), "") for modulation in modulations)]
            for name in dict.fromkeys(row["defense"] for row in rows)
        ],
    )


def _split_costs(data: dict[str, Any]) -> tuple[list[Row], list[Row]]:
    """The rows of the undefended links, and of the others."""
    sides = grouped(data["costs"], lambda row: row["defense"] in ("none", "ideal"))
    return sides[True], sides.get(False, [])


def _link_tables(data: dict[str, Any]) -> list[Table]:
    plain, defended = _split_costs(data)

    def marked(key: str) -> Callable[[Row], str]:
        return lambda row: _decibels(row[key]) + "*" * (row["link"] == "ideal" != row["defense"])

    return [
        _by_modulation(
            "Link cost: the extra energy per bit, in dB, for a coded BER of 1e-4",
            defended,
            marked("link_cost_db"),
        ),
        _by_modulation("Eb/N0 that the clean signal needs, in dB", plain, marked("eb_n0_db")),
        _by_modulation("The same as SNR per sample, in dB", plain, marked("snr_db")),
        _by_modulation(
            f"Errors / thousands of bits at {FLOOR_MARGIN_DB} dB over the threshold",
            [row for row in defended if "floor_bits" in row],
            lambda row: f"{row['floor_errors']} / {row['floor_bits'] // 1000}",
        ),
    ]


def _signal_tables(data: dict[str, Any]) -> list[Table]:
    plain, defended = _split_costs(data)
    views = (
        (
            "Signal-to-perturbation ratio, in dB",
            [r for r in data["perturbations"] if r["sps"] == 8],
            "spr_db",
        ),
        ("Out-of-band power, in dB over the clean signal's", defended, "out_of_band_rise_db"),
        (
            "The clean signal's peak-to-average power, in dB",
            [r for r in plain if r["defense"] == "none"],
            "peak_to_average_db",
        ),
        ("Peak-to-average power, in dB over the clean signal's", defended, "peak_rise_db"),
    )

    def table(title: str, rows: list[Row], key: str) -> Table:
        return _by_modulation(title, rows, lambda row: _decibels(row[key]))

    return [table(*view) for view in views]


def _stock(rows: list[Row]) -> Table:
    body = []
    for row in rows:
        index = f", h {row['fsk_index']:.2g}" if row["fsk_index"] else ""
        results = ["refused" if row["refusal"] else "fails when clean", "", "", "", ""]
        if row["loop_width"]:
            extra = "not reached" if row["extra_snr_db"] is None else f"{row['extra_snr_db']:.1f}"
            bers = [f"{row[key]:.1g}" for key in ("clean_ber", "ber")]
            results = [*bers, f"{row['bits']:,}", str(row["slips"]), extra]
        body.append(
            [row["modulation"] + index, row["receiver"], row["channel"], str(row["sps"]), *results]
        )
    return Table(
        f"Stock receivers behind {rows[0]['defense']}: the raw BER at a high SNR, and the extra "
        "SNR for a raw BER of 1%",
        [
            "modulation",
            "receiver",
            "channel",
            "sps",
            "clean BER",
            "BER",
            "bits",
            "slips",
            "extra dB",
        ],
        body,
        labels=3,
    )


def _keyed(rows: list[Row]) -> Table:
    cells: dict[str, dict[int, str]] = {}
    for row in rows:
        clean, keyed, low, high = (
            100 * row[key] for key in ("clean_accuracy", "accuracy", "low", "high")
        )
        text = f"{clean:.0f} / {keyed:.1f} ({low:.1f}-{high:.1f})"
        cells.setdefault(row["intruder"], {})[row["samples"]] = text
    return Table(
        f"Percent right unmasked / keyed (95% interval), of {rows[0]['verdicts']} keyed captures "
        f"at {SNR_DB} dB. Chance is {1 / rows[0]['classes']:.1%}",
        ["intruder", *(f"{length:,} samples" for length in LENGTHS)],
        [[name, *(row.get(length, "") for length in LENGTHS)] for name, row in cells.items()],
    )
