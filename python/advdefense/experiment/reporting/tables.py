"""The rows as a table for people, and as CSV."""

import csv
from pathlib import Path

from ...evaluation.spreadsheets import as_text
from ...files import atomic_output
from .rows import Row

_NESTED = ("intruders", "settings", "faults")


def headers(intruders: list[str]) -> list[str]:
    link = ["SNR, dB", "offset", "BER", "95% interval", "bits", "frames lost"]
    return ["modulation", "defence", "gain, dB", *link, *intruders]


def cells(row: Row) -> list[str]:
    """Under `headers`. A dash is unknown."""
    hertz, offset = row["frequency_offset_hz"], row["frequency_offset"]
    return [
        row["modulation"],
        row["defense"],
        _shown(row["gain"], "g"),
        _shown(row["snr_db"], ".1f"),
        _shown(offset, ".5f") if hertz is None else f"{round(hertz):,} Hz",
        _rate(row["ber"]),
        f"{_rate(row['ber_low'])} to {_rate(row['ber_high'])}" if row["bits"] else "-",
        f"{row['bits']:,}" if row["bits"] else "-",
        "-" if row["frames_lost"] is None else f"{row['frames_lost']} of {row['frames']}",
        *(_shown(figures["accuracy"], ".0%") for figures in row["intruders"].values()),
    ]


def _shown(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _rate(value: float | None) -> str:
    return "0" if value == 0 else _shown(value, ".2f" if (value or 0) >= 0.1 else ".1e")


def write_csv(rows: list[Row], version: int, path: Path) -> None:
    """One line a row. Each intruder's columns are named as in "accuracy (field)"."""
    lines = [
        {"version": version}
        | {name: value for name, value in row.items() if name not in _NESTED}
        | {"flags": "; ".join(row["flags"])}
        | {
            f"{name} ({intruder})": value
            for intruder, figures in row["intruders"].items()
            for name, value in figures.items()
            if name != "answers"
        }
        for row in rows
    ]
    with (
        atomic_output(path) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        # Quoted, so that a spreadsheet that splits at semicolons finds no cell inside a label.
        writer = csv.DictWriter(file, list(lines[0]), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows({name: as_text(x) for name, x in line.items()} for line in lines)
