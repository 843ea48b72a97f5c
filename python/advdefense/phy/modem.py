"""The batched twin of the stock modulator and demodulator. The last axis is time."""

import numpy as np
from scipy.signal import upfirdn

from .codes import pack, unpack
from .modulations import Modulation
from .pulses import SPAN
from .waveform import Waveform


def map_bits(bits: np.ndarray, modulation: Modulation) -> np.ndarray:
    """Bits `(..., n * bits_per_symbol)` to constellation points `(..., n)`."""
    return np.array(modulation.points, np.complex64)[pack(bits, modulation.bits_per_symbol)]


def nearest_point(symbols: np.ndarray, modulation: Modulation) -> np.ndarray:
    """The index of the constellation point nearest to each symbol."""
    points = np.array(modulation.points, np.complex64)
    # |s - p|^2 less |s|^2, halved, as one matrix product.
    components = np.stack([symbols.real, symbols.imag], -1)
    return (np.abs(points) ** 2 / 2 - components @ np.stack([points.real, points.imag])).argmin(-1)


def slice_symbols(symbols: np.ndarray, modulation: Modulation) -> np.ndarray:
    """Hard decisions: symbols `(..., n)` to bits `(..., n * bits_per_symbol)`."""
    return unpack(nearest_point(symbols, modulation), modulation.bits_per_symbol)


def modulate(bits: np.ndarray, waveform: Waveform) -> np.ndarray:
    return shape(map_bits(bits, waveform.modulation), waveform)


def shape(symbols: np.ndarray, waveform: Waveform) -> np.ndarray:
    return waveform.shape(symbols)


def receive_filter(samples: np.ndarray, waveform: Waveform) -> np.ndarray:
    """The receive filter's output with its delay removed."""
    delay = SPAN * waveform.sps // 2
    filtered = upfirdn(waveform.receive_taps.astype(np.float32), samples)
    return filtered[..., delay : delay + samples.shape[-1]]


def detect(filtered: np.ndarray, waveform: Waveform, centres: np.ndarray) -> np.ndarray:
    """Soft symbols at the sample indices `centres`. For FSK the real part holds the data."""
    instants = (np.maximum(centres + offset, 0) for offset in waveform.detector_offsets)
    return waveform.detect(*(filtered[..., at] for at in instants))


def random_signal(
    waveform: Waveform, size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Steady-state signals `(streams, samples)` of random bits, a symbol centred on sample 0."""
    streams, length = size
    symbols = length // waveform.sps + 2 * SPAN + 1
    bits = rng.integers(0, 2, (streams, symbols * waveform.modulation.bits_per_symbol))
    start = waveform.first_symbol + SPAN * waveform.sps
    return modulate(bits, waveform)[:, start : start + length]
