"""What is known about stretches of a recording, in SigMF's terms.

Sample numbers count from the recording's first sample, and frequencies are in Hz. `fields` holds
any other SigMF fields, which are carried to outputs unread.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# The fields of an annotation whose label is a classifier's verdict.
MODEL_LABELLED = {"core:generator": "gr-advdefense, model-labelled"}

EXTENSION, EXTENSION_VERSION = "advdefense", "1.0.0"  # the namespace of our own fields
AFTER_OVERFLOW = {f"{EXTENSION}:overflow": True}  # of a capture: samples were dropped before it
RADIO = f"{EXTENSION}:radio"  # a global field: what the radio that recorded read back


@dataclass(frozen=True)
class Capture:
    """The samples from `start` to the next capture, taken with the radio tuned to `frequency`."""

    start: int
    frequency: float | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Annotation:
    """A note on `count` samples from `start`.

    `edges` are the lowest and highest frequency of its signal: radio frequencies if its capture
    has one, and otherwise offsets from the centre of the band.
    """

    start: int
    count: int
    label: str | None = None
    edges: tuple[float, float] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
