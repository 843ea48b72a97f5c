"""What a search reports. Frequencies are in Hz, or in cycles a sample if the rate is not known."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Signal:
    """One burst, or one unbroken transmission.

    Parameters:
        label: The model's answer, if the listener bears it out or it is a defence's decoy, or
            "unknown".
        reason: Why the label is "unknown", if it is.
        listener: What the synchronising listener makes of it, or "unknown".
        model_label: The model's answer even where it is not trusted, or None if it was not asked.
        start: Its first sample.
        samples: Its length.
        centre: Its offset from the centre of the input's band.
        frequency: Its radio frequency, if the input's is known.
        bandwidth: Its width, 8 dB under its peak.
        symbol_rate: None if it shows none.
        snr_db: Its power over that of the noise within its bandwidth.
        probabilities: The model's, pooled, in the order of its classes; zeros if it was not asked.
        symbols: Some of the listener's symbols, for a picture. Only the main signals keep any.
    """

    label: str
    reason: str | None
    listener: str
    model_label: str | None
    start: int
    samples: int
    centre: float
    frequency: float | None
    bandwidth: float
    symbol_rate: float | None
    snr_db: float
    probabilities: np.ndarray = field(repr=False, compare=False)
    symbols: np.ndarray = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """In plain types, for JSON or a message."""
        fields = {name: value for name, value in vars(self).items() if name != "symbols"}
        return fields | {"probabilities": self.probabilities.tolist()}


@dataclass(frozen=True)
class Classification:
    """What an eavesdropper makes of a whole input.

    Parameters:
        label: The label of the signals that hold the most energy, or "no signal".
        listener: The same for the synchronising listener.
        probabilities: The model's, pooled over the signals with that label, in the order of
            `classes`. They are zeros if it was not asked.
        classes: The model's.
        signals: The signals, from the most energy to the least, up to 1,000 of them.
        signal_count: How many there were in all.
        counts: The model's windows by their own label, with "unknown" and "no signal".
    """

    label: str
    listener: str
    probabilities: np.ndarray = field(repr=False, compare=False)
    classes: tuple[str, ...] = field(repr=False)
    signals: list[Signal] = field(repr=False)
    signal_count: int
    counts: dict[str, int] = field(repr=False)

    @property
    def windows(self) -> int:
        return sum(self.counts.values())

    def as_dict(self) -> dict[str, Any]:
        """In plain types, for JSON."""
        return vars(self) | {
            "probabilities": self.probabilities.tolist(),
            "classes": list(self.classes),
            "signals": [signal.as_dict() for signal in self.signals],
            "windows": self.windows,
        }


class Classifications(list[Classification]):
    """One result for each row of a batch, whose main fields can also be read all at once."""

    @property
    def label(self) -> list[str]:
        return [result.label for result in self]

    @property
    def listener(self) -> list[str]:
        return [result.listener for result in self]

    @property
    def probabilities(self) -> np.ndarray:
        """`(rows, classes)`."""
        return np.array([result.probabilities for result in self])
