"""Tells a signal from idle air by the shape of its spectrum, so at any level."""

import numpy as np
import scipy.fft
from scipy.special import fdtri

# In cycles a symbol.
_BAND_EDGE = 0.65  # holds most of the power of all eight modulations
_GUARD_START = 0.8
_GUARD_END = 2.6  # further out, a radio's own filters bend the noise floor
_FALSE_ALARMS = 2e-5  # for each window of white noise; signals pass from about -3 dB


def has_signal(windows: np.ndarray, sps: int) -> np.ndarray:
    """Whether each complex row holds a signal near the centre frequency.

    The noise floor is read beside the signal, and must be flat out to 2.6 cycles a symbol.
    """
    peak = np.abs(windows.view(np.float32)).max(1, keepdims=True)
    spectrum = scipy.fft.fft(windows / np.maximum(peak, np.float32(1e-37)))
    power = spectrum.real**2 + spectrum.imag**2
    frequency = np.abs(np.fft.fftfreq(windows.shape[1], 1 / sps))
    # Bin 0 is left out: a radio's DC offset is not a signal.
    inside = power[:, (frequency > 0) & (frequency <= _BAND_EDGE)]
    outside = power[:, (frequency > _GUARD_START) & (frequency <= _GUARD_END)]
    density = inside.mean(1)
    varies = density > 1e-10 * power[:, 0]
    if outside.shape[1] < 4:  # the signal fills the band, so only silence can be told from it
        return varies
    # For noise alone, the ratio of the two mean densities has an F distribution.
    threshold = fdtri(2 * inside.shape[1], 2 * outside.shape[1], 1 - _FALSE_ALARMS)
    return varies & (density > threshold * outside.mean(1))
