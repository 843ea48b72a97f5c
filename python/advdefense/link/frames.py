"""Radio frames: where the known symbols and the data lie, and how a frame becomes a burst.

In order, a frame has 12 symbols of silence, a preamble of 128, 2,304 of data with a pilot after
each 32, and 16 of silence into which the filters empty. The preamble and the pilots use the
frame's own modulation, so that they do not stand out to a classifier.
"""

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

    Attributes:
        known: The frame's symbols, with 0 in the slots.
        data_slots: Where the transmitter puts its symbols; empty if it is given whole frames.
        word_slots: The slots that a receiver can decide. Each run of them holds a row of `words`.
    """

    def __init__(self, modulation: Modulation, slots: int = DATA, label: str = "") -> None:
        self.modulation = modulation
        self.length = PREAMBLE + slots + slots // (PILOT_SPACING - 1)
        position = np.arange(self.length) - PREAMBLE
        self.is_known = (position < 0) | (position % PILOT_SPACING == PILOT_SPACING - 1)
        self.slots = np.flatnonzero(~self.is_known)
        label = f"gr-advdefense frame 1 {label or modulation.name}"
        self.known = fixed_symbols(label, self.length, modulation) * self.is_known
        self.data_slots = self.word_slots = self.slots
        self.words = np.array(modulation.points, np.complex64)[:, None]

    def build(self, symbols: np.ndarray) -> np.ndarray:
        frame = self.known.copy()
        frame[self.slots] = symbols
        return frame


plain_format = lru_cache(FrameFormat)


def burst(frame: np.ndarray, waveform: Waveform) -> np.ndarray:
    """A frame's samples, from silence to silence, at unit power between the two."""
    samples = modem.shape(np.pad(frame, (LEAD, TRAIL)), waveform)
    if waveform.constant_envelope:
        samples *= fsk_envelope(len(frame), waveform.sps)
    return samples


def fsk_envelope(symbols: int, sps: int) -> np.ndarray:
    """Keys the burst of a frame on and off, outside the frame's `symbols` and their filters."""
    times = np.arange((LEAD + symbols + TRAIL) * sps) / sps
    inside = np.minimum(times - LEAD + 2, LEAD + symbols + 6 - times)
    return np.sin(np.pi / 2 * np.clip(inside / _FSK_RAMP + 1, 0, 1)).astype(np.float32) ** 2


def preamble_samples(format: FrameFormat, waveform: Waveform) -> np.ndarray:
    """The preamble's waveform, with its first symbol centred on sample 0."""
    start = LEAD * waveform.sps + waveform.first_symbol
    return burst(format.known[:PREAMBLE], waveform)[start : start + PREAMBLE * waveform.sps]
