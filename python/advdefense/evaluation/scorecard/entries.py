"""The defences that are judged, and the traffic that they send."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...defenses import make_defense
from ...defenses.budget import Budget
from ...defenses.stream import defend
from ...phy.conditions import FIELD, Conditions, transmitted_windows
from ...phy.waveform import Waveform
from ...pretrained import GENERATOR

STREAM = 64 * 128  # samples
# Streams for each modulation. A method that is not named is one of the slow ones.
_STREAMS = {"none": 48, "generator": 48, "rni": 48, "pdms": 8, "bb-dms": 8}
_SLOW_STREAMS = 2


def link_conditions(sps: int) -> Conditions:
    """Field conditions for this module's own modulators, whose GFSK has index 1."""
    return replace(FIELD, lowest_gfsk_index=1.0, sps=sps)


@dataclass(frozen=True)
class Entry:
    method: str  # "none" for the clean signal
    model: Path | None = None
    strength: float = 1.0

    @property
    def name(self) -> str:
        name = self.model.name if self.model else self.method
        return name if self.strength == 1 else f"{name} at {self.strength:g}"

    @property
    def streams(self) -> int:
        return _STREAMS.get(self.method, _SLOW_STREAMS)

    @property
    def is_fast(self) -> bool:
        return self.streams == _STREAMS["none"]

    @property
    def settings(self) -> dict[str, Any] | None:
        """The perturber's keywords."""
        if self.method == "none":
            return None
        return {"method": self.method, "model": self.model, "strength": self.strength}

    def files(self) -> list[Path]:
        return [self.model or GENERATOR] if self.method == "generator" else []

    def traffic(
        self, conditions: Conditions, streams: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Noiseless streams `(8 * streams, STREAM)`, and their labels."""
        defense = (
            None if self.method == "none" else make_defense(self.method, conditions.sps, self.model)
        )

        def transmit(clean: np.ndarray, waveform: Waveform) -> np.ndarray:
            return defend(clean, defense, waveform, Budget(self.strength)) if defense else clean

        windows, labels = transmitted_windows(conditions, 64 * streams, rng, transmit)
        return windows.reshape(-1, STREAM), labels[::64]
