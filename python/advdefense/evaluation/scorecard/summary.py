"""Sets each measurement beside the clean signal's, and makes the tables."""

from dataclasses import dataclass
from statistics import mean
from typing import Any

from ...phy.modulations import PAPER_CLASSES
from ..accuracy import works_when_clean
from ..studies.runner import Row
from .keyed_privacy import LENGTHS, SNR_DB
from .privacy import HEADLINE_SNR_DB

_STRONG = 0.85  # the clean accuracy from which an unseen intruder binds the targets
_GROUP_ORDER = ("surrogate", "tuning", "unseen", "yours", "resilient", "patient", "retrained")


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]


def compare(rows: list[Row]) -> dict[str, Any]:
    """The scorecard's JSON."""
    privacy, costs, keyed, unmasked = (
        [row for row in rows if row["kind"] == kind]
        for kind in ("privacy", "cost", "keyed", "unmasked")
    )
    for row, control in zip(keyed, unmasked, strict=True):
        row["clean_accuracy"] = control["accuracy"]
    clean = {
        (row["intruder"], row["sps"], row["snr_db"]): row
        for row in privacy
        if row["defense"] == "none"
    }
    for row in privacy:
        row["clean_accuracy"] = clean[row["intruder"], row["sps"], row["snr_db"]]["accuracy"]
        headline = clean[row["intruder"], row["sps"], HEADLINE_SNR_DB]
        row["credited"] = works_when_clean(headline["accuracy"], row["classes"])
        row["binding"] = row["group"] == "unseen" and headline["accuracy"] >= _STRONG
    for row in privacy:
        if not row["credited"] and row["defense"] != "none":
            row["accuracy"] = row["relabelled"] = None

    references = {row["modulation"]: row for row in costs if row["defense"] == "none"}
    for row in costs:
        for key, rise in (
            ("snr_db", "link_cost_db"),
            ("out_of_band_db", "out_of_band_rise_db"),
            ("peak_to_average_db", "peak_rise_db"),
        ):
            values = row.get(key), references[row["modulation"]][key]
            row[rise] = None if None in values else values[0] - values[1]

    defenses = {}
    for name in dict.fromkeys(row["defense"] for row in privacy):
        at_headline = [
            row
            for row in privacy
            if (row["defense"], row["sps"], row["snr_db"]) == (name, 8, HEADLINE_SNR_DB)
        ]
        unseen = [row for row in at_headline if row["binding"]]
        link_costs = [row["link_cost_db"] for row in costs if row["defense"] == name]
        defenses[name] = {
            "unseen_clean_accuracy": mean(row["clean_accuracy"] for row in unseen),
            "unseen_relabelled_mean": mean(row["relabelled"] for row in unseen),
            "unseen_relabelled_worst": max(row["relabelled"] for row in unseen),
            "link_cost_worst_db": None if None in link_costs else max(link_costs),
        }
    return {"defenses": defenses, "privacy": privacy, "costs": costs, "keyed": keyed}


def tables(data: dict[str, Any]) -> list[Table]:
    overview = [
        [
            name,
            *(f"{value:.1%}" for value in list(row.values())[:3]),
            _decibels(row["link_cost_worst_db"]),
            _speed(data, name),
        ]
        for name, row in data["defenses"].items()
    ]
    if data["keyed"]:
        costs = [row["link_cost_db"] for row in data["costs"] if row["defense"] == "keyed"]
        overview.append(
            [
                "keyed",
                "",
                "see below",
                "",
                _decibels(None if None in costs else max(costs)),
                _speed(data, "keyed"),
            ]
        )
    result = [
        Table(
            f"Unseen intruders of 85% or more when clean, at {HEADLINE_SNR_DB} dB. Chance: 12.5%",
            [
                "defence",
                "clean",
                "relabelled, mean",
                "relabelled, worst",
                "worst link cost, dB",
                "speed over PGD",
            ],
            overview,
        ),
        *(
            _privacy_table(data, sps)
            for sps in sorted({row["sps"] for row in data["privacy"]}, key=lambda sps: sps != 8)
        ),
        _cost_table(
            data, "SNR per sample, in dB, for a coded BER of 1e-4", "snr_db", ("ideal", "none")
        ),
        _cost_table(
            data, "Link cost, in dB over the clean signal through the same receiver", "link_cost_db"
        ),
        _cost_table(data, "Errors / bits at 10 dB over that SNR", "floor_errors"),
        _cost_table(
            data, "Out-of-band power, in dB over the clean signal's", "out_of_band_rise_db"
        ),
        _cost_table(data, "Peak-to-average power, in dB", "peak_to_average_db", ("none", "keyed")),
        _cost_table(data, "Peak-to-average power, in dB over the clean signal's", "peak_rise_db"),
    ]
    return result + ([_keyed_table(data["keyed"])] if data["keyed"] else [])


def main_defenses(data: dict[str, Any]) -> list[str]:
    """Those that were measured at several SNRs: not the clean signal, nor other strengths."""
    names = (row["defense"] for row in data["privacy"] if row["snr_db"] != HEADLINE_SNR_DB)
    return [name for name in dict.fromkeys(names) if name != "none"]


def _decibels(value: float | None) -> str:
    return "error floor" if value is None else f"{value:+.1f}"


def _speed(data: dict[str, Any], name: str) -> str:
    ratio = data["speed"].get(name)
    return "" if ratio is None else f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"


def _privacy_table(data: dict[str, Any], sps: int) -> Table:
    rows = [row for row in data["privacy"] if (row["sps"], row["snr_db"]) == (sps, HEADLINE_SNR_DB)]
    cells = {(row["intruder"], row["defense"]): row for row in rows}
    defenses = [name for name in main_defenses(data) if any(row["defense"] == name for row in rows)]
    body = []
    for clean in sorted(
        (row for row in rows if row["defense"] == "none"),
        key=lambda row: _GROUP_ORDER.index(row["group"]),
    ):
        name = clean["intruder"] + (
            f" ({clean['classes']} classes)" if clean["classes"] < len(PAPER_CLASSES) else ""
        )
        defended = [cells[clean["intruder"], defense] for defense in defenses]
        texts = [
            f"{row['accuracy']:.0%} / {row['relabelled']:.0%}" if row["credited"] else "no credit"
            for row in defended
        ]
        body.append([clean["group"], name, f"{clean['accuracy']:.0%}", *texts])
    windows = [
        max(row["verdicts"] for row in rows if row["defense"] == name)
        for name in ("none", *defenses)
    ]
    return Table(
        f"Accuracy / relabelled accuracy at {HEADLINE_SNR_DB} dB and {sps} samples per symbol. "
        "A model that fails on clean signals earns a defence no credit",
        ["", "intruder", "clean", *defenses],
        [*body, ["", "windows", *map(str, windows)]],
    )


def _cost_table(data: dict[str, Any], title: str, key: str, only: tuple[str, ...] = ()) -> Table:
    modulations = [
        name for name in PAPER_CLASSES if any(row["modulation"] == name for row in data["costs"])
    ]
    cells: dict[str, dict[str, str]] = {}
    for row in data["costs"]:
        if key in row and (
            row["defense"] in only if only else row["defense"] not in ("none", "ideal")
        ):
            text = (
                f"{row[key]} / {row['floor_bits']}"
                if key == "floor_errors"
                else _decibels(row[key])
            )
            cells.setdefault(row["defense"], {})[row["modulation"]] = text
    return Table(
        title,
        ["", *modulations],
        [[name, *(row.get(m, "") for m in modulations)] for name, row in cells.items()],
    )


def _keyed_table(rows: list[Row]) -> Table:
    cells: dict[str, dict[int, str]] = {}
    for row in rows:
        clean, keyed, low, high = (
            100 * row[key] for key in ("clean_accuracy", "accuracy", "low", "high")
        )
        text = f"{clean:.0f} / {keyed:.1f} ({low:.1f}-{high:.1f})"
        cells.setdefault(row["intruder"], {})[row["samples"]] = text
    return Table(
        f"Retrained intruders at {SNR_DB} dB: percent right unmasked / keyed (95% interval), "
        f"of {rows[0]['verdicts']} keyed captures. Chance is 16.7%",
        ["intruder", *(f"{length} samples" for length in LENGTHS)],
        [[name, *(row.get(length, "") for length in LENGTHS)] for name, row in cells.items()],
    )
