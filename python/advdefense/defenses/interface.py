"""What every defence offers."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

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
