"""Runs a defence over an endless stream: splits it into bursts and lets silence through."""

import numpy as np

from ..phy.waveform import Waveform
from .budget import Budget
from .interface import Burst, Defense

# A modulated signal can touch zero, but never for this many samples in a row.
_SILENCE = 8


class DefendedStream:
    """As many samples come out as go in, in order, whatever the chunking."""

    def __init__(self, defense: Defense, waveform: Waveform, budget: Budget) -> None:
        defense.open(waveform, budget)  # refuses what it cannot cover before any sample flows
        self.defense, self.waveform, self.budget = defense, waveform, budget
        self._burst: Burst | None = None
        self._zeros = 0  # at the burst's end so far: too few yet to be called silence

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Take samples, and return those that are ready."""
        samples = np.ascontiguousarray(samples, np.complex64)
        if not np.isfinite(samples.view(np.float32)).all():
            raise ValueError("the input holds a sample that is not finite")
        if self._zeros:
            samples = np.concatenate([np.zeros(self._zeros, np.complex64), samples])
            self._zeros = 0

        pieces, position = [], 0
        for start, end in _zero_runs(samples):
            opens_silence = end - start >= _SILENCE or (start == 0 and self._burst is None)
            if opens_silence:
                pieces += [self._feed(samples[position:start]), self.flush(), samples[start:end]]
            elif end == len(samples):
                pieces.append(self._feed(samples[position:start]))
                self._zeros = end - start
            else:
                continue
            position = end
        return np.concatenate([*pieces, self._feed(samples[position:])])

    def flush(self) -> np.ndarray:
        """End the burst, and return all that was held."""
        burst, self._burst = self._burst, None
        zeros, self._zeros = np.zeros(self._zeros, np.complex64), 0
        return np.concatenate([_finite(burst.finish()), zeros]) if burst else zeros

    def change(self, waveform: Waveform, budget: Budget) -> np.ndarray:
        """Apply new settings from the next sample on, and return what the old ones still held."""
        if (waveform, budget) == (self.waveform, self.budget):
            return np.empty(0, np.complex64)
        held = self.flush()
        self.waveform, self.budget = waveform, budget
        return held

    def _feed(self, samples: np.ndarray) -> np.ndarray:
        if not len(samples):
            return samples
        self._burst = self._burst or self.defense.open(self.waveform, self.budget)
        return _finite(self._burst.push(samples))


def defend(
    samples: np.ndarray, defense: Defense, waveform: Waveform, budget: Budget | None = None
) -> np.ndarray:
    """Defend a whole signal at once."""
    stream = DefendedStream(defense, waveform, budget or Budget())
    return np.concatenate([stream.push(samples), stream.flush()])


def _zero_runs(samples: np.ndarray) -> list[tuple[int, int]]:
    """The `(start, end)` of each run of exact zeros."""
    zeros = np.flatnonzero(samples == 0)
    if not len(zeros):
        return []
    breaks = np.flatnonzero(np.diff(zeros) > 1)
    starts, ends = zeros[np.r_[0, breaks + 1]], zeros[np.r_[breaks, -1]] + 1
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _finite(defended: np.ndarray) -> np.ndarray:
    if not np.isfinite(defended.view(np.float32)).all():
        raise RuntimeError("the defence gave a sample that is not finite")
    return defended
