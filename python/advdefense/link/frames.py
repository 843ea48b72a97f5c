"""Radio frames: where the known symbols and the data lie, and how a frame becomes a burst."""

import hashlib
from functools import lru_cache

import numpy as np

from ..phy import modem
from ..phy.modulations import Modulation
from ..phy.waveform import Waveform

PREAMBLE = 128  # symbols
DATA = 2304  # symbols, which is one code block for each bit of a symbol
PILOT_SPACING = 33  # symbols; 32 lie between two pilots
LEAD, TRAIL = 12, 16  # symbols of silence around a frame, into which the filters flush
_FSK_RAMP = 4  # symbols


def fixed_symbols(label: str, count: int, modulation: Modulation) -> np.ndarray:
    """Random-looking points that depend on `label` alone, in every release."""
    values = np.frombuffer(hashlib.shake_128(label.encode()).digest(count), np.uint8)
    return np.array(modulation.points, np.complex64)[values % len(modulation.points)]


class FrameFormat:
    """A preamble, then `slots` symbols with pilots among them.

    The known symbols come from `modulation`, so that they do not stand out from the data.
    """

    def __init__(self, modulation: Modulation, slots: int = DATA, label: str = "") -> None:
        self.modulation = modulation
        self.length = PREAMBLE + slots + slots // (PILOT_SPACING - 1)
        position = np.arange(self.length) - PREAMBLE
        self.is_known = (position < 0) | (position % PILOT_SPACING == PILOT_SPACING - 1)
        self.slots = np.flatnonzero(~self.is_known)
        label = f"gr-advdefense frame 1 {label or modulation.name}"
        self.known = fixed_symbols(label, self.length, modulation) * self.is_known

    def build(self, symbols: np.ndarray) -> np.ndarray:
        frame = self.known.copy()
        frame[self.slots] = symbols
        return frame

    def decide(self, received: np.ndarray) -> np.ndarray:
        """The likeliest frame as sent, with 0 wherever a symbol cannot be guessed."""
        points = np.array(self.modulation.points, np.complex64)
        return self.build(points[modem.nearest_point(received[self.slots], self.modulation)])


plain_format = lru_cache(FrameFormat)


def burst(frame: np.ndarray, waveform: Waveform) -> np.ndarray:
    """A frame's samples, from silence to silence, at unit power between the two."""
    samples = modem.shape(np.pad(frame, (LEAD, TRAIL)), waveform)
    if waveform.modulation.is_fsk:  # its envelope is constant, so it has to be keyed on and off
        symbols = np.arange(len(samples)) / waveform.sps
        inside = np.minimum(symbols - LEAD + 2, LEAD + len(frame) + 6 - symbols)
        envelope = np.sin(np.pi / 2 * np.clip(inside / _FSK_RAMP + 1, 0, 1)) ** 2
        samples *= envelope.astype(np.float32)
    return samples


def preamble_samples(format: FrameFormat, waveform: Waveform) -> np.ndarray:
    """The preamble's waveform, with its first symbol centred on sample 0."""
    start = LEAD * waveform.sps + waveform.first_symbol
    return burst(format.known[:PREAMBLE], waveform)[start : start + PREAMBLE * waveform.sps]
