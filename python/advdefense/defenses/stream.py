"""Runs a defence over arrays, as the perturber does over a stream."""

import numpy as np

from ..bindings import native_perturber
from ..phy.waveform import Waveform
from .budget import Budget
from .interface import Defense


class DefendedStream(native_perturber.defended_stream):
    """Splits what it is given into bursts, and lets silence through.

    As many samples come out of `push` and `flush` as go in, in order, whatever the chunking.
    """

    def __init__(self, defense: Defense, waveform: Waveform, budget: Budget) -> None:
        method = defense.for_stream(waveform.sps, waveform.rolloff, waveform.modulation)
        super().__init__(method, waveform.modulation.name, budget.native())

    def finish(self) -> np.ndarray:
        """With this, a stream is a `Burst` too."""
        return self.flush()


def defend(
    samples: np.ndarray, defense: Defense, waveform: Waveform, budget: Budget | None = None
) -> np.ndarray:
    """Defend a whole signal at once."""
    stream = DefendedStream(defense, waveform, budget or Budget())
    return np.concatenate([stream.push(samples), stream.flush()])
