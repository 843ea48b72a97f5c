"""Periodic signals as spectra, in which filters, delays and changes of rate are cheap.

The last axis holds the Fourier coefficients of one period, in the FFT's order. A *band* keeps those
under 1 cycle a symbol, so it has two for each symbol. The generator's filters pass nothing more.
"""

import math
from functools import lru_cache

import numpy as np
import torch


def to_spectrum(samples: torch.Tensor) -> torch.Tensor:
    return torch.fft.fft(samples, norm="forward")


def to_samples(spectrum: torch.Tensor) -> torch.Tensor:
    return torch.fft.ifft(spectrum, norm="forward")


def resized(spectrum: torch.Tensor, size: int) -> torch.Tensor:
    """The spectrum at `size` samples a period: its high frequencies are cut, or zeros added."""
    half = min(size, spectrum.shape[-1]) // 2
    gap = spectrum.new_zeros(*spectrum.shape[:-1], size - 2 * half)
    return torch.cat([spectrum[..., :half], gap, spectrum[..., -half:]], -1)


def frequencies(band: torch.Tensor) -> torch.Tensor:
    """Those of a band's coefficients, in radians a symbol."""
    return 2 * math.pi * torch.fft.fftfreq(band.shape[-1], 1 / 2, device=band.device)


def at_symbols(band: torch.Tensor) -> torch.Tensor:
    """The signal at each symbol's centre."""
    return to_samples(band.unflatten(-1, (2, -1)).sum(-2))


def band_response(taps: np.ndarray, sps: int, symbols: int) -> torch.Tensor:
    """The gains over a band of centred `taps`, which may be several on leading axes."""
    padded = np.zeros((*taps.shape[:-1], symbols * sps), np.float32)
    padded[..., np.arange(taps.shape[-1]) - taps.shape[-1] // 2] = taps
    return resized(torch.fft.fft(torch.from_numpy(padded)), 2 * symbols)


@lru_cache
def advances(times: tuple[float, ...], symbols: int, device: torch.device) -> torch.Tensor:
    """`(times, 1, band)` gains that read a signal so many symbols later."""
    phase = torch.tensor(times)[:, None, None] * frequencies(torch.empty(2 * symbols))
    return torch.polar(torch.ones_like(phase), phase).to(device)


def squared(values: torch.Tensor) -> torch.Tensor:
    """The squared magnitude, without the root that `abs` takes."""
    return (values * values.conj()).real
