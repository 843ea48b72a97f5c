"""Tells a signal from idle air by the shape of its spectrum, so at any level."""

import numpy as np
import scipy.fft

_BAND_EDGE = 0.65  # cycles a symbol: holds most of the power of all eight modulations
_GUARD_EDGE = 2.6  # further out, a radio's own filters bend the noise floor
# In-band over out-of-band density. White noise passes in about 1 window of 128 in 10,000;
# a signal at 0 dB gives about 7.
_THRESHOLD = 2.9


def has_signal(windows: np.ndarray, sps: int) -> np.ndarray:
    """Whether each complex row holds a signal near the centre frequency."""
    peak = np.abs(windows.view(np.float32)).max(1, keepdims=True)
    spectrum = scipy.fft.fft(windows / np.maximum(peak, np.float32(1e-37)))
    power = spectrum.real**2 + spectrum.imag**2
    frequency = np.abs(np.fft.fftfreq(windows.shape[1], 1 / sps))
    # Bin 0 is left out: a radio's DC offset is not a signal.
    inside = power[:, (frequency > 0) & (frequency <= _BAND_EDGE)].mean(1)
    varies = inside > 1e-10 * power[:, 0]
    outside = (frequency > 1) & (frequency <= _GUARD_EDGE)
    if not outside.any():  # at 2 samples per symbol the signal fills the band
        return varies
    return varies & (inside > _THRESHOLD * power[:, outside].mean(1))
