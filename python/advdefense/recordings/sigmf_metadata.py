"""Turns SigMF's JSON into captures and annotations, and back."""

import bisect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .metadata import EXTENSION, EXTENSION_VERSION, Annotation, Capture

Fields = Mapping[str, Any]

# Global fields that describe one data file, and would be false of another.
_OF_THE_FILE = (
    "collection", "data_doi", "dataset", "datatype", "meta_doi", "metadata_only", "num_channels",
    "recorder", "sample_rate", "sha512", "trailing_bytes", "version",
)  # fmt: skip
_EDGES = ("freq_lower_edge", "freq_upper_edge")


def number(fields: Fields, name: str) -> float | None:
    """The field `core:name`, if it is stated."""
    value = fields.get(f"core:{name}")
    try:
        if value is None or math.isfinite(value := float(value)):
            return value
    except (OverflowError, TypeError, ValueError):
        pass
    raise ValueError(f"its core:{name} is {value!r:.40}; expected a finite number")


def index(fields: Fields, name: str) -> int:
    """A count of samples or bytes, 0 if it is not stated. Scripts often write these as floats."""
    value = number(fields, name) or 0
    if value < 0:
        raise ValueError(f"its core:{name} is {value:g}; expected 0 or more")
    exact = fields.get(f"core:{name}")
    return exact if isinstance(exact, int) else round(value)


def _without(fields: Fields, *names: str) -> dict[str, Any]:
    ours = {f"core:{name}" for name in names}
    return {key: value for key, value in fields.items() if key not in ours}


def carried_fields(top: Fields) -> dict[str, Any]:
    """The global fields that stay true of a recording that is made from this one."""
    return _without(top, *_OF_THE_FILE)


def read_captures(entries: Sequence[Fields], offset: int) -> list[tuple[Capture, int]]:
    """Each capture in order, with the bytes of header that come before its samples."""
    entries = sorted(entries, key=lambda entry: index(entry, "sample_start"))
    starts = [index(entry, "sample_start") for entry in entries]
    # The specification calls all indices absolute, but also a capture's "relative to the Dataset
    # file". Writers that follow the second start below `core:offset`, which the first forbids.
    origin = offset if starts and starts[0] >= offset else 0
    captures = [
        (
            Capture(
                start - origin,
                number(entry, "frequency"),
                _without(entry, "sample_start", "frequency", "header_bytes"),
            ),
            index(entry, "header_bytes"),
        )
        for start, entry in zip(starts, entries, strict=True)
    ]
    return captures if captures and not captures[0][0].start else [(Capture(0), 0), *captures]


def read_annotations(
    entries: Iterable[Fields], offset: int, captures: Sequence[Capture], length: int
) -> tuple[Annotation, ...]:
    """One with no count ends with its capture. One before `offset` gets a negative start."""
    ends = [*(capture.start for capture in captures[1:]), length]
    annotations = []
    for entry in entries:
        start = index(entry, "sample_start") - offset
        count = index(entry, "sample_count")
        if start + count > length:
            raise ValueError(f"it is truncated: an annotation goes past its {length} samples")
        if entry.get("core:sample_count") is None:
            count = ends[bisect.bisect_right(ends, start, hi=len(ends) - 1)] - start
        lower, upper = (number(entry, name) for name in _EDGES)
        label = entry.get("core:label")
        annotations.append(
            Annotation(
                start,
                count,
                None if label is None else str(label),
                None if lower is None or upper is None else (min(lower, upper), max(lower, upper)),
                _without(entry, "sample_start", "sample_count", "label", *_EDGES),
            )
        )
    return tuple(annotations)


def _with_ours(extensions: Any) -> list[Any]:
    """SigMF has every namespace but `core` declared."""
    listed = extensions if isinstance(extensions, list) else []
    if any(isinstance(entry, dict) and entry.get("name") == EXTENSION for entry in listed):
        return listed
    return [*listed, {"name": EXTENSION, "version": EXTENSION_VERSION, "optional": True}]


def describe(
    fields: Fields,
    sample_rate: float | None,
    captures: Sequence[Capture],
    annotations: Sequence[Annotation],
) -> dict[str, Any]:
    """The metadata of a recording that we write."""

    def core(**values: Any) -> dict[str, Any]:
        return {f"core:{name}": value for name, value in values.items() if value is not None}

    offset = index(fields, "offset")
    ours = core(datatype="cf32_le", recorder="gr-advdefense", sample_rate=sample_rate)
    parts = [fields, *(x.fields for x in captures), *(x.fields for x in annotations)]
    if any(key.startswith(f"{EXTENSION}:") for part in parts for key in part):
        ours |= core(extensions=_with_ours(fields.get("core:extensions")))
    return {
        "global": {**fields, **ours},
        "captures": [
            {
                **capture.fields,
                **core(sample_start=capture.start + offset, frequency=capture.frequency),
            }
            for capture in captures
        ],
        "annotations": [
            {
                **note.fields,
                **core(sample_start=note.start + offset, sample_count=note.count, label=note.label),
                **core(**dict(zip(_EDGES, note.edges or (), strict=False))),
            }
            for note in sorted(annotations, key=lambda note: note.start)
        ],
    }
