"""The unit of a defence's work."""

from typing import Protocol

import numpy as np


class Burst(Protocol):
    """Defends one unbroken run of finite complex64 samples, at any level."""

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Take more samples, and return the defended samples that are now ready."""

    def finish(self) -> np.ndarray:
        """Return the rest, so that as many samples have come out as went in."""
