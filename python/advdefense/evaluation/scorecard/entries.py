"""The defences that are judged, and the traffic that they send."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...defenses import Method, make_defense
from ...defenses.budget import Budget
from ...defenses.stream import defend
from ...phy.conditions import FIELD, WINDOW, Conditions, Transmit, transmitted_windows
from ...phy.modulations import PAPER_CLASSES
from ...phy.waveform import Waveform
from ...pretrained import DEFAULT_INTRUDERS, GENERATOR, intruder_path
from .own_defense import OwnDefense

STREAM = 64 * WINDOW  # samples
# Streams for each modulation. A method that is not named is one of the slow ones.
_STREAMS = {"none": 32, "generator": 32, "rni": 12, "own": 12, "pdms": 6, "bb-dms": 6}
_SLOW_STREAMS = 2
_FAST = ("none", "generator", "rni")


def link_conditions(sps: int, classes: tuple[str, ...] = PAPER_CLASSES) -> Conditions:
    """Field conditions for this module's own modulators, whose GFSK has index 1."""
    return replace(FIELD, lowest_gfsk_index=1.0, sps=sps, classes=classes)


@dataclass(frozen=True)
class Entry:
    """A defence with its settings.

    Parameters:
        method: The perturber's method, or "none" for the clean signal.
        model: A generator of the user's own.
        strength: A multiple of the method's default perturbation.
        decoy: The class to steer to, for a method that otherwise only steers away from the truth.
        own: A user's defence, for the method "own".
    """

    method: str
    model: Path | None = None
    strength: float = 1.0
    decoy: str | None = None
    own: OwnDefense | None = None

    @property
    def name(self) -> str:
        name = self.own.name if self.own else self.model.name if self.model else self.method
        name += " with decoy" if self.decoy else ""
        return name if self.strength == 1 else f"{name} at {self.strength:g}"

    @property
    def code(self) -> Method:
        """The perturber's `method`."""
        return self.own.method if self.own else self.method

    @property
    def streams(self) -> int:
        return _STREAMS.get(self.method, _SLOW_STREAMS)

    @property
    def is_fast(self) -> bool:
        return self.method in _FAST

    @property
    def settings(self) -> dict[str, Any] | None:
        """The perturber's keywords."""
        if self.method == "none":
            return None
        settings = {"method": self.code, "model": self.model, "strength": self.strength}
        return settings | ({"decoy": self.decoy} if self.decoy else {})

    def files(self) -> list[Path]:
        """The weights that decide its output."""
        if self.method == "generator":
            return [self.model or GENERATOR]
        surrogates = {"bb-dms": "strided-cnn"}.get(self.method, DEFAULT_INTRUDERS[8])
        return (
            []
            if self.method in ("none", "rni", "keyed", "ideal", "own")
            else [intruder_path(surrogates)]
        )

    def transmit(self, sps: int) -> Transmit:
        """From clean samples to what is sent."""
        if self.method == "none":
            return lambda clean, waveform: clean
        defense = make_defense(self.code, sps, self.model, decoy=self.decoy)
        return lambda clean, waveform: defend(clean, defense, waveform, Budget(self.strength))

    def traffic(
        self,
        conditions: Conditions,
        streams: int,
        rng: np.random.Generator,
        meter: "PerturbationMeter | None" = None,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Noiseless streams `(classes * streams, STREAM)`, and their labels."""
        defended = self.transmit(conditions.sps)

        def transmit(clean: np.ndarray, waveform: Waveform) -> np.ndarray:
            sent = defended(clean, waveform)
            if meter:
                meter.add(waveform.modulation.name, clean, sent)
            return sent

        each = STREAM // WINDOW
        windows, labels = transmitted_windows(conditions, each * streams, rng, transmit)
        return windows.reshape(-1, STREAM), labels[::each]


class PerturbationMeter:
    """Measures each modulation's signal-to-perturbation ratio, from what was really sent."""

    def __init__(self) -> None:
        self._energies: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))

    def add(self, modulation: str, clean: np.ndarray, sent: np.ndarray) -> None:
        self._energies[modulation] += [np.linalg.norm(part) ** 2 for part in (clean, sent - clean)]

    def ratios_db(self) -> dict[str, float]:
        """A modulation that was left untouched has none."""
        return {
            name: float(10 * np.log10(signal / change))
            for name, (signal, change) in self._energies.items()
            if change
        }
