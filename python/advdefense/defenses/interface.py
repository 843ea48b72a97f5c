"""What every defence offers."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from ..bindings import native_perturber
from ..phy.modulations import Modulation, find_modulation
from ..phy.waveform import Waveform
from .budget import Budget


class Burst(Protocol):
    """Defends one unbroken run of finite complex64 samples, at any level."""

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Take more samples, and return the defended samples that are now ready."""

    def finish(self) -> np.ndarray:
        """Return the rest, so that as many samples have come out as went in."""


class Defense(ABC):
    name: str
    work_size: int  # samples that it defends in a fraction of a second

    @abstractmethod
    def open(self, waveform: Waveform, budget: Budget) -> Burst:
        """Start a burst, or raise ValueError if this defence cannot cover `waveform`."""

    def prepare_thread(self) -> None:  # noqa: B027 - optional for subclasses
        """Called on a scheduler thread before it defends anything."""

    def for_stream(
        self, sps: int, rolloff: float, own: Modulation | None = None
    ) -> native_perturber.defense:
        """This defence as the C++ of one stream calls it. `own` stands in for its namesake."""
        return native_perturber.python_defense(Bridge(self, sps, rolloff, own))


class Bridge:
    """Turns the C++ stream's names and numbers into what a `Defense` takes."""

    def __init__(self, defense: Defense, sps: int, rolloff: float, own: Modulation | None) -> None:
        self._defense, self._sps, self._rolloff, self._own = defense, sps, rolloff, own
        self.work_size, self.prepare_thread = defense.work_size, defense.prepare_thread

    def _waveform(self, name: str) -> Waveform:
        modulation = self._own if self._own and self._own.name == name else find_modulation(name)
        return Waveform(modulation, self._sps, self._rolloff)

    def check(self, modulation: str, unit: str, value: float) -> str:
        waveform = self._waveform(modulation)
        self._defense.open(waveform, Budget(**{unit: value}))
        return waveform.modulation.name

    def open(self, modulation: str, unit: str, value: float) -> None:
        self._burst = self._defense.open(self._waveform(modulation), Budget(**{unit: value}))

    def push(self, samples: np.ndarray) -> np.ndarray:
        return self._burst.push(samples)

    def finish(self) -> np.ndarray:
        return self._burst.finish()
