"""Tells windows that look attacked: what is added to them is not the white noise of a receiver."""

import torch

from ..phy.synchronisation import power
from .constellations import constellation_errors
from .windows import SPS, WINDOW

_FREQUENCIES = torch.fft.fftfreq(WINDOW, 1 / SPS).abs()  # cycles a symbol


def _mean_between(low: float, high: float) -> torch.Tensor:
    inside = (low < _FREQUENCIES) & (high >= _FREQUENCIES)
    return inside / inside.sum()


_SHOULDERS = _mean_between(0.95, 1.4)  # just clear of any signal
_FLOOR = _mean_between(1.8, 2.6)  # further out, a radio's filters bend it
_TAPER = torch.hann_window(WINDOW) / (3 / 8 * WINDOW) ** 0.5  # white noise reads as its power
# Each limit is a multiple of the noise floor, and an allowance for a clean window's own faults.
_SHOULDER_LIMIT = (1.9, 1e-3)
_ERROR_LIMIT = (3.0 / SPS, 0.03)  # the matched filter passes 1 / SPS of the noise


def looks_attacked(windows: torch.Tensor, errors: torch.Tensor | None = None) -> torch.Tensor:
    """For each unit-power window: is there more than noise beside its band, or in its symbols?

    `errors` are those of the constellation that fits each best, if they are known already.
    """
    errors = constellation_errors(windows).amin(1) if errors is None else errors
    density = power(torch.fft.fft(windows * _TAPER))
    floor = density @ _FLOOR
    beside = density @ _SHOULDERS > _SHOULDER_LIMIT[0] * floor + _SHOULDER_LIMIT[1]
    within = errors > _ERROR_LIMIT[0] * floor + _ERROR_LIMIT[1]
    return beside | within
