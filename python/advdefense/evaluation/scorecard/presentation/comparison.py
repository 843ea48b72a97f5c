"""Sets each measurement beside the clean signal's, and finds the strongest listeners."""

from statistics import mean
from typing import Any

from ....intruders.checks import works_when_clean
from ....phy.modulations import PAPER_CLASSES
from ...plots import grouped
from ...studies.runner import Row
from ..privacy import HEADLINE_SNR_DB

_STRONG = 0.85  # the clean accuracy from which an unseen intruder counts in the `unseen_` figures
# The kinds of listener that the headlines quote, by the group of their rows.
KINDS = {"unseen": "ready-made", "patient": "synchronising", "retrained": "adapted"}


def compare(rows: list[Row]) -> dict[str, Any]:
    """The scorecard's JSON."""
    heard, costs, keyed, unmasked, stock, perturbations = (
        [row for row in rows if row["kind"] == kind]
        for kind in ("privacy", "cost", "keyed", "unmasked", "stock", "perturbation")
    )
    for row, control in zip(keyed, unmasked, strict=True):
        row["clean_accuracy"] = control["accuracy"]
    _add_clean_accuracy(heard)
    _add_rises(costs)

    listening = [row for row in heard if row["snr_db"] == HEADLINE_SNR_DB]
    judges = grouped(
        (row for row in listening if row["sps"] == 8 and row["credited"]),
        lambda row: (row["defense"], row["class_set"]),
    )
    for key, members in judges.items():  # one that knows fewer classes has an easier task
        most = max(row["classes"] for row in members)
        judges[key] = [row for row in members if row["classes"] == most]
    if keyed:
        judges["keyed", "keyed"] = keyed

    defenses = {}
    for (name, class_set), members in judges.items():
        if class_set != "all":
            defenses[name] = _overview(members, judges.get((name, "all")))
            own = [row["link_cost_db"] for row in costs if row["defense"] == name]
            ratios = [
                row["spr_db"] for row in perturbations if (row["defense"], row["sps"]) == (name, 8)
            ]
            defenses[name] |= {
                "link_cost_worst_db": None if None in own else max(own),
                "spr_lowest_db": min(ratios, default=None),
                "spr_highest_db": max(ratios, default=None),
            }
    return {
        "defenses": defenses,
        "strongest": [row for key, members in judges.items() for row in _strongest(members, *key)],
        "privacy": [
            row for row in heard if row["class_set"] == "paper" and row["samples"] == row["window"]
        ],
        "listening": listening,
        "costs": costs,
        "stock": stock,
        "perturbations": perturbations,
        "keyed": keyed,
    }


def score(row: Row) -> float:
    """A listener that has not learnt from the defended traffic may still relabel its answers."""
    return row["accuracy"] if row["group"] == "retrained" else row["relabelled"]


def main_defenses(data: dict[str, Any]) -> list[str]:
    """Those at their own strength, and not the clean signal."""
    weaker = {row["defense"] for row in data["listening"]} - {
        row["defense"] for row in data["listening"] if row["intruder"] == "retrained"
    }
    return [name for name in data["defenses"] if name not in ("none", *weaker)]


def class_count(data: dict[str, Any], class_set: str) -> int:
    counts = {"paper": len(PAPER_CLASSES), "all": len(data["covered"])}
    return counts.get(class_set) or data["keyed"][0]["classes"]


def _add_clean_accuracy(rows: list[Row]) -> None:
    """Also strikes out the results of a model that fails with no defence at all."""

    def listener(row: Row) -> tuple:
        return row["intruder"], row["sps"], row["class_set"]

    clean = {
        (*listener(row), row["snr_db"], row["samples"]): row["accuracy"]
        for row in rows
        if row["defense"] == "none"
    }
    for row in rows:
        headline = clean[(*listener(row), HEADLINE_SNR_DB, row["window"])]
        row["clean_accuracy"] = clean[(*listener(row), row["snr_db"], row["samples"])]
        row["credited"] = works_when_clean(headline, row["outputs"])
        row["binding"] = row["group"] == "unseen" and headline >= _STRONG
        if not row["credited"] and row["defense"] != "none":
            row["accuracy"] = row["relabelled"] = None


def _add_rises(costs: list[Row]) -> None:
    references = {row["modulation"]: row for row in costs if row["defense"] == "none"}
    for row in costs:
        for key, rise in (
            ("eb_n0_db", "link_cost_db"),
            ("out_of_band_db", "out_of_band_rise_db"),
            ("peak_to_average_db", "peak_rise_db"),
        ):
            values = row[key], references[row["modulation"]][key]
            row[rise] = None if None in values else values[0] - values[1]


def _best(rows: list[Row]) -> Row:
    """Of equals, the one that needs the least time."""
    return max(rows, key=lambda row: (score(row), -row["samples"]))


def _overview(rows: list[Row], on_all_classes: list[Row] | None) -> Row:
    best = _best(rows)
    unseen = [
        row
        for row in rows
        if row["group"] == "unseen" and row["samples"] == row["window"] and row.get("binding", True)
    ]
    return {
        "strongest_accuracy": score(best),
        "strongest_listener": best["intruder"],
        "strongest_samples": best["samples"],
        "strongest_verdicts": best["verdicts"],
        "strongest_clean_accuracy": best["clean_accuracy"],
        "strongest_accuracy_all_classes": score(_best(on_all_classes)) if on_all_classes else None,
        "unseen_clean_accuracy": mean(row["clean_accuracy"] for row in unseen),
        "unseen_relabelled_mean": mean(row["relabelled"] for row in unseen),
        "unseen_relabelled_worst": max(row["relabelled"] for row in unseen),
    }


def _strongest(rows: list[Row], defense: str, class_set: str) -> list[Row]:
    """The best listener of each kind, for each listening time."""
    cells = grouped(
        (row for row in rows if row["group"] in KINDS), lambda row: (row["group"], row["samples"])
    )
    return [
        {"defense": defense, "class_set": class_set, "listener_kind": KINDS[best["group"]]}
        | {key: best[key] for key in ("samples", "intruder", "verdicts", "clean_accuracy")}
        | {"accuracy": score(best)}
        for best in sorted(map(_best, cells.values()), key=lambda row: row["samples"])
    ]
