"""The clean signals that go into a scheme: our modulations, and very different ones as wide."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from ..phy import modem
from ..phy.modulations import MODULATIONS
from ..phy.waveform import Waveform

ROLLOFFS = (0.2, 0.5)  # the lowest and the highest
WIDEST = 2.0  # cycles a symbol, which hold GFSK and any roll-off
FILLERS, BURST_ENDS = "fillers", "burst ends"  # what a sender makes of silence, and of short QPSK
OTHER_INPUTS = ("OFDM", "FM", "tone", "two tones", "on-off bursts", "silence", FILLERS, BURST_ENDS)
_OFDM_SIZE, _OFDM_PREFIX, _OFDM_CARRIERS = 256, 64, 52  # as 802.11a, at four times its rate


@dataclass(frozen=True)
class Input:
    """`bandwidth` is its whole width over the sample rate. Only a modulation has a `waveform`."""

    name: str
    samples: np.ndarray
    bandwidth: float
    waveform: Waveform | None = None


def band_limited_noise(samples: int, bandwidth: float, rng: np.random.Generator) -> np.ndarray:
    """Complex Gaussian noise at unit power that fills `bandwidth` to its edges."""
    size = scipy.fft.next_fast_len(samples)
    spectrum = rng.standard_normal(2 * size, np.float32).view(np.complex64)
    spectrum[np.abs(scipy.fft.fftfreq(size)) > bandwidth / 2] = 0
    values = scipy.fft.ifft(spectrum)[:samples]
    return values / np.sqrt(np.mean(np.abs(values) ** 2))


def make_input(name: str, samples: int, rng: np.random.Generator, sps: int = 8) -> Input:
    """A modulation or one of `OTHER_INPUTS`, with details of its own, at a power of 1 or less."""
    if name not in MODULATIONS:
        return Input(name, _other(name, samples, rng), WIDEST / sps)
    waveform = Waveform.named(name, sps, rng.uniform(*ROLLOFFS))
    return Input(name, modem.random_signal(waveform, (1, samples), rng)[0], WIDEST / sps, waveform)


def _other(name: str, samples: int, rng: np.random.Generator) -> np.ndarray:
    if name == "OFDM":
        return _ofdm(samples, rng)
    if name == BURST_ENDS:
        return make_input("QPSK", samples, rng).samples
    if name == "on-off bursts":  # with gaps that may outlast a frame
        is_on = np.searchsorted(np.cumsum(rng.uniform(500, 20_000, 99)), np.arange(samples)) % 2
        return make_input("QPSK", samples, rng).samples * is_on.astype(np.float32)
    if name in ("silence", FILLERS):
        return np.zeros(samples, np.complex64)
    if name == "two tones":  # the worst input that is known for a mix of FFTs
        return (_other("tone", samples, rng) + _other("tone", samples, rng)) / np.float32(2**0.5)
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
