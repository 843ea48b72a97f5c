"""The scorecard's findings, in words."""

from typing import Any

from scipy.stats import binom

from .comparison import class_count, main_defenses

# Where a listener stands on the way from chance to always right. The words are our own choice.
_GRADES = ((0.15, "stops"), (0.5, "mostly stops"), (0.85, "only weakens"))
_SIGNIFICANCE = 0.05  # the customary level, shared among the tries as Bonferroni does
_SUBJECTS = {"generator": "The generator", "keyed": "Keyed mode"}


def verdict(data: dict[str, Any]) -> list[str]:
    """A paragraph for each defence. Its variant with a decoy shares the paragraph."""
    names = main_defenses(data)
    names.sort(key=lambda name: name not in ("generator", "keyed"))
    return [
        " ".join(
            [_privacy(data, name), *_with_decoy(data, name), _cost(data, name), *_stock(data, name)]
        )
        for name in names
        if not name.endswith(" with decoy")
    ]


def _grade(accuracy: float, chance: float) -> str:
    share = (accuracy - chance) / (1 - chance)
    return next((words for limit, words in _GRADES if share < limit), "does not stop")


def _ready_made(data: dict[str, Any], name: str) -> dict[str, Any]:
    rows = [
        row
        for row in data["strongest"]
        if (row["defense"], row["listener_kind"]) == (name, "ready-made")
        and row["class_set"] != "all"
    ]
    return max(rows, key=lambda row: row["accuracy"])


def _privacy(data: dict[str, Any], name: str) -> str:
    row, ready = data["defenses"][name], _ready_made(data, name)
    classes = class_count(data, "keyed" if name == "keyed" else "paper")
    accuracy, verdicts, chance = row["strongest_accuracy"], row["strongest_verdicts"], 1 / classes
    grade, luck = _grade(accuracy, chance), ""
    if name == "keyed":  # its verdicts are independent, so the best of many can be put to a test
        tries = len(data["keyed"])
        if tries * binom.sf(round(accuracy * verdicts) - 1, verdicts, chance) > _SIGNIFICANCE:
            grade, luck = "stops", f", and luck can give the best of {tries} tries that much"
    return (
        f"{_SUBJECTS.get(name, f'The defence {name}')} {grade} the strongest listener, which names "
        f"{accuracy:.0%} of {verdicts:,} signals rightly after {row['strongest_samples']:,} "
        f"samples. Chance among {classes} modulations is {chance:.1%}{luck}. The best ready-made "
        f"classifier gets {ready['accuracy']:.0%}, against {ready['clean_accuracy']:.0%} with no "
        "defence."
    )


def _with_decoy(data: dict[str, Any], name: str) -> list[str]:
    if (decoyed := f"{name} with decoy") not in data["defenses"]:
        return []
    return [f"With a decoy, the best gets {_ready_made(data, decoyed)['accuracy']:.0%}."]


def _cost(data: dict[str, Any], name: str) -> str:
    costs = {
        row["modulation"]: row["link_cost_db"] for row in data["costs"] if row["defense"] == name
    }
    broken = ", ".join(modulation for modulation, cost in costs.items() if cost is None)
    working = [cost for cost in costs.values() if cost is not None]
    if not working:
        return f"The defence leaves an error floor on {broken}."
    on = f" on {next(iter(costs))}" if len(costs) == 1 else ""
    floor = f", and leaves an error floor on {broken}" if broken else ""
    return f"The defence costs up to {max(working):.1f} dB more energy per bit{on}{floor}."


def _stock(data: dict[str, Any], name: str) -> list[str]:
    rows = [row for row in data["stock"] if row["defense"] == name]
    measured, refused = (
        [row for row in rows if row["loop_width"]],
        [r for r in rows if r["refusal"]],
    )
    if not measured and not refused:
        return []
    fine = sum(not row["has_floor"] for row in measured)
    return [
        f"Of the links of stock GNU Radio blocks that decode the clean signal, {fine} of "
        f"{len(measured) + len(refused)} work behind it with no error floor"
        + (f"; it refuses {len(refused)}." if refused else ".")
    ]
