"""Very different signals of one bandwidth, for a listener to tell apart behind the cloak."""

import numpy as np
import scipy.fft

from ...phy import modem
from ...phy.modulations import PAPER_CLASSES
from ...phy.waveform import Waveform

BANDWIDTH = 0.3  # which holds GFSK, the widest of the paper's eight at 8 samples a symbol
INPUTS = (*PAPER_CLASSES, "OFDM", "FM", "tone", "on-off bursts", "silence")
_OFDM_SIZE, _OFDM_PREFIX, _OFDM_CARRIERS = 256, 64, 52  # as 802.11a, at four times its rate


def band_limited_noise(samples: int, bandwidth: float, rng: np.random.Generator) -> np.ndarray:
    """Complex Gaussian noise at unit power that fills `bandwidth` to its edges."""
    size = scipy.fft.next_fast_len(samples)
    spectrum = rng.standard_normal(2 * size, np.float32).view(np.complex64)
    spectrum[np.abs(scipy.fft.fftfreq(size)) > bandwidth / 2] = 0
    values = scipy.fft.ifft(spectrum)[:samples]
    return values / np.sqrt(np.mean(np.abs(values) ** 2))


def clean_signal(name: str, samples: int, rng: np.random.Generator) -> np.ndarray:
    """One of `INPUTS`, with a payload and details of its own, at a power of 1 or less."""
    if name in PAPER_CLASSES:
        waveform = Waveform.named(name, rolloff=rng.uniform(0.2, 0.5))
        return modem.random_signal(waveform, (1, samples), rng)[0]
    if name == "OFDM":
        return _ofdm(samples, rng)
    if name == "on-off bursts":  # of QPSK, with gaps that may outlast a frame
        is_on = np.searchsorted(np.cumsum(rng.uniform(500, 20_000, 99)), np.arange(samples)) % 2
        return clean_signal("QPSK", samples, rng) * is_on.astype(np.float32)
    if name == "silence":
        return np.zeros(samples, np.complex64)
    frequency = np.full(samples, rng.uniform(-0.1, 0.1))  # cycles a sample
    if name == "FM":
        frequency = 0.04 * band_limited_noise(samples, 0.05, rng).real
    return np.exp(2j * np.pi * np.cumsum(frequency, dtype=float)).astype(np.complex64)


def _ofdm(samples: int, rng: np.random.Generator) -> np.ndarray:
    count, half = samples // (_OFDM_SIZE + _OFDM_PREFIX) + 1, _OFDM_CARRIERS // 2
    spectra = np.zeros((count, _OFDM_SIZE), np.complex64)
    spectra[:, np.r_[1 : half + 1, -half:0]] = 1j ** rng.integers(4, size=(count, 2 * half))
    symbols = scipy.fft.ifft(spectra, norm="forward") / np.float32(_OFDM_CARRIERS**0.5)
    return np.hstack([symbols[:, -_OFDM_PREFIX:], symbols]).ravel()[:samples]
